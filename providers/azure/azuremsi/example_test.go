package azuremsi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/msi/armmsi"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/azure/azuremsi"
	"github.com/clouddeed/deed/providers/fake"
)

func ExampleIdentity() {
	// The fake stands in for the provider from azuremsi.New, and takes the same specs.
	manager, err := ownership.New("prod-eu", nil, fake.New(nil))
	if err != nil {
		log.Fatal(err)
	}
	owner := manager.For(ownership.Owner{Kind: "App", Namespace: "shop", Name: "api"})

	spec := azuremsi.Identity("rg-shop", "api", armmsi.Identity{Location: to.Ptr("westeurope")})
	policy := adopt.IfTagged("team", "shop").Require(adopt.SameLocation("westeurope"))
	result, err := adopt.OrCreate(context.Background(), owner, spec, policy)
	fmt.Println(result.Message, err)
	// Output: azure:identity rg-shop/api was created for App/shop/api of installation prod-eu <nil>
}
