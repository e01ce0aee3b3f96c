package awselb

import (
	"context"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/aws/smithy-go/middleware"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
)

// ClassicLoadBalancer returns the spec of a classic load balancer.
func ClassicLoadBalancer(in *elb.CreateLoadBalancerInput) ownership.Spec {
	if in == nil {
		return nilSpec(aws.KindClassicLoadBalancer, in)
	}
	return newSpec(aws.KindClassicLoadBalancer, in, in.LoadBalancerName, each(in.Tags, fromClassicTag))
}

func fromClassicTag(t types.Tag) tag { return tag{t.Key, t.Value} }

type classicBalancers struct{ client *elb.Client }

func (classicBalancers) absent() string { return "LoadBalancerNotFound" }

func (c classicBalancers) describe(ctx context.Context, ref ownership.Ref, marker *string) ([]ownership.Resource, *string, error) {
	names, _, size := selection(ownership.Ref{Name: ref.Name})
	out, err := c.client.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerNames: names, PageSize: size, Marker: marker})
	if err != nil {
		return nil, nil, err
	}
	return each(out.LoadBalancerDescriptions, func(b types.LoadBalancerDescription) ownership.Resource {
		name := sdk.ToString(b.LoadBalancerName)
		return ownership.Resource{
			Ref:        ownership.Ref{Kind: ref.Kind, Scope: ref.Scope, Name: name, UID: sdk.ToTime(b.CreatedTime).UTC().Format(time.RFC3339Nano)},
			Address:    awscall.ARN(ref.Scope, "elasticloadbalancing", "loadbalancer/"+name),
			Attributes: inVPC(b.VPCId),
			Raw:        b,
		}
	}), out.NextMarker, nil
}

func (c classicBalancers) tags(ctx context.Context, names []string) (map[string]ownership.Tags, error) {
	out, err := c.client.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})
	if err != nil {
		return nil, err
	}
	byName := map[string]ownership.Tags{}
	for _, described := range out.TagDescriptions {
		byName[sdk.ToString(described.LoadBalancerName)] = tagMap(each(described.Tags, fromClassicTag))
	}
	return byName, nil
}

func (c classicBalancers) create(ctx context.Context, spec ownership.Spec, tags ownership.Tags) ([]ownership.Resource, middleware.Metadata, error) {
	in, err := inputOf[elb.CreateLoadBalancerInput](spec)
	if err != nil {
		return nil, middleware.Metadata{}, err
	}
	in.LoadBalancerName = &spec.Ref.Name
	in.Tags = tagList(tags, func(t tag) types.Tag { return types.Tag{Key: t.key, Value: t.value} })
	out, err := c.client.CreateLoadBalancer(ctx, in)
	if err != nil {
		return nil, middleware.Metadata{}, err
	}
	return nil, out.ResultMetadata, nil
}

func (c classicBalancers) addTag(ctx context.Context, name, key, value string) error {
	_, err := c.client.AddTags(ctx, &elb.AddTagsInput{LoadBalancerNames: []string{name}, Tags: []types.Tag{{Key: &key, Value: &value}}})
	return err
}

func (c classicBalancers) removeTag(ctx context.Context, name, key string) error {
	_, err := c.client.RemoveTags(ctx, &elb.RemoveTagsInput{LoadBalancerNames: []string{name}, Tags: []types.TagKeyOnly{{Key: &key}}})
	return err
}

// A classic balancer has no deletion protection, and nothing in AWS depends on it.
func (classicBalancers) blockers(context.Context, ownership.Resource) ([]ownership.Blocker, error) {
	return nil, nil
}

func (c classicBalancers) remove(ctx context.Context, name string) error {
	_, err := c.client.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: &name})
	return err
}
