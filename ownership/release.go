package ownership

import (
	"context"

	"github.com/clouddeed/deed/internal/claim"
)

// Release takes the owner's claim off a resource, and changes nothing else. A
// resource that is gone or has no claim is no error; another's is ErrNotOwned.
func (h *Handle) Release(ctx context.Context, ref Ref, opts ...Option) (Result, error) {
	return h.run(ctx, OpRelease, ref, opts, func(o *operation) error {
		if err := o.read(ctx); err != nil {
			return err
		}
		if o.absence() != nil {
			return o.gone(ctx)
		}
		if h.holds(&o.view, claim.Owned) || h.holds(&o.view, claim.Bid) {
			if err := o.dropClaim(ctx); err != nil {
				return err
			}
			return o.did(ReasonReleased, "released")
		}
		verdict := o.verdict(Policy{})
		if verdict.Holder.State != "" && verdict.Holder.State != StateBid || verdict.Reason == ReasonUnreadableClaim {
			return o.refusal(verdict)
		}
		return o.finish(ReasonNotClaimed, "has no claim of ours to release")
	})
}

// dropClaim removes this owner's bid or owned claim, if it has one.
func (o *operation) dropClaim(ctx context.Context) error {
	if err := o.tidy(ctx, Policy{}); err != nil {
		return err
	}
	if o.holds(&o.view, claim.Owned) {
		return o.removeTag(ctx, o.ownKey())
	}
	return o.withdraw(ctx, nil)
}

// gone ends an operation whose resource is absent. A child's claim outlives the
// child, on the parent, so it is removed here.
func (o *operation) gone(ctx context.Context) error {
	absence := o.absence()
	if o.resource.Missing {
		if err := o.dropClaim(ctx); err != nil {
			return err
		}
	} else if err := o.withdraw(ctx, nil); err != nil { // A bid can land on a successor.
		return err
	}
	o.reason, o.message = ReasonGone, absence.Error()
	return nil
}

// Offer gives a resource up to another installation, which accepts by adopting it
// and inherits its origin and on-delete. An offer is for good: the owner can no
// longer delete, release or take back the resource.
func (h *Handle) Offer(ctx context.Context, ref Ref, to string, opts ...Option) (Result, error) {
	return h.run(ctx, OpOffer, ref, opts, func(o *operation) error {
		if err := validateInstallation(to); err != nil {
			return err
		}
		if to == h.manager.installation {
			return invalid("installation %q cannot make an offer to itself", to)
		}
		if err := o.readExisting(ctx); err != nil {
			return err
		}
		if h.holds(&o.view, claim.Offered) && o.view.own.Detail == to {
			return o.finish(ReasonOffered, "is on offer to installation "+to)
		}
		if err := o.tidy(ctx, Policy{}); err != nil {
			return err
		}
		switch verdict := o.verdict(Policy{}); {
		case verdict.Reason == ReasonBackfillPending:
			return o.withdraw(ctx, o.fail(ReasonUnmarked, "has no claim to offer; tag it first"))
		case !verdict.Owned:
			return o.withdraw(ctx, o.refusal(verdict))
		case o.resource.Deleting:
			return o.beingDeleted()
		}
		if err := o.confirmKey(ctx); err != nil {
			return err
		}
		offer := o.withOnDelete(o.view.own.Value, Policy{})
		offer.State, offer.Detail = claim.Offered, to
		if err := o.setClaim(ctx, offer); err != nil {
			return err
		}
		return o.did(ReasonOffered, "offered to installation "+to)
	})
}
