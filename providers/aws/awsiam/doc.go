// Package awsiam is the provider of IAM roles, customer managed policies,
// instance profiles and OIDC providers.
//
// A delete takes a resource's own parts with it, and nothing that can exist alone:
//
//   - A role loses its inline policies, and its managed policies are detached. It
//     is blocked while it is in an instance profile.
//   - A policy loses its versions. It is blocked while it is attached, or is a
//     permissions boundary.
//   - An instance profile lets go of its role, which is not changed. IAM cannot
//     tell whether an instance runs with the profile; check that in
//     [ownership.BeforeDelete] if it can happen.
//   - An OIDC provider is blocked while a role trusts it.
//
// [ownership.Resource.Raw] is a *types.Role, *types.Policy, *types.InstanceProfile
// or *iam.GetOpenIDConnectProviderOutput of the SDK.
package awsiam
