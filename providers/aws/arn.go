package aws

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws/internal/iamname"
)

const maxARN = 2048

// ParseARN returns the ref of the resource that an ARN names, with its scope.
// Its error matches [ownership.ErrInvalid], also for a kind that deed lacks.
//
// IAM finds a role or instance profile by name alone, so their refs keep the ARN
// as their ID. If the one of that name has another path, operations on the ref
// fail and give its real ARN: they neither touch it nor call it gone.
func ParseARN(arn string) (ownership.Ref, error) {
	if len(arn) > maxARN {
		return ownership.Ref{}, fmt.Errorf("%w: an ARN has at most %d characters, not %d", ownership.ErrInvalid, maxARN, len(arn))
	}
	ref, err := parseARN(arn)
	if err != nil {
		return ownership.Ref{}, fmt.Errorf("%w: the ARN %q: %w", ownership.ErrInvalid, arn, err)
	}
	return ref, nil
}

func parseARN(arn string) (ref ownership.Ref, err error) {
	fields := strings.SplitN(arn, ":", 6)
	if len(fields) != 6 || fields[0] != "arn" {
		return ref, errors.New("it is not of the form arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE")
	}
	service, scope := fields[2], Scope{Partition: fields[1], Region: fields[3], Account: fields[4]}
	resourceType, rest, _ := strings.Cut(fields[5], "/")
	switch service {
	case serviceIAM:
		ref, err = parseIAM(arn, resourceType, rest)
	case serviceEC2:
		ref, err = parseEC2(resourceType, rest)
	case serviceELB:
		ref, err = parseELB(arn, resourceType, rest)
	default:
		err = fmt.Errorf("deed has no kinds of the service %q", service)
	}
	switch {
	case err != nil:
		return ref, err
	case scope.Account == "aws":
		return ref, errors.New("it belongs to AWS, and cannot be owned")
	case service == serviceIAM && scope.Region != "":
		return ref, errors.New("IAM's resources have no region")
	case service != serviceIAM && scope.Region == "":
		return ref, errors.New("it has no region")
	}
	ref.Scope = scope.String()
	return ref, scope.validate()
}

// The services, as ARNs and IAM actions name them.
const (
	serviceIAM = "iam"
	serviceEC2 = "ec2"
	serviceELB = "elasticloadbalancing"
)

func parseIAM(arn, resourceType, rest string) (ownership.Ref, error) {
	for kind, word := range iamname.Types {
		switch {
		case word != resourceType:
		case kind == KindOIDCProvider:
			return ByName(kind, rest), iamname.Check(kind, rest)
		default:
			name, err := iamname.Split(kind, "/"+rest)
			return ownership.Ref{Kind: kind, Name: name, ID: arn}, err
		}
	}
	return ownership.Ref{}, unknownType(resourceType)
}

// ec2Types is keyed by the word for a kind in an ARN.
var ec2Types = map[string]struct{ kind, idPrefix string }{
	"security-group":      {KindSecurityGroup, "sg-"},
	"security-group-rule": {KindSecurityGroupRule, "sgr-"},
	"volume":              {KindVolume, "vol-"},
	"elastic-ip":          {KindElasticIP, "eipalloc-"},
	"network-interface":   {KindNetworkInterface, "eni-"},
	"subnet":              {KindSubnet, "subnet-"},
	"vpc":                 {KindVPC, "vpc-"},
	"launch-template":     {KindLaunchTemplate, "lt-"},
}

var hexPattern = regexp.MustCompile(`^[0-9a-f]{1,32}$`)

func parseEC2(resourceType, id string) (ownership.Ref, error) {
	known, ok := ec2Types[resourceType]
	if !ok {
		return ownership.Ref{}, unknownType(resourceType)
	}
	if digits, ok := strings.CutPrefix(id, known.idPrefix); !ok || !hexPattern.MatchString(digits) {
		return ownership.Ref{}, fmt.Errorf("the ID %q is not %s and hexadecimal digits", id, known.idPrefix)
	}
	return ByID(known.kind, id), nil
}

const elbName = `([A-Za-z0-9-]{1,32})`

var elbForms = []struct {
	kind, resourceType string
	pattern            *regexp.Regexp
}{
	{KindClassicLoadBalancer, "loadbalancer", regexp.MustCompile(`^` + elbName + `$`)},
	{KindLoadBalancer, "loadbalancer", regexp.MustCompile(`^(?:app|net|gwy)/` + elbName + `/[0-9a-z]+$`)},
	{KindTargetGroup, "targetgroup", regexp.MustCompile(`^` + elbName + `/[0-9a-z]+$`)},
}

func parseELB(arn, resourceType, rest string) (ownership.Ref, error) {
	err := unknownType(resourceType)
	for _, form := range elbForms {
		if form.resourceType != resourceType {
			continue
		}
		match := form.pattern.FindStringSubmatch(rest)
		switch {
		case match == nil:
			err = errors.New("it does not end in loadbalancer/NAME, loadbalancer/TYPE/NAME/ID or targetgroup/NAME/ID")
		case form.kind == KindClassicLoadBalancer:
			return ByName(form.kind, match[1]), nil
		default:
			return ownership.Ref{Kind: form.kind, Name: match[1], ID: arn}, nil
		}
	}
	return ownership.Ref{}, err
}

func unknownType(resourceType string) error {
	return fmt.Errorf("deed has no kind for the resource type %q", resourceType)
}
