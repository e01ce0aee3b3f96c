package azureauth_test

import (
	"context"
	"fmt"
	"log"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/azure/azureauth"
	"github.com/clouddeed/deed/providers/fake"
)

func ExampleRoleAssignment() {
	// The fake stands in for the provider from azureauth.New, and takes the same specs.
	manager, err := ownership.New("prod-eu", nil, fake.New(nil))
	if err != nil {
		log.Fatal(err)
	}
	owner := manager.For(ownership.Owner{Kind: "App", Namespace: "shop", Name: "api"})

	const group = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/rg-shop"
	spec := azureauth.RoleAssignment(group, armauthorization.RoleAssignmentCreateParameters{
		Properties: &armauthorization.RoleAssignmentProperties{
			RoleDefinitionID: to.Ptr("acdd72a7-3385-48ef-bd42-f606fba81ae7"), // Reader
			PrincipalID:      to.Ptr("0f0f0f0f-1111-4222-8333-444444444444"), // An identity's Ref.UID
		},
	})
	result, err := adopt.OrCreate(context.Background(), owner, spec, adopt.Never())
	fmt.Println(result.Reason, err)
	// Output: Created <nil>
}

func ExampleDescription() {
	fmt.Println(azureauth.Description("Reads the logs.", ownership.Tags{"team": "shop"}))
	// Output: Reads the logs. [team=shop]
}
