package azureresources_test

import (
	"context"
	"fmt"
	"log"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/azure/azureresources"
	"github.com/clouddeed/deed/providers/fake"
)

func ExampleResourceGroup() {
	// The fake stands in for the provider from azureresources.New, and takes the same specs.
	manager, err := ownership.New("prod-eu", nil, fake.New(nil))
	if err != nil {
		log.Fatal(err)
	}
	owner := manager.For(ownership.Owner{Kind: "App", Namespace: "shop", Name: "api"})

	spec := azureresources.ResourceGroup("rg-shop", armresources.ResourceGroup{Location: to.Ptr("westeurope")})
	result, err := adopt.OrCreate(context.Background(), owner, spec, adopt.Never())
	fmt.Println(result.Message, err)
	// Output: azure:resource-group rg-shop was created for App/shop/api of installation prod-eu <nil>
}
