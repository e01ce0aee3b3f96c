package awsec2

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
)

// Create implements [ownership.Provider].
func (p *Provider) Create(ctx context.Context, spec ownership.Spec, tags ownership.Tags) (ownership.Resource, error) {
	k, err := kindOf(spec.Ref.Kind)
	if err != nil {
		return ownership.Resource{}, err
	}
	if spec.Create != nil {
		return ownership.Resource{Ref: spec.Ref}, k.createError(spec.Create(ctx, tags))
	}
	c := creation{ref: spec.Ref, input: spec.Input, tags: []types.TagSpecification{{ResourceType: k.resourceType}}}
	// In order, since EC2 compares the parameters of requests that share a token.
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		c.tags[0].Tags = append(c.tags[0].Tags, types.Tag{Key: &key, Value: sdk.String(tags[key])})
	}
	if k.guard == guardNoRetry {
		c.options = append(c.options, func(o *ec2.Options) { o.Retryer = sdk.NopRetryer{} })
	}
	if k.guard == guardToken {
		return p.createWithToken(ctx, k, c)
	}
	return p.createOnce(ctx, k, c)
}

// creation is what any create call needs.
type creation struct {
	ref     ownership.Ref
	input   any
	tags    []types.TagSpecification
	token   *string
	options []func(*ec2.Options)
}

func (p *Provider) createOnce(ctx context.Context, k *kind, c creation) (ownership.Resource, error) {
	r, err := k.create(ctx, p.client, c)
	if err != nil {
		return ownership.Resource{}, k.createError(err)
	}
	if r.Ref.ID == "" {
		return ownership.Resource{}, errNoID
	}
	// Not every reply shows the tags, but EC2 creates nothing unless it can tag it.
	r.Ref.Parent, r.Ref.Name, r.Tags = c.ref.Parent, c.ref.Name, newItem(nil, c.tags[0].Tags).Tags
	return k.complete(r, c.ref.Scope), nil
}

func (k *kind) createError(err error) error {
	if errors.Is(err, ownership.ErrInvalid) {
		return err
	}
	meanings := awscall.Codes{"IdempotentParameterMismatch": errTokenSpent}
	switch {
	case k.taken == "":
	case k.guard == guardName:
		meanings[k.taken] = ownership.ErrAlreadyExists
	default:
		// Not ErrAlreadyExists: no read by our key would ever find the other one.
		meanings[k.taken] = fmt.Errorf("%w: one like it exists, which can be adopted by its ID", ownership.ErrRejected)
	}
	return awscall.WriteError(err, meanings)
}

// creating makes a kind's create from a call that is given its own copy of the input.
func creating[In any](call func(context.Context, *ec2.Client, *In, creation) (ownership.Resource, error)) creator {
	return func(ctx context.Context, client *ec2.Client, c creation) (ownership.Resource, error) {
		in, ok := c.input.(*In)
		if !ok || in == nil {
			return ownership.Resource{}, awscall.Invalid("the spec of %s needs a %T as its Input, or a Create callback", c.ref, in)
		}
		copied := *in
		return call(ctx, client, &copied, c)
	}
}

type creator = func(context.Context, *ec2.Client, creation) (ownership.Resource, error)

// created is for a reply that describes the new resource.
func created[T any](described *T, convert func(T) item) ownership.Resource {
	if described == nil {
		return ownership.Resource{}
	}
	return pageOf([]T{*described}, nil, convert).items[0].Resource
}

// specInput is what every create input has.
type specInput struct {
	tags   []types.TagSpecification
	dryRun *bool
}

// newSpec builds a spec from in. read fills in what is the kind's own.
func newSpec[In any](k *kind, key string, in *In, read func(*ownership.Spec) specInput) ownership.Spec {
	spec := ownership.Spec{Ref: ownership.Ref{Kind: k.name, Key: key}, Tags: ownership.Tags{}}
	if in == nil {
		spec.Err = awscall.Invalid("the %T is nil", in)
		return spec
	}
	spec.Input = in
	common := read(&spec)
	switch {
	case spec.Err != nil:
	case sdk.ToBool(common.dryRun):
		spec.Err = awscall.Invalid("the input has DryRun set; use the option ownership.DryRun")
	case k.checkName == nil && key == "":
		spec.Err = awscall.Invalid("the key is empty, and the kind %s has no name to be found by", k.name)
	case k.checkName != nil:
		spec.Err = k.checkName(spec.Ref)
	}
	spec.Err = errors.Join(spec.Err, k.copyTags(spec.Tags, common.tags))
	return spec
}

func (k *kind) copyTags(to ownership.Tags, from []types.TagSpecification) error {
	for _, specification := range from {
		if specification.ResourceType != k.resourceType {
			return awscall.Invalid("the input has tags for the resource type %q, not %q", specification.ResourceType, k.resourceType)
		}
		for _, tag := range specification.Tags {
			key := sdk.ToString(tag.Key)
			if _, repeated := to[key]; repeated || key == "" {
				return awscall.Invalid("the input's tag key %q is empty or repeated", key)
			}
			to[key] = sdk.ToString(tag.Value)
		}
	}
	return nil
}
