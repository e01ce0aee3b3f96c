package adopt_test

import (
	"context"
	"fmt"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/fake"
)

func ExampleOrCreate() {
	cloud := fake.New(nil)
	identity := func(name string) ownership.Ref { return ownership.Ref{Kind: "azure:identity", Name: name} }
	for name, location := range map[string]string{"near": "westeurope", "far": "eastus"} {
		cloud.Put(ownership.Resource{
			Ref:        identity(name),
			Tags:       ownership.Tags{"team": "shop"},
			Attributes: ownership.Attributes{ownership.AttrLocation: location},
		})
	}
	manager, _ := ownership.New("prod-eu", nil, cloud)
	owner := manager.For(ownership.Owner{Kind: "Identity", Namespace: "shop", Name: "api"})

	policy := adopt.IfTagged("team", "shop").Require(adopt.SameLocation("West Europe"))
	for _, name := range []string{"new", "near", "far"} {
		result, _ := adopt.OrCreate(context.Background(), owner, ownership.Spec{Ref: identity(name)}, policy)
		fmt.Println(result.Message)
	}
	// Output:
	// azure:identity new was created for Identity/shop/api of installation prod-eu
	// azure:identity near was adopted by Identity/shop/api of installation prod-eu
	// azure:identity far cannot be adopted: it is in the location "eastus", not "West Europe"
}
