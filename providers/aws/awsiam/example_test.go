package awsiam_test

import (
	"context"
	"fmt"
	"log"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/clouddeed/deed/adopt"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws/awsiam"
	"github.com/clouddeed/deed/providers/fake"
)

func ExampleRole() {
	ctx := context.Background()
	// On AWS, the provider is awsiam.New(cfg).
	manager, err := ownership.New("prod-eu", nil, fake.New(nil))
	if err != nil {
		log.Fatal(err)
	}
	own := manager.For(ownership.Owner{Kind: "Role", Namespace: "shop", Name: "api"})

	trust := `{"Statement":{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}}`
	spec := awsiam.Role(&iam.CreateRoleInput{RoleName: sdk.String("shop-api"), AssumeRolePolicyDocument: &trust})
	policy := adopt.IfTagged("team", "shop").Require(adopt.SameTrustPolicy(trust))
	for range 2 {
		result, err := adopt.OrCreate(ctx, own, spec, policy)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Reason)
	}
	// Output:
	// Created
	// Owned
}
