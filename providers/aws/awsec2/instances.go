package awsec2

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
	"github.com/clouddeed/deed/providers/aws/internal/pages"
)

// ProfileUsers names the instances in the provider's region, stopped ones too,
// that have an instance profile. Give it to [aws.WithProfileUsers].
func (p *Provider) ProfileUsers(ctx context.Context, profileARN string) ([]ownership.Blocker, error) {
	profile, err := awscall.WithARN(aws.ByID(aws.KindInstanceProfile, profileARN))
	if err != nil {
		return nil, err
	}
	scope, err := p.account.Scope(ctx)
	if err != nil {
		return nil, err
	}
	// Another account has no such instances, which would read as "unused".
	if account := (aws.Scope{Partition: scope.Partition, Account: scope.Account}); account.String() != profile.Scope {
		return nil, fmt.Errorf("%w: its instances are in %s, but EC2's provider serves %s", ownership.ErrWrongScope, profile.Scope, scope)
	}

	// DescribeInstances could filter by profile, but moto, which operators test
	// against, fails on that filter.
	var users []ownership.Blocker
	for association, err := range pages.All(func(token *string) ([]types.IamInstanceProfileAssociation, *string, error) {
		out, err := p.client.DescribeIamInstanceProfileAssociations(ctx, &ec2.DescribeIamInstanceProfileAssociationsInput{MaxResults: sdk.Int32(1000), NextToken: token})
		if err != nil {
			return nil, nil, awscall.ReadError(err, nil)
		}
		return out.IamInstanceProfileAssociations, out.NextToken, nil
	}) {
		if err != nil {
			return nil, err
		}
		has := association.IamInstanceProfile != nil && strings.EqualFold(sdk.ToString(association.IamInstanceProfile.Arn), profileARN)
		if has && association.State != types.IamInstanceProfileAssociationStateDisassociated {
			users = append(users, ownership.Blocker{Text: "instance " + sdk.ToString(association.InstanceId) + " in " + scope.Region})
		}
	}
	return users, nil
}
