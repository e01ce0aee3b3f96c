package awsiam

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
	"github.com/clouddeed/deed/providers/aws/internal/pages"
)

type policies struct{ client *iam.Client }

// isLikelyPath reports whether a ref's ID is a policy's path and name, as in a
// spec, which cannot know the account. It says only where to look first.
func isLikelyPath(ref ownership.Ref) bool {
	return ref.Kind == aws.KindPolicy && strings.HasPrefix(ref.ID, "/")
}

func policyResource(scope string, policy *types.Policy) (ownership.Resource, error) {
	if policy == nil {
		return ownership.Resource{}, errIncomplete
	}
	r, err := named(aws.KindPolicy, scope, policy.PolicyName, policy.PolicyId, policy.Arn)
	r.Ref.ID, r.Tags, r.Raw = r.Address, FromTags(policy.Tags), policy
	return r, err
}

func (d policies) get(ctx context.Context, ref ownership.Ref) (ownership.Resource, error) {
	likely := "/" + ref.Name
	if isLikelyPath(ref) {
		likely = ref.ID
	} else if ref.ID != "" {
		return d.getARN(ctx, ref.Scope, ref.ID)
	}
	r, absence := d.getARN(ctx, ref.Scope, awscall.ARN(ref.Scope, "iam", "policy"+likely))
	if !errors.Is(absence, ownership.ErrNotFound) {
		return r, absence
	}
	// The name may be under another path. Taken for absent, such a policy would
	// make a create fail for ever, or be left behind by a delete.
	for policy, err := range d.all(ctx) {
		if err != nil {
			return ownership.Resource{}, err
		}
		if strings.EqualFold(sdk.ToString(policy.PolicyName), ref.Name) {
			return d.getARN(ctx, ref.Scope, sdk.ToString(policy.Arn))
		}
	}
	return ownership.Resource{}, absence
}

func (d policies) getARN(ctx context.Context, scope, arn string) (ownership.Resource, error) {
	out, err := d.client.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &arn})
	if err != nil {
		return ownership.Resource{}, awscall.ReadError(err, absentCodes)
	}
	return policyResource(scope, out.Policy)
}

func (d policies) create(ctx context.Context, spec ownership.Spec, tags []types.Tag) (ownership.Resource, error) {
	input, err := inputOf[iam.CreatePolicyInput](spec)
	if err != nil {
		return ownership.Resource{}, err
	}
	input.PolicyName, input.Tags = &spec.Ref.Name, tags
	out, err := d.client.CreatePolicy(ctx, input)
	if err != nil {
		return ownership.Resource{}, err
	}
	return policyResource(spec.Ref.Scope, out.Policy)
}

func (d policies) tag(ctx context.Context, r ownership.Resource, tags []types.Tag) error {
	_, err := d.client.TagPolicy(ctx, &iam.TagPolicyInput{PolicyArn: &r.Address, Tags: tags})
	return err
}

func (d policies) untag(ctx context.Context, r ownership.Resource, keys []string) error {
	_, err := d.client.UntagPolicy(ctx, &iam.UntagPolicyInput{PolicyArn: &r.Address, TagKeys: keys})
	return err
}

// blockers sends no usage filter, so that permissions boundaries are listed too.
func (d policies) blockers(ctx context.Context, r ownership.Resource) ([]ownership.Blocker, error) {
	return pages.Collect(paged(absentCodes, func(marker *string) (p page[ownership.Blocker], _ error) {
		out, err := d.client.ListEntitiesForPolicy(ctx, &iam.ListEntitiesForPolicyInput{PolicyArn: &r.Address, Marker: marker, MaxItems: pageSize()})
		if err != nil {
			return p, err
		}
		for _, role := range out.PolicyRoles {
			p.items = append(p.items, roleBlocker(r.Ref.Scope, role.RoleName, role.RoleId))
		}
		for _, user := range out.PolicyUsers {
			p.items = append(p.items, ownership.Blocker{Text: "user " + sdk.ToString(user.UserName)})
		}
		for _, group := range out.PolicyGroups {
			p.items = append(p.items, ownership.Blocker{Text: "group " + sdk.ToString(group.GroupName)})
		}
		p.truncated, p.marker = out.IsTruncated, out.Marker
		return p, nil
	}))
}

func (d policies) delete(ctx context.Context, r ownership.Resource) error {
	versions, err := pages.Collect(paged(absentCodes, func(marker *string) (p page[types.PolicyVersion], _ error) {
		out, err := d.client.ListPolicyVersions(ctx, &iam.ListPolicyVersionsInput{PolicyArn: &r.Address, Marker: marker})
		if err != nil {
			return p, err
		}
		return page[types.PolicyVersion]{out.Versions, out.IsTruncated, out.Marker}, nil
	}))
	if err != nil {
		return err
	}
	versions = slices.DeleteFunc(versions, func(v types.PolicyVersion) bool { return v.IsDefaultVersion })
	for _, version := range versions {
		_, err := d.client.DeletePolicyVersion(ctx, &iam.DeletePolicyVersionInput{PolicyArn: &r.Address, VersionId: version.VersionId})
		if err := partError(err); err != nil {
			return fmt.Errorf("version %s: %w", sdk.ToString(version.VersionId), err)
		}
	}
	_, err = d.client.DeletePolicy(ctx, &iam.DeletePolicyInput{PolicyArn: &r.Address})
	return deleteError(err, len(versions))
}

func (d policies) all(ctx context.Context) iter.Seq2[types.Policy, error] {
	return paged(nil, func(marker *string) (p page[types.Policy], _ error) {
		out, err := d.client.ListPolicies(ctx, &iam.ListPoliciesInput{Scope: types.PolicyScopeTypeLocal, Marker: marker, MaxItems: pageSize()})
		if err != nil {
			return p, err
		}
		return page[types.Policy]{out.Policies, out.IsTruncated, out.Marker}, nil
	})
}

func (d policies) list(ctx context.Context, scope string) iter.Seq2[ownership.Resource, error] {
	return resources(d.all(ctx), func(policy types.Policy) (ownership.Resource, error) {
		return d.getARN(ctx, scope, sdk.ToString(policy.Arn))
	})
}
