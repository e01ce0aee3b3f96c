package ownership

import (
	"cmp"
	"slices"

	"github.com/clouddeed/deed/internal/claim"
)

// Verdict is whose a resource is, from one owner's side.
type Verdict struct {
	// Owned is set if the resource is this owner's, and nobody else's.
	Owned bool
	// Deletable is set if it is also neither kept nor protected, and has no child
	// that another claims. Only a fresh read is grounds for a delete.
	Deletable bool
	Reason    Reason
	// Holder is the claim that decided it, if one did.
	Holder Claim
	// Mark is the mark that decided it, for ReasonManagedElsewhere.
	Mark Mark

	detail string
}

// String says it as the rest of a sentence about the resource.
func (v Verdict) String() string {
	switch v.Reason {
	case ReasonOwned, ReasonOwnedByOther:
		return "is owned by " + v.Holder.String()
	case ReasonBackfillPending:
		return "is ours by its earlier tags, and has no claim yet"
	case ReasonContested:
		return "is also claimed by " + v.Holder.String()
	case ReasonBidding:
		return "is being adopted by " + v.Holder.String()
	case ReasonOfferedAway, ReasonOfferNotAccepted:
		return "was offered to installation " + v.Holder.OfferedTo + " by " + v.Holder.String()
	case ReasonManagedElsewhere:
		return "is managed by " + v.Mark.String()
	case ReasonUnreadableClaim:
		return "has the tag " + printable(v.detail) + ", which counts as somebody else's claim"
	case ReasonMarkLost:
		return "is recorded for this owner, but has no claim; tag or adopt it to mark it again"
	case ReasonInvalid:
		return "cannot be judged: " + v.detail
	default:
		return "has no claim"
	}
}

// Judge gives the verdict on tags that are already in hand, with no I/O. r needs
// its Tags and a Ref as a provider would return it: with its scope, and with its
// parent and name, or its ID for a kind without names.
func (h *Handle) Judge(r Resource) Verdict {
	if err := h.validate(); err != nil {
		return Verdict{Reason: ReasonInvalid, detail: err.Error()}
	}
	if r.Ref.Kind == "" || r.Ref.Scope == "" || r.Ref.Name == "" && r.Ref.ID == "" {
		return Verdict{Reason: ReasonInvalid, detail: "its ref needs a kind, a scope, and a name or ID"}
	}
	isChild := h.providers[r.Ref.Kind].Child
	var v view
	v.scan(&r, isChild, h.manager.installation)
	return h.judge(&v, !isChild && h.hasEvidence(r.Tags), Policy{})
}

// judge passes over the claims and marks that the policy takes over from.
func (h *Handle) judge(v *view, hasEvidence bool, policy Policy) Verdict {
	us := h.manager.installation
	owns := h.holds(v, claim.Owned)
	rival, hasRival := v.other(func(t claimTag) bool { return h.isRival(t, policy) })
	switch {
	case hasRival && owns:
		return Verdict{Reason: ReasonContested, Holder: rival.export()}
	case hasRival:
		return heldBy(rival)
	case v.own.State == claim.Offered, v.own.State == claim.Owned && !owns:
		return heldBy(v.own)
	case len(v.unreadable) > 0:
		return Verdict{Reason: ReasonUnreadableClaim, detail: v.unreadable[0]}
	}
	for _, mark := range v.marks {
		if !h.isOwnMark(mark) && !slices.Contains(policy.Managers, mark.Manager) {
			return Verdict{Reason: ReasonManagedElsewhere, Mark: mark}
		}
	}

	deletable := !v.protected && !slices.ContainsFunc(v.children, h.childBlocks)
	if owns {
		return Verdict{Owned: true, Deletable: deletable && !v.own.Keep, Reason: ReasonOwned, Holder: v.own.export()}
	}
	if offer, ok := v.other(func(t claimTag) bool { return t.offeredTo(us) }); ok {
		return Verdict{Reason: ReasonOfferNotAccepted, Holder: offer.export()}
	}
	if _, claimed := v.other(func(t claimTag) bool { return t.State != claim.Bid }); claimed || !hasEvidence {
		return Verdict{Reason: ReasonUnmarked}
	}
	// Evidence is not written by the protocol, so a bidder may not have seen it as a claim.
	if bid, ok := h.rivalBid(v, policy); ok {
		return Verdict{Reason: ReasonBidding, Holder: bid.export()}
	}
	return Verdict{Owned: true, Deletable: deletable, Reason: ReasonBackfillPending}
}

