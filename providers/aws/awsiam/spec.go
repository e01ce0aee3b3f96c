package awsiam

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
	"github.com/clouddeed/deed/providers/aws/internal/iamname"
)

// Role returns the spec of a role. Like the other specs, it leaves its input
// unchanged, and stands for whatever has the name, under any path.
func Role(input *iam.CreateRoleInput) ownership.Spec {
	if input == nil {
		return nilInput(aws.KindRole)
	}
	spec := newSpec(aws.KindRole, input, sdk.ToString(input.RoleName), input.Path, input.Tags)
	spec.Err = cmp.Or(spec.Err, checkDocument("AssumeRolePolicyDocument", input.AssumeRolePolicyDocument))
	spec.Attributes = ownership.Attributes{ownership.AttrTrustPolicy: sdk.ToString(input.AssumeRolePolicyDocument)}
	spec.Marks = roleMarks(spec.Ref.Name, sdk.ToString(input.Path))
	return spec
}

// Policy returns the spec of a customer managed policy.
//
// IAM reads a policy only by ARN, yet its name is unique across paths. So if
// there is none at the input's path, the account's own policies are listed
// before the name counts as free.
func Policy(input *iam.CreatePolicyInput) ownership.Spec {
	if input == nil {
		return nilInput(aws.KindPolicy)
	}
	spec := newSpec(aws.KindPolicy, input, sdk.ToString(input.PolicyName), input.Path, input.Tags)
	spec.Err = cmp.Or(spec.Err, checkDocument("PolicyDocument", input.PolicyDocument))
	if input.Path != nil && *input.Path != "/" {
		spec.Ref.ID = *input.Path + spec.Ref.Name
	}
	return spec
}

// InstanceProfile returns the spec of an instance profile. Add its role afterwards.
func InstanceProfile(input *iam.CreateInstanceProfileInput) ownership.Spec {
	if input == nil {
		return nilInput(aws.KindInstanceProfile)
	}
	spec := newSpec(aws.KindInstanceProfile, input, sdk.ToString(input.InstanceProfileName), input.Path, input.Tags)
	spec.Marks = profileMarks(sdk.ToString(input.Path))
	return spec
}

// OIDCProvider returns the spec of an OpenID Connect provider.
func OIDCProvider(input *iam.CreateOpenIDConnectProviderInput) ownership.Spec {
	if input == nil {
		return nilInput(aws.KindOIDCProvider)
	}
	name, ok := strings.CutPrefix(sdk.ToString(input.Url), issuerScheme)
	spec := newSpec(aws.KindOIDCProvider, input, name, nil, input.Tags)
	if !ok {
		spec.Err = fmt.Errorf("the URL %q does not start with %s", name, issuerScheme)
	}
	return spec
}

func nilInput(kind string) ownership.Spec {
	return ownership.Spec{Ref: ownership.Ref{Kind: kind}, Err: errors.New("the input is nil")}
}

func newSpec[Input any](kind string, input *Input, name string, path *string, tags []types.Tag) ownership.Spec {
	copied := *input
	spec := ownership.Spec{Ref: aws.ByName(kind, name), Tags: FromTags(tags), Input: &copied}
	spec.Err = cmp.Or(iamname.Check(kind, name), checkTags(tags, kind == aws.KindRole))
	if spec.Err == nil && path != nil {
		spec.Err = iamname.CheckPath(*path)
	}
	return spec
}

func checkDocument(field string, document *string) error {
	if !json.Valid([]byte(sdk.ToString(document))) {
		return fmt.Errorf("the input's %s is missing, or is not JSON", field)
	}
	return nil
}

// inputOf returns a copy of a spec's input, for a driver to complete.
func inputOf[Input any](spec ownership.Spec) (*Input, error) {
	input, _ := spec.Input.(*Input)
	if input == nil {
		return nil, awscall.Invalid("the spec needs a Create callback, or an Input of type %T, not %T", input, spec.Input)
	}
	copied := *input
	return &copied, nil
}
