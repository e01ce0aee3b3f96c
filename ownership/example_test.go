package ownership_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/fake"
)

func ExampleHandle_SafeDelete() {
	ctx := context.Background()
	cloud := fake.New(nil)
	ours := cloud.Put(ownership.Resource{Ref: ownership.Ref{Kind: "aws:iam:role", Name: "ours"}})
	theirs := cloud.Put(ownership.Resource{Ref: ownership.Ref{Kind: "aws:iam:role", Name: "theirs"}})

	manager, _ := ownership.New("prod-eu", nil, cloud)
	owner := manager.For(ownership.Owner{Kind: "Role", Namespace: "shop", Name: "api"})
	_, _ = owner.Tag(ctx, ours)

	for _, ref := range []ownership.Ref{ours, theirs} {
		result, err := owner.SafeDelete(ctx, ref)
		fmt.Println(result.Message, errors.Is(err, ownership.ErrNotOwned))
	}
	// Output:
	// aws:iam:role ours was deleted false
	// aws:iam:role theirs has no claim true
}

// The pure calls need no provider, so they work beside any SDK.
func ExampleHandle_Judge() {
	manager, _ := ownership.New("prod-eu", nil)
	api := manager.For(ownership.Owner{Kind: "Role", Namespace: "shop", Name: "api"})
	web := manager.For(ownership.Owner{Kind: "Role", Namespace: "shop", Name: "web"})
	ref := ownership.Ref{Kind: "aws:iam:role", Scope: "aws:111122223333", Name: "shop-api"}

	tags, _ := api.CreateTags(ref) // Send these with your own create call.
	fmt.Println(tags)

	read := ownership.Resource{Ref: ref, Tags: tags} // As your own read returned it.
	fmt.Println(api.Judge(read).Deletable, web.Judge(read).Deletable)
	fmt.Println("It", web.Judge(read))
	// Output:
	// map[deed-by-prod-eu:v1:owned:created:delete:26d0deb5faf5:Role/shop/api]
	// true false
	// It is owned by Role/shop/api of installation prod-eu
}

func ExamplePreserve() {
	current := ownership.Tags{"deed-protect": "", "team": "old"}
	fmt.Println(ownership.Preserve(ownership.Tags{"team": "shop"}, current))
	// Output: map[deed-protect: team:shop]
}