func heldBy(holder claimTag) Verdict {
	if holder.State == claim.Offered {
		return Verdict{Reason: ReasonOfferedAway, Holder: holder.export()}
	}
	return Verdict{Reason: ReasonOwnedByOther, Holder: holder.export()}
}

// holds reports whether this very owner has a claim in the given state.
func (h *Handle) holds(v *view, state claim.State) bool {
	return v.own.State == state && v.own.Owner == h.owner
}

// isRival reports whether another installation's claim shuts this one out.
func (h *Handle) isRival(t claimTag, policy Policy) bool {
	return t.State != claim.Bid && !t.offeredTo(h.manager.installation) && !policy.displaces(t)
}

// rivalBid returns a sibling's bid, or else that of the smallest other installation.
func (h *Handle) rivalBid(v *view, policy Policy) (claimTag, bool) {
	if v.own.State == claim.Bid && v.own.Owner != h.owner {
		return v.own, true
	}
	return v.other(func(t claimTag) bool { return t.State == claim.Bid && !policy.displaces(t) })
}

// childBlocks reports whether deleting the parent would take a child with it
// that is not this owner's to delete.
func (h *Handle) childBlocks(t claimTag) bool {
	return t.installation != h.manager.installation || t.Owner != h.owner || t.State == claim.Offered || t.Keep
}

func (h *Handle) hasEvidence(tags Tags) bool {
	for key, value := range h.evidence {
		if !tags.has(key, value) {
			return false
		}
	}
	return len(h.evidence) > 0 && !h.needsClaim
}

func (h *Handle) isOwnMark(mark Mark) bool {
	declared := h.manager.opts.IsOwnMark
	return h.evidence.has(mark.Key, mark.Value) || declared != nil && declared(mark)
}

// CreateTags returns the tags to send with the caller's own create call, with no
// I/O. ref needs its scope, and its parent and name, or a Key for a kind without
// names. Of the options, only [Keep] matters.
//
// Create only what is certainly absent: where create is an upsert, as on Azure,
// these tags would claim a stranger's resource. After creating under a Key, call
// Tag, which binds the claim to the resource's ID.
func (h *Handle) CreateTags(ref Ref, opts ...Option) (Tags, error) {
	applied, optsErr := applyOptions(opts)
	if err := cmp.Or(h.validate(), optsErr, ref.validate()); err != nil {
		return nil, err
	}
	if ref.Scope == "" || ref.Name == "" && ref.Key == "" {
		return nil, invalid("%s needs a scope, and a name or key, for a claim to be bound to it", ref)
	}
	if h.providers[ref.Kind].Child {
		return nil, invalid("%s takes no tags; use adopt.OrCreate", ref)
	}
	return h.createTags(h.scopeKey(ref), applied.Keep), nil
}

func (h *Handle) createTags(ref Ref, keep bool) Tags {
	ref.ID = ""
	value := claim.Value{State: claim.Owned, Keep: keep, Binding: ref.binding(), Owner: h.owner}
	tags := Tags{claim.Key(h.manager.installation): value.String()}
	if ref.Key != "" {
		tags[KeyTag] = ref.Key
	}
	return tags
}

// scopeKey returns ref with its Key as the cloud stores it.
func (h *Handle) scopeKey(ref Ref) Ref {
	if ref.Key != "" {
		ref.Key = claim.ScopeKey(h.manager.installation, h.owner, ref.Kind, ref.Key)
	}
	return ref
}
