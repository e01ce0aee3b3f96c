package ownership

import (
	"context"
	"errors"

	"github.com/clouddeed/deed/internal/claim"
)

// Tag marks a resource that the owner made by other means, so that SafeDelete
// will delete it. It takes the caller's word for that: prefer adopt.OrCreate,
// which leaves no gap between creating and marking.
func (h *Handle) Tag(ctx context.Context, ref Ref, opts ...Option) (Result, error) {
	return h.run(ctx, OpTag, ref, opts, func(o *operation) error {
		if err := o.readToClaim(ctx); err != nil {
			return err
		}
		return o.acquire(ctx, Policy{Unmarked: func(Resource) bool { return true }}, OriginCreated)
	})
}

// Adopt takes on a resource that exists, if the policy allows or it was offered
// to this installation. It changes only the claim. What is adopted is kept by
// SafeDelete, unless the policy says otherwise.
func (h *Handle) Adopt(ctx context.Context, ref Ref, policy Policy, opts ...Option) (Result, error) {
	return h.run(ctx, OpAdopt, ref, opts, func(o *operation) error {
		if err := policy.validate(h.manager.installation); err != nil {
			return err
		}
		if err := o.readToClaim(ctx); err != nil {
			return err
		}
		return o.acquire(ctx, policy, OriginAdopted)
	})
}

// readToClaim is readExisting for a bidder. Its bid outlives the resource if it
// landed on a child's parent, or on a successor of the same name.
func (o *operation) readToClaim(ctx context.Context) error {
	if err := o.read(ctx); err != nil {
		return err
	}
	if absence := o.absence(); absence != nil {
		return o.withdraw(ctx, absence)
	}
	return nil
}

// acquire makes the resource that was just read the owner's.
func (o *operation) acquire(ctx context.Context, policy Policy, origin Origin) error {
	if o.resource.Deleting {
		return o.beingDeleted()
	}
	if o.holds(&o.view, claim.Owned) {
		return o.maintain(ctx, policy)
	}
	isBackfill := o.verdict(policy).Reason == ReasonBackfillPending
	if err := o.bid(ctx, policy, origin); err != nil {
		// An upgrade must work without the right to tag, or room for another tag.
		cannotTag := errors.Is(err, ErrDenied) || errors.Is(err, ErrTagsFull)
		if v := o.verdict(policy); cannotTag && v.Reason == ReasonBackfillPending {
			return o.finish(v.Reason, v.String()+": "+err.Error())
		}
		return err
	}
	if origin == OriginCreated || isBackfill {
		return o.did(ReasonTagged, "tagged for "+o.view.own.export().String())
	}
	return o.did(ReasonAdopted, "adopted by "+o.view.own.export().String())
}

// maintain brings a claim that the owner already has up to date.
func (o *operation) maintain(ctx context.Context, policy Policy) error {
	if err := o.tidy(ctx, policy); err != nil {
		return err
	}
	verdict := o.verdict(policy)
	if !verdict.Owned {
		return o.refusal(verdict)
	}
	if err := o.confirmKey(ctx); err != nil {
		return err
	}
	wasKept := o.view.own.Keep
	if err := o.setClaim(ctx, o.withOnDelete(o.view.own.Value, policy)); err != nil {
		return err
	}
	if o.view.own.Keep != wasKept {
		return o.did(ReasonOwned, "changed to on-delete "+o.view.own.OnDelete()+", and "+verdict.String())
	}
	return o.finish(ReasonOwned, verdict.String())
}

// bid takes the owner from no claim to an owned one. Clouds have no
// compare-and-set on tags. Of two bidders, though, the one that reads back later
// sees the other's bid, so at most one sees its own bid alone.
func (o *operation) bid(ctx context.Context, policy Policy, origin Origin) error {
	terms, err := o.eligible(policy, origin)
	if err != nil {
		return o.withdraw(ctx, err)
	}
	// A visible bid is never rewritten: a fresh nonce would restart the wait for
	// reads to catch up, on every retry.
	if !o.holds(&o.view, claim.Bid) {
		terms.State, terms.Detail = claim.Bid, claim.NewNonce()
		if err := o.setClaim(ctx, terms); err != nil {
			return err
		}
		if err := o.readBack(ctx, terms.Detail); err != nil {
			return err
		}
		if terms, err = o.eligible(policy, origin); err != nil {
			return o.withdraw(ctx, err)
		}
	}
	// A larger installation may have read back before our bid landed, and be about
	// to write its claim. Only its giving way shows that it is not.
	if rival, ok := o.rivalBid(&o.view, policy); ok {
		return o.refusal(Verdict{Reason: ReasonBidding, Holder: rival.export()})
	}
	if err := o.setClaim(ctx, terms); err != nil {
		return err
	}
	return o.tidy(ctx, policy)
}

// readBack gets a read that is no older than the bid with the nonce.
func (o *operation) readBack(ctx context.Context, nonce string) error {
	wasMissing := o.resource.Missing
	if err := o.read(ctx); err != nil {
		return err
	}
	if !o.found || !o.holds(&o.view, claim.Bid) || o.view.own.Detail != nonce {
		return o.fail(ReasonSettling, "does not show our bid yet")
	}
	if o.resource.Missing != wasMissing || o.resource.Deleting || o.replaced() {
		return o.withdraw(ctx, o.fail(ReasonSettling, "changed while it was being claimed"))
	}
	return nil
}

// eligible returns the claim that the last read allows, or why it allows none.
func (o *operation) eligible(policy Policy, origin Origin) (claim.Value, error) {
	terms := claim.Value{State: claim.Owned}
	verdict := o.verdict(policy)
	switch verdict.Reason {
	case ReasonBackfillPending, ReasonBidding: // Ours by evidence.
	case ReasonOfferNotAccepted:
		terms.Adopted, terms.Keep = verdict.Holder.Origin == OriginAdopted, verdict.Holder.OnDelete == OnDeleteKeep
	case ReasonUnmarked:
		if !o.allows(policy) {
			return terms, o.fail(ReasonUnmarked, "exists without a claim, and the policy does not adopt it")
		}
		terms.Adopted = origin == OriginAdopted
		terms.Keep = terms.Adopted
	default:
		return terms, o.refusal(verdict)
	}
	if verdict.Reason == ReasonUnmarked || verdict.Reason == ReasonOfferNotAccepted {
		if err := policy.check(o.resource); err != nil {
			e := o.fail(ReasonIncompatible, "cannot be adopted: "+printable(err.Error()))
			e.Err = opaqueError{err}
			return terms, e
		}
	}
	// The tie-break: the larger installation gives way, so that one of them gets through.
	if rival, ok := o.rivalBid(&o.view, policy); ok && rival.installation <= o.manager.installation {
		return terms, o.refusal(Verdict{Reason: ReasonBidding, Holder: rival.export()})
	}
	return o.withOnDelete(terms, policy), nil
}

// allows reports whether the policy takes a resource on which every claim and
// mark is one that it names.
func (o *operation) allows(policy Policy) bool {
	for _, mark := range o.view.marks {
		if !o.isOwnMark(mark) {
			return true
		}
	}
	return o.takesOverClaim(policy) || policy.Unmarked != nil && policy.Unmarked(o.resource)
}

func (o *operation) withOnDelete(value claim.Value, policy Policy) claim.Value {
	switch {
	case o.opts.Keep:
		value.Keep = true
	case value.Adopted && policy.Delete, !value.Adopted && o.opts.StopKeeping:
		value.Keep = false
	}
	return value
}
