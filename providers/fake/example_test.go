package fake_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/fake"
)

// A create takes effect but its reply is lost. Retrying makes no second volume.
func Example() {
	cloud := fake.New(nil)
	cloud.Inject(fake.Fault{Method: fake.MethodCreate, Times: 1, TookEffect: true, Err: errors.New("connection reset")})
	manager, _ := ownership.New("prod-eu", &ownership.Options{Now: cloud.Now}, cloud)
	owner := manager.For(ownership.Owner{Kind: "Disk", Namespace: "shop", Name: "db"})

	spec := ownership.Spec{Ref: ownership.Ref{Kind: "aws:ec2:volume", Key: "data"}}
	for range 3 {
		result, err := adopt.OrCreate(context.Background(), owner, spec, adopt.Never())
		wait, _ := ownership.RequeueAfter(err)
		fmt.Println(result.Reason, wait, len(cloud.Resources()))
		cloud.Advance(wait)
	}
	// Output:
	// Failed 0s 1
	// Settling 2m0s 1
	// Owned 0s 1
}
