package awsec2

import (
	"context"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
)

// kind is all that sets one of EC2's kinds apart.
type kind struct {
	name         string
	resourceType types.ResourceType // Its word in ARNs and tag specifications.
	idPrefix     string
	// checkName and byName are nil for a kind without names.
	checkName func(ownership.Ref) error
	byName    func(ownership.Ref) query
	pageSize  int32 // The most that a listing may ask for.

	describe describer
	// create returns the new resource's ID, and what else its reply shows.
	create   creator
	guard    guard
	blockers []blockerFinder
	remove   func(context.Context, *ec2.Client, ownership.Resource) error

	// Error codes.
	absent, inUse []string
	taken         string // Another resource has the name, or what stands for one.
}

// guard is what keeps a repeated create from making a second resource.
type guard int

const (
	guardNoRetry guard = iota // Nothing does, so a create is sent once.
	guardName
	guardToken
)

var table = index(&securityGroups, &rules, &volumes, &addresses, &interfaces, &subnets, &vpcs, &launchTemplates)

func index(all ...*kind) map[string]*kind {
	byName := map[string]*kind{}
	for _, k := range all {
		byName[k.name] = k
	}
	return byName
}

func kindOf(name string) (*kind, error) {
	if k, ok := table[name]; ok {
		return k, nil
	}
	return nil, awscall.Invalid("%q is not one of EC2's kinds", name)
}

// check says what is wrong with a ref.
func (k *kind) check(ref ownership.Ref) error {
	switch {
	case ref.ID != "" && !isID(ref.ID, k.idPrefix):
		return awscall.Invalid("the ID %q is not %s and hexadecimal digits", ref.ID, k.idPrefix)
	case ref.Parent != "" && k.name != aws.KindSecurityGroup:
		return awscall.Invalid("a ref of kind %s has no parent, but this one has %q", k.name, ref.Parent)
	case k.checkName == nil && (ref.Name != "" || ref.ID == "" && ref.Key == ""):
		return awscall.Invalid("the kind %s has no names; give an ID or a key", k.name)
	case k.checkName == nil:
		return nil
	case ref.Key != "" || ref.Name == "" && ref.ID == "":
		return awscall.Invalid("the kind %s has no keys; give a name or an ID", k.name)
	case ref.Name == "" && ref.Parent == "":
		return nil
	default:
		return k.checkName(ref)
	}
}

var hexDigits = regexp.MustCompile(`^[0-9a-f]{1,32}$`)

func isID(id, prefix string) bool {
	digits, ok := strings.CutPrefix(id, prefix)
	return ok && hexDigits.MatchString(digits)
}

// complete fills in what follows from a resource's kind, scope and ID.
func (k *kind) complete(r ownership.Resource, scope string) ownership.Resource {
	r.Ref.Kind, r.Ref.Scope, r.Ref.UID = k.name, scope, r.Ref.ID
	r.Address = awscall.ARN(scope, "ec2", string(k.resourceType)+"/"+r.Ref.ID)
	return r
}
