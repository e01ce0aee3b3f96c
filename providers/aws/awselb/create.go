package awselb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
)

var createCodes = awscall.Codes{
	"DuplicateLoadBalancerName": ownership.ErrAlreadyExists,
	"DuplicateTargetGroupName":  ownership.ErrAlreadyExists,
}

// clockSlack allows for the clocks of AWS's own hosts disagreeing.
const clockSlack = 5 * time.Second

// Create implements [ownership.Provider].
func (p *Provider) Create(ctx context.Context, spec ownership.Spec, tags ownership.Tags) (ownership.Resource, error) {
	a, err := p.apiOf(spec.Ref.Kind)
	if err != nil {
		return ownership.Resource{}, err
	}
	replied, began, err := send(ctx, a, spec, tags)
	if err != nil {
		return ownership.Resource{}, err
	}

	// Success does not say whether the name was free. If it was not, our claim
	// may now be on a stranger's resource. A failed read must not fail the
	// create, which did happen: without tags, the caller reads again.
	r := ownership.Resource{Ref: spec.Ref}
	if len(replied) == 1 {
		_ = readTags(ctx, a, replied)
		r = replied[0]
	} else if found, err := p.Get(ctx, spec.Ref); err == nil {
		r = found
	}
	carriesOurs := true
	for key, value := range tags {
		carriesOurs = carriesOurs && r.Tags[key] == value
	}
	switch existed := existedBefore(r, tags, began); {
	case existed && (carriesOurs || r.Tags == nil):
		r.Upserted = true
	case existed:
		return ownership.Resource{}, errTaken
	case !carriesOurs:
		r.Tags = nil // They may lag.
	}
	return r, nil
}

var errTaken = fmt.Errorf("%w: the create was answered with a resource that was there before", ownership.ErrAlreadyExists)

// send makes the create call. began is when it did so by AWS's clock, if that is known.
func send(ctx context.Context, a api, spec ownership.Spec, tags ownership.Tags) (replied []ownership.Resource, began time.Time, err error) {
	if spec.Create != nil {
		return nil, began, awscall.WriteError(spec.Create(ctx, tags), createCodes)
	}
	start := time.Now()
	replied, metadata, err := a.create(ctx, spec, tags)
	if errors.Is(err, ownership.ErrInvalid) {
		return nil, began, err
	}
	if answered, ok := awsmiddleware.GetServerTime(metadata); ok {
		began = answered.Add(-time.Since(start))
	}
	return replied, began, awscall.WriteError(err, createCodes)
}

// existedBefore looks for what a new resource cannot have: an age, a user, or
// tags that were not sent.
func existedBefore(r ownership.Resource, sent ownership.Tags, began time.Time) bool {
	for key := range r.Tags {
		if _, ok := sent[key]; !ok && !strings.HasPrefix(key, "aws:") {
			return true
		}
	}
	var created *time.Time
	switch described := r.Raw.(type) {
	case elbtypes.LoadBalancerDescription:
		created = described.CreatedTime
	case types.LoadBalancer:
		created = described.CreatedTime
	case types.TargetGroup:
		return len(described.LoadBalancerArns) > 0
	}
	return created != nil && created.Add(clockSlack).Before(began)
}

// inputOf returns a copy of a spec's input.
func inputOf[In any](spec ownership.Spec) (*In, error) {
	in, ok := spec.Input.(*In)
	if !ok || in == nil {
		return nil, awscall.Invalid("the spec of %s needs a %T as its Input, or a Create callback", spec.Ref, in)
	}
	copied := *in
	return &copied, nil
}

// tag has the fields of both APIs' tags.
type tag struct{ key, value *string }

func nilSpec[In any](kind string, in *In) ownership.Spec {
	return ownership.Spec{Ref: ownership.Ref{Kind: kind}, Err: awscall.Invalid("the %T is nil", in)}
}

func newSpec[In any](kind string, in *In, name *string, tags []tag) ownership.Spec {
	spec := ownership.Spec{Ref: ownership.Ref{Kind: kind, Name: sdk.ToString(name)}, Tags: tagMap(tags), Input: in}
	spec.Err = checkName(spec.Ref.Name)
	if _, hasEmpty := spec.Tags[""]; hasEmpty || len(spec.Tags) < len(tags) {
		spec.Err = errors.Join(spec.Err, awscall.Invalid("the input has a tag key that is empty or repeated"))
	}
	return spec
}

func tagMap(tags []tag) ownership.Tags {
	byKey := make(ownership.Tags, len(tags))
	for _, t := range tags {
		byKey[sdk.ToString(t.key)] = sdk.ToString(t.value)
	}
	return byKey
}

// tagList is in order of key, so that a retried create is the same request.
func tagList[T any](tags ownership.Tags, convert func(tag) T) []T {
	var list []T
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, convert(tag{&key, sdk.String(tags[key])}))
	}
	return list
}

func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
