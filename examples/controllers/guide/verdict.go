package guide

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
)

// CreateRole is an operator's own create, which now sends the claim with it.
func CreateRole(ctx context.Context, sdk *iam.Client, owner *ownership.Handle, account string, input iam.CreateRoleInput) error {
	ref := aws.ByName(aws.KindRole, *input.RoleName)
	ref.Scope = aws.Scope{Partition: "aws", Account: account}.String()
	claim, err := owner.CreateTags(ref)
	if err != nil {
		return err
	}
	for key, value := range claim {
		input.Tags = append(input.Tags, types.Tag{Key: &key, Value: &value})
	}
	_, err = sdk.CreateRole(ctx, &input)
	return err
}

// DeleteRole is an operator's own delete, which now asks whose the role is.
func DeleteRole(ctx context.Context, sdk *iam.Client, owner *ownership.Handle, fresh *types.Role) error {
	ref, err := aws.ParseARN(*fresh.Arn)
	if err != nil {
		return err
	}
	tags := ownership.Tags{}
	for _, tag := range fresh.Tags {
		tags[*tag.Key] = *tag.Value
	}
	if verdict := owner.Judge(ownership.Resource{Ref: ref, Tags: tags}); !verdict.Deletable {
		return fmt.Errorf("%s stays: it %s", ref, verdict)
	}
	_, err = sdk.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: fresh.RoleName})
	return err
}
