// Package adopt has [OrCreate], which ends loops on AlreadyExists, and the
// policies that say what may be adopted.
//
// A policy picks resources, checks can be required of them, and by default what
// is adopted outlives its owner:
//
//	adopt.IfTagged("team", "shop").Require(adopt.SameTrustPolicy(document)).AndDelete()
package adopt

import (
	"context"

	"github.com/clouddeed/deed/ownership"
)

// Creator is what [OrCreate] needs of an *ownership.Handle, for mocks and
// decorators to implement.
type Creator interface {
	AdoptOrCreate(context.Context, ownership.Spec, ownership.Policy, ...ownership.Option) (ownership.Result, error)
}

// OrCreate makes the spec's resource the owner's. If it is certainly absent it is
// created, with its claim in the same call. If it exists, or appears meanwhile,
// it is adopted if the policy allows, and otherwise refused with
// ownership.ErrNotOwned. One that is the owner's already costs one read.
//
// It does not change a resource to match the spec: reconcile that after it succeeds.
func OrCreate(ctx context.Context, owner Creator, spec ownership.Spec, policy ownership.Policy, opts ...ownership.Option) (ownership.Result, error) {
	if owner == nil {
		owner = (*ownership.Handle)(nil) // Which reports itself as invalid.
	}
	return owner.AdoptOrCreate(ctx, spec, policy, opts...)
}
