package awsiam

import (
	"context"
	"errors"
	"iter"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
)

type profiles struct {
	client  *iam.Client
	options aws.Options
}

func profileResource(scope string, profile *types.InstanceProfile) (ownership.Resource, error) {
	if profile == nil {
		return ownership.Resource{}, errIncomplete
	}
	r, err := named(aws.KindInstanceProfile, scope, profile.InstanceProfileName, profile.InstanceProfileId, profile.Arn)
	r.Tags, r.Marks, r.Raw = FromTags(profile.Tags), profileMarks(sdk.ToString(profile.Path)), profile
	return r, err
}

func profileMarks(path string) []ownership.Mark {
	if strings.HasPrefix(path, "/karpenter/") {
		return []ownership.Mark{{Manager: "karpenter", Key: "path", Value: path}}
	}
	return nil
}

func (d profiles) get(ctx context.Context, ref ownership.Ref) (ownership.Resource, error) {
	out, err := d.client.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &ref.Name})
	if err != nil {
		return ownership.Resource{}, awscall.ReadError(err, absentCodes)
	}
	return profileResource(ref.Scope, out.InstanceProfile)
}

func (d profiles) create(ctx context.Context, spec ownership.Spec, tags []types.Tag) (ownership.Resource, error) {
	input, err := inputOf[iam.CreateInstanceProfileInput](spec)
	if err != nil {
		return ownership.Resource{}, err
	}
	input.InstanceProfileName, input.Tags = &spec.Ref.Name, tags
	out, err := d.client.CreateInstanceProfile(ctx, input)
	if err != nil {
		return ownership.Resource{}, err
	}
	return profileResource(spec.Ref.Scope, out.InstanceProfile)
}

func (d profiles) tag(ctx context.Context, r ownership.Resource, tags []types.Tag) error {
	_, err := d.client.TagInstanceProfile(ctx, &iam.TagInstanceProfileInput{InstanceProfileName: &r.Ref.Name, Tags: tags})
	return err
}

func (d profiles) untag(ctx context.Context, r ownership.Resource, keys []string) error {
	_, err := d.client.UntagInstanceProfile(ctx, &iam.UntagInstanceProfileInput{InstanceProfileName: &r.Ref.Name, TagKeys: keys})
	return err
}

// blockers does not count the role: the profile uses it, not the reverse.
func (d profiles) blockers(ctx context.Context, r ownership.Resource) ([]ownership.Blocker, error) {
	var all []ownership.Blocker
	for _, find := range d.options.ProfileUsers {
		users, err := find(ctx, r.Address)
		if errors.Is(err, ownership.ErrNotFound) {
			err = errors.New(err.Error()) // Whatever was not found, it must not pass for the profile.
		}
		if err != nil {
			return nil, err
		}
		all = append(all, users...)
	}
	return all, nil
}

// delete removes only the role that the caller's read showed. One that was put
// in since then makes IAM refuse.
func (d profiles) delete(ctx context.Context, r ownership.Resource) error {
	var members []types.Role
	if profile, _ := r.Raw.(*types.InstanceProfile); profile != nil {
		members = profile.Roles
	}
	for _, role := range members {
		_, err := d.client.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &r.Ref.Name, RoleName: role.RoleName})
		if err := partError(err); err != nil {
			return err
		}
	}
	_, err := d.client.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &r.Ref.Name})
	return deleteError(err, len(members))
}

func (d profiles) list(ctx context.Context, scope string) iter.Seq2[ownership.Resource, error] {
	all := paged(nil, func(marker *string) (p page[types.InstanceProfile], _ error) {
		out, err := d.client.ListInstanceProfiles(ctx, &iam.ListInstanceProfilesInput{Marker: marker, MaxItems: pageSize()})
		if err != nil {
			return p, err
		}
		return page[types.InstanceProfile]{out.InstanceProfiles, out.IsTruncated, out.Marker}, nil
	})
	return resources(all, func(profile types.InstanceProfile) (ownership.Resource, error) {
		return d.get(ctx, refOf(aws.KindInstanceProfile, scope, profile.InstanceProfileName, nil))
	})
}
