package awsiam

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/clouddeed/deed/internal/policyjson"
	"github.com/clouddeed/deed/ownership"
	"github.com/clouddeed/deed/providers/aws"
	"github.com/clouddeed/deed/providers/aws/internal/awscall"
	"github.com/clouddeed/deed/providers/aws/internal/pages"
)

const (
	issuerScheme   = "https://"
	issuerResource = "oidc-provider/"
)

// issuers is the driver of OIDC providers.
type issuers struct{ client *iam.Client }

func (d issuers) get(ctx context.Context, ref ownership.Ref) (ownership.Resource, error) {
	arn := awscall.ARN(ref.Scope, "iam", issuerResource+ref.Name)
	out, err := d.client.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn})
	if err != nil {
		return ownership.Resource{}, awscall.ReadError(err, absentCodes)
	}
	if out.CreateDate == nil {
		return ownership.Resource{}, errIncomplete
	}
	// The time of its creation is all that tells it from a later one.
	uid := out.CreateDate.UTC().Format(time.RFC3339Nano)
	name := strings.TrimPrefix(sdk.ToString(out.Url), issuerScheme)
	r, err := named(aws.KindOIDCProvider, ref.Scope, &name, &uid, &arn)
	r.Tags, r.Raw = FromTags(out.Tags), out
	return r, err
}

// create returns no tags, so that the caller reads: the reply lacks the UID.
func (d issuers) create(ctx context.Context, spec ownership.Spec, tags []types.Tag) (ownership.Resource, error) {
	input, err := inputOf[iam.CreateOpenIDConnectProviderInput](spec)
	if err != nil {
		return ownership.Resource{}, err
	}
	input.Url, input.Tags = sdk.String(issuerScheme+spec.Ref.Name), tags
	_, err = d.client.CreateOpenIDConnectProvider(ctx, input)
	return ownership.Resource{}, err
}

func (d issuers) tag(ctx context.Context, r ownership.Resource, tags []types.Tag) error {
	_, err := d.client.TagOpenIDConnectProvider(ctx, &iam.TagOpenIDConnectProviderInput{OpenIDConnectProviderArn: &r.Address, Tags: tags})
	return err
}

func (d issuers) untag(ctx context.Context, r ownership.Resource, keys []string) error {
	_, err := d.client.UntagOpenIDConnectProvider(ctx, &iam.UntagOpenIDConnectProviderInput{OpenIDConnectProviderArn: &r.Address, TagKeys: keys})
	return err
}

// blockers reads every role's trust policy. IAM would delete the provider, and
// leave those roles with nobody able to assume them.
func (d issuers) blockers(ctx context.Context, r ownership.Resource) ([]ownership.Blocker, error) {
	return pages.Collect(paged(nil, func(marker *string) (p page[ownership.Blocker], _ error) {
		out, err := d.client.ListRoles(ctx, &iam.ListRolesInput{Marker: marker, MaxItems: pageSize()})
		if err != nil {
			return p, err
		}
		for _, role := range out.Roles {
			if trusts(trustPolicy(&role), r.Address) {
				p.items = append(p.items, roleBlocker(r.Ref.Scope, role.RoleName, role.RoleId))
			}
		}
		p.truncated, p.marker = out.IsTruncated, out.Marker
		return p, nil
	}))
}

// trusts reports whether a trust policy allows a federated principal. One that
// cannot be read counts if it so much as mentions the ARN.
func trusts(document, arn string) bool {
	var policy struct {
		Statement policyjson.List[struct {
			Effect    string
			Principal json.RawMessage // It may be "*".
		}]
	}
	if json.Unmarshal([]byte(document), &policy) != nil {
		return strings.Contains(strings.ToLower(strings.ReplaceAll(document, `\/`, "/")), strings.ToLower(arn))
	}
	for _, statement := range policy.Statement {
		var principal struct{ Federated policyjson.List[string] }
		_ = json.Unmarshal(statement.Principal, &principal) // Any other shape names no provider.
		isNamed := slices.ContainsFunc(principal.Federated, func(p string) bool { return strings.EqualFold(p, arn) })
		if isNamed && statement.Effect != "Deny" {
			return true
		}
	}
	return false
}

func (d issuers) delete(ctx context.Context, r ownership.Resource) error {
	_, err := d.client.DeleteOpenIDConnectProvider(ctx, &iam.DeleteOpenIDConnectProviderInput{OpenIDConnectProviderArn: &r.Address})
	return deleteError(err, 0)
}

func (d issuers) list(ctx context.Context, scope string) iter.Seq2[ownership.Resource, error] {
	all := paged(nil, func(*string) (p page[types.OpenIDConnectProviderListEntry], _ error) {
		out, err := d.client.ListOpenIDConnectProviders(ctx, &iam.ListOpenIDConnectProvidersInput{})
		if err == nil {
			p.items = out.OpenIDConnectProviderList
		}
		return p, err
	})
	return resources(all, func(entry types.OpenIDConnectProviderListEntry) (ownership.Resource, error) {
		_, name, ok := strings.Cut(sdk.ToString(entry.Arn), ":"+issuerResource)
		if !ok {
			return ownership.Resource{}, errIncomplete
		}
		return d.get(ctx, refOf(aws.KindOIDCProvider, scope, &name, nil))
	})
}
