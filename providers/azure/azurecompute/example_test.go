package azurecompute_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/azure"
	"github.com/clouddeed/deed/providers/azure/azurecompute"
	"github.com/clouddeed/deed/providers/fake"
)

func ExampleAttachment() {
	const group = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/rg-shop"
	const hostID = group + "/providers/Microsoft.Compute/virtualMachineScaleSets/vmss-blue"
	host, err := azure.ParseID(hostID)
	if err != nil {
		log.Fatal(err)
	}
	// The fake stands in for the provider from azurecompute.New, and takes the same specs.
	cloud := fake.New(nil)
	cloud.Put(ownership.Resource{Ref: host})
	manager, err := ownership.New("prod-eu", nil, cloud)
	if err != nil {
		log.Fatal(err)
	}
	owner := manager.For(ownership.Owner{Kind: "App", Namespace: "shop", Name: "api"})

	spec := azurecompute.Attachment(hostID, group+"/providers/Microsoft.ManagedIdentity/userAssignedIdentities/api")
	// On Azure this is ErrPending at first: requeue, and call it again.
	result, err := adopt.OrCreate(context.Background(), owner, spec, adopt.Never())
	fmt.Println(result.Reason, err)
	// Output: Created <nil>
}
