package awsiam

import (
	"context"
	"iter"
	"net/url"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
	"github.com/clouddeed/deed/providers/aws/internal/pages"
)

type roles struct{ client *iam.Client }

func roleResource(scope string, role *types.Role) (ownership.Resource, error) {
	if role == nil {
		return ownership.Resource{}, errIncomplete
	}
	r, err := named(aws.KindRole, scope, role.RoleName, role.RoleId, role.Arn)
	r.Tags, r.Marks, r.Raw = FromTags(role.Tags), roleMarks(r.Ref.Name, sdk.ToString(role.Path)), role
	r.Attributes = ownership.Attributes{ownership.AttrTrustPolicy: trustPolicy(role)}
	return r, err
}

// trustPolicy undoes IAM's URL-encoding, which leaves no brace in place.
func trustPolicy(role *types.Role) string {
	document := sdk.ToString(role.AssumeRolePolicyDocument)
	if strings.Contains(document, "{") {
		return document
	}
	if decoded, err := url.PathUnescape(document); err == nil {
		return decoded
	}
	return document
}

// roleMarks recognises the roles that AWS makes for itself, which have no tags.
func roleMarks(name, path string) []ownership.Mark {
	switch {
	case strings.HasPrefix(path, "/aws-service-role/"), strings.HasPrefix(path, "/aws-reserved/"):
		return []ownership.Mark{{Manager: "aws", Key: "path", Value: path}}
	case strings.EqualFold(name, "OrganizationAccountAccessRole"):
		return []ownership.Mark{{Manager: "aws", Key: "name", Value: name}}
	default:
		return nil
	}
}

func roleBlocker(scope string, name, uid *string) ownership.Blocker {
	ref := refOf(aws.KindRole, scope, name, uid)
	return ownership.Blocker{Text: "role " + ref.Name, Ref: ref}
}

func (d roles) get(ctx context.Context, ref ownership.Ref) (ownership.Resource, error) {
	out, err := d.client.GetRole(ctx, &iam.GetRoleInput{RoleName: &ref.Name})
	if err != nil {
		return ownership.Resource{}, awscall.ReadError(err, absentCodes)
	}
	return roleResource(ref.Scope, out.Role)
}

func (d roles) create(ctx context.Context, spec ownership.Spec, tags []types.Tag) (ownership.Resource, error) {
	input, err := inputOf[iam.CreateRoleInput](spec)
	if err != nil {
		return ownership.Resource{}, err
	}
	input.RoleName, input.Tags = &spec.Ref.Name, tags
	out, err := d.client.CreateRole(ctx, input)
	if err != nil {
		return ownership.Resource{}, err
	}
	return roleResource(spec.Ref.Scope, out.Role)
}

func (d roles) tag(ctx context.Context, r ownership.Resource, tags []types.Tag) error {
	_, err := d.client.TagRole(ctx, &iam.TagRoleInput{RoleName: &r.Ref.Name, Tags: tags})
	return err
}

func (d roles) untag(ctx context.Context, r ownership.Resource, keys []string) error {
	_, err := d.client.UntagRole(ctx, &iam.UntagRoleInput{RoleName: &r.Ref.Name, TagKeys: keys})
	return err
}

func (d roles) blockers(ctx context.Context, r ownership.Resource) ([]ownership.Blocker, error) {
	return pages.Collect(paged(absentCodes, func(marker *string) (p page[ownership.Blocker], _ error) {
		out, err := d.client.ListInstanceProfilesForRole(ctx, &iam.ListInstanceProfilesForRoleInput{RoleName: &r.Ref.Name, Marker: marker, MaxItems: pageSize()})
		if err != nil {
			return p, err
		}
		for _, profile := range out.InstanceProfiles {
			ref := refOf(aws.KindInstanceProfile, r.Ref.Scope, profile.InstanceProfileName, profile.InstanceProfileId)
			p.items = append(p.items, ownership.Blocker{Text: "instance profile " + ref.Name, Ref: ref})
		}
		p.truncated, p.marker = out.IsTruncated, out.Marker
		return p, nil
	}))
}

// delete reads both lists before it removes anything, so that a failed read
// leaves the role working, and no list changes while it is being paged.
func (d roles) delete(ctx context.Context, r ownership.Resource) error {
	name := &r.Ref.Name
	attached, err := pages.Collect(paged(absentCodes, func(marker *string) (p page[types.AttachedPolicy], _ error) {
		out, err := d.client.ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: name, Marker: marker, MaxItems: pageSize()})
		if err != nil {
			return p, err
		}
		return page[types.AttachedPolicy]{out.AttachedPolicies, out.IsTruncated, out.Marker}, nil
	}))
	if err != nil {
		return err
	}
	inline, err := pages.Collect(paged(absentCodes, func(marker *string) (p page[string], _ error) {
		out, err := d.client.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: name, Marker: marker, MaxItems: pageSize()})
		if err != nil {
			return p, err
		}
		return page[string]{out.PolicyNames, out.IsTruncated, out.Marker}, nil
	}))
	if err != nil {
		return err
	}

	for _, policy := range attached {
		_, err := d.client.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: name, PolicyArn: policy.PolicyArn})
		if err := partError(err); err != nil {
			return err
		}
	}
	for _, policy := range inline {
		_, err := d.client.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: name, PolicyName: &policy})
		if err := partError(err); err != nil {
			return err
		}
	}
	_, err = d.client.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: name})
	return deleteError(err, len(attached)+len(inline))
}

func (d roles) list(ctx context.Context, scope string) iter.Seq2[ownership.Resource, error] {
	details := paged(nil, func(marker *string) (p page[types.RoleDetail], _ error) {
		out, err := d.client.GetAccountAuthorizationDetails(ctx, &iam.GetAccountAuthorizationDetailsInput{
			Filter: []types.EntityType{types.EntityTypeRole}, Marker: marker, MaxItems: pageSize(),
		})
		if err != nil {
			return p, err
		}
		return page[types.RoleDetail]{out.RoleDetailList, out.IsTruncated, out.Marker}, nil
	})
	return resources(details, func(role types.RoleDetail) (ownership.Resource, error) {
		return roleResource(scope, &types.Role{
			Arn: role.Arn, RoleName: role.RoleName, RoleId: role.RoleId, Path: role.Path, CreateDate: role.CreateDate,
			AssumeRolePolicyDocument: role.AssumeRolePolicyDocument, PermissionsBoundary: role.PermissionsBoundary,
			RoleLastUsed: role.RoleLastUsed, Tags: role.Tags,
		})
	})
}
