package awselb

import (
	"context"
	"errors"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go/middleware"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
)

// LoadBalancer returns the spec of an application, network or gateway load balancer.
func LoadBalancer(in *elbv2.CreateLoadBalancerInput) ownership.Spec {
	if in == nil {
		return nilSpec(aws.KindLoadBalancer, in)
	}
	return newSpec(aws.KindLoadBalancer, in, in.Name, each(in.Tags, fromV2Tag))
}

// TargetGroup returns the spec of a target group.
func TargetGroup(in *elbv2.CreateTargetGroupInput) ownership.Spec {
	if in == nil {
		return nilSpec(aws.KindTargetGroup, in)
	}
	spec := newSpec(aws.KindTargetGroup, in, in.Name, each(in.Tags, fromV2Tag))
	spec.Attributes = inVPC(in.VpcId)
	return spec
}

func fromV2Tag(t types.Tag) tag { return tag{t.Key, t.Value} }
func toV2Tag(t tag) types.Tag   { return types.Tag{Key: t.key, Value: t.value} }

// v2 has the calls that both kinds of version 2 share.
type v2 struct{ client *elbv2.Client }

func (c v2) tags(ctx context.Context, arns []string) (map[string]ownership.Tags, error) {
	out, err := c.client.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: arns})
	if err != nil {
		return nil, err
	}
	byARN := map[string]ownership.Tags{}
	for _, described := range out.TagDescriptions {
		byARN[sdk.ToString(described.ResourceArn)] = tagMap(each(described.Tags, fromV2Tag))
	}
	return byARN, nil
}

func (c v2) addTag(ctx context.Context, arn, key, value string) error {
	_, err := c.client.AddTags(ctx, &elbv2.AddTagsInput{ResourceArns: []string{arn}, Tags: []types.Tag{{Key: &key, Value: &value}}})
	return err
}

func (c v2) removeTag(ctx context.Context, arn, key string) error {
	_, err := c.client.RemoveTags(ctx, &elbv2.RemoveTagsInput{ResourceArns: []string{arn}, TagKeys: []string{key}})
	return err
}

func v2Resource(kind, scope string, name, arn, vpc *string) ownership.Resource {
	id := sdk.ToString(arn)
	ref := ownership.Ref{Kind: kind, Scope: scope, Name: sdk.ToString(name), ID: id, UID: id}
	return ownership.Resource{Ref: ref, Address: id, Attributes: inVPC(vpc)}
}

type balancers struct{ v2 }

func (balancers) absent() string { return "LoadBalancerNotFound" }

func balancersIn(scope string, described []types.LoadBalancer) []ownership.Resource {
	return each(described, func(b types.LoadBalancer) ownership.Resource {
		r := v2Resource(aws.KindLoadBalancer, scope, b.LoadBalancerName, b.LoadBalancerArn, b.VpcId)
		r.Raw = b
		return r
	})
}

func (c balancers) describe(ctx context.Context, ref ownership.Ref, marker *string) ([]ownership.Resource, *string, error) {
	names, arns, size := selection(ref)
	out, err := c.client.DescribeLoadBalancers(ctx, &elbv2.DescribeLoadBalancersInput{Names: names, LoadBalancerArns: arns, PageSize: size, Marker: marker})
	if err != nil {
		return nil, nil, err
	}
	return balancersIn(ref.Scope, out.LoadBalancers), out.NextMarker, nil
}

func (c balancers) create(ctx context.Context, spec ownership.Spec, tags ownership.Tags) ([]ownership.Resource, middleware.Metadata, error) {
	in, err := inputOf[elbv2.CreateLoadBalancerInput](spec)
	if err != nil {
		return nil, middleware.Metadata{}, err
	}
	in.Name, in.Tags = &spec.Ref.Name, tagList(tags, toV2Tag)
	out, err := c.client.CreateLoadBalancer(ctx, in)
	if err != nil {
		return nil, middleware.Metadata{}, err
	}
	return balancersIn(spec.Ref.Scope, out.LoadBalancers), out.ResultMetadata, nil
}

func (c balancers) blockers(ctx context.Context, r ownership.Resource) ([]ownership.Blocker, error) {
	out, err := c.client.DescribeLoadBalancerAttributes(ctx, &elbv2.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &r.Ref.ID})
	if err != nil {
		return nil, awscall.ReadError(err, absence(c))
	}
	for _, attribute := range out.Attributes {
		if sdk.ToString(attribute.Key) == "deletion_protection.enabled" && sdk.ToString(attribute.Value) == "true" {
			return []ownership.Blocker{{Text: "its deletion protection"}}, nil
		}
	}
	return nil, nil
}

func (c balancers) remove(ctx context.Context, arn string) error {
	_, err := c.client.DeleteLoadBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &arn})
	return err
}

type targetGroups struct{ v2 }

func (targetGroups) absent() string { return "TargetGroupNotFound" }

func targetGroupsIn(scope string, described []types.TargetGroup) []ownership.Resource {
	return each(described, func(g types.TargetGroup) ownership.Resource {
		r := v2Resource(aws.KindTargetGroup, scope, g.TargetGroupName, g.TargetGroupArn, g.VpcId)
		r.Raw = g
		return r
	})
}

func (c targetGroups) describe(ctx context.Context, ref ownership.Ref, marker *string) ([]ownership.Resource, *string, error) {
	names, arns, size := selection(ref)
	out, err := c.client.DescribeTargetGroups(ctx, &elbv2.DescribeTargetGroupsInput{Names: names, TargetGroupArns: arns, PageSize: size, Marker: marker})
	if err != nil {
		return nil, nil, err
	}
	return targetGroupsIn(ref.Scope, out.TargetGroups), out.NextMarker, nil
}

func (c targetGroups) create(ctx context.Context, spec ownership.Spec, tags ownership.Tags) ([]ownership.Resource, middleware.Metadata, error) {
	in, err := inputOf[elbv2.CreateTargetGroupInput](spec)
	if err != nil {
		return nil, middleware.Metadata{}, err
	}
	in.Name, in.Tags = &spec.Ref.Name, tagList(tags, toV2Tag)
	out, err := c.client.CreateTargetGroup(ctx, in)
	if err != nil {
		return nil, middleware.Metadata{}, err
	}
	return targetGroupsIn(spec.Ref.Scope, out.TargetGroups), out.ResultMetadata, nil
}

// blockers asks after each balancer that the group lists, since that list can
// outlive the balancer.
func (c targetGroups) blockers(ctx context.Context, r ownership.Resource) ([]ownership.Blocker, error) {
	described, _ := r.Raw.(types.TargetGroup)
	users := balancers(c)
	var blockers []ownership.Blocker
	seen := map[string]bool{}
	for _, arn := range described.LoadBalancerArns {
		if seen[arn] {
			continue
		}
		seen[arn] = true
		found, _, err := users.describe(ctx, ownership.Ref{Scope: r.Ref.Scope, ID: arn}, nil)
		if err := awscall.ReadError(err, absence(users)); err != nil && !errors.Is(err, ownership.ErrNotFound) {
			return nil, err
		}
		for _, balancer := range found {
			blockers = append(blockers, ownership.Blocker{Text: "load balancer " + balancer.Ref.Name, Ref: balancer.Ref})
		}
	}
	return blockers, nil
}

func (c targetGroups) remove(ctx context.Context, arn string) error {
	_, err := c.client.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &arn})
	return err
}
