package finalizer_test

import (
	"context"
	"fmt"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/ownership/finalizer"
	"github.com/clouddeed/deed/providers/fake"
)

func Example() {
	ctx := context.Background()
	manager, _ := ownership.New("prod-eu", nil, fake.New(nil))
	owner := manager.For(ownership.Owner{Kind: "Role", Namespace: "shop", Name: "api"})
	obj := &object{version: 1} // Any Kubernetes object; obj.patch sends a merge patch.

	// A reconcile while the object lives.
	spec := ownership.Spec{Ref: ownership.Ref{Kind: "aws:iam:role", Name: "shop-api"}}
	f := finalizer.New("iam.example.com/role", owner, obj, obj.patch)
	status := finalizer.StatusOf(adopt.OrCreate(ctx, f, spec, adopt.Never()))
	fmt.Println("Ready:", status.Status, status.Reason, obj.GetFinalizers())

	// A reconcile once it is being deleted, which needs no spec.
	outcomes, err := finalizer.New("iam.example.com/role", owner, obj, obj.patch).Finalize(ctx)
	fmt.Println(outcomes[0].Message, err, obj.GetFinalizers())
	// Output:
	// Ready: True Created [iam.example.com/role]
	// aws:iam:role shop-api was deleted <nil> []
}
