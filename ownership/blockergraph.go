package ownership

import (
	"slices"
)

// blockerGraph says which items of a batch block which.
type blockerGraph struct {
	blocked   []*batchItem
	byBinding map[string]*batchItem
}

func newBlockerGraph(items []*batchItem) blockerGraph {
	var g blockerGraph
	for _, item := range items {
		if item.Reason == ReasonBlocked {
			g.blocked = append(g.blocked, item)
		}
	}
	if len(g.blocked) == 0 {
		return g
	}
	g.byBinding = make(map[string]*batchItem, len(items))
	for _, item := range items {
		for _, binding := range bindings(item.Ref) {
			// Of two deletions of one resource, the one that removed it counts.
			if known := g.byBinding[binding]; known == nil || !known.isGone() {
				g.byBinding[binding] = item
			}
		}
	}
	return g
}

func bindings(ref Ref) []string {
	ref.Key = "" // A key means something only to its own owner.
	var all []string
	for _, digest := range ref.digests() {
		binding := digest.Binding()
		all = append(all, string(binding[:]))
	}
	return all
}

// itemOf returns the item that a blocker is, or nil.
func (g blockerGraph) itemOf(blocker Blocker) *batchItem {
	for _, binding := range append(bindings(blocker.Ref), blocker.child) {
		if item := g.byBinding[binding]; item != nil {
			return item
		}
	}
	return nil
}

// mayBeFree reports whether none of the item's blockers is known to remain.
func (g blockerGraph) mayBeFree(item *batchItem) bool {
	return !slices.ContainsFunc(asError(item.Err).Blockers, func(blocker Blocker) bool {
		other := g.itemOf(blocker)
		if other == nil {
			return blocker.Ref.Kind != "" || blocker.child != ""
		}
		return !other.isGone()
	})
}

// blockedOnlyWithin returns the largest set of blocked items whose every blocker
// is gone or in the set. Nothing from outside the batch holds them.
func (g blockerGraph) blockedOnlyWithin() []*batchItem {
	closed := slices.Clone(g.blocked)
	inSet := make(map[*batchItem]bool, len(closed))
	for _, item := range closed {
		inSet[item] = true
	}
	heldFromOutside := func(blocker Blocker) bool {
		other := g.itemOf(blocker)
		// A child that is only released takes its claim off its parent all the same.
		released := other != nil && blocker.child != "" && other.Reason == ReasonKept && other.Claim.State == ""
		return other == nil || !other.isGone() && !released && !inSet[other]
	}
	for size := -1; size != len(closed); {
		size = len(closed)
		closed = slices.DeleteFunc(closed, func(item *batchItem) bool {
			blockers := asError(item.Err).Blockers
			inSet[item] = len(blockers) > 0 && !slices.ContainsFunc(blockers, heldFromOutside)
			return !inSet[item]
		})
	}
	return closed
}

// blockedBy maps each item to the refs of those of its own kind that it blocks.
func (g blockerGraph) blockedBy(items []*batchItem) map[*batchItem][]Ref {
	peers := map[*batchItem][]Ref{}
	for _, item := range items {
		for _, blocker := range asError(item.Err).Blockers {
			if other := g.itemOf(blocker); other.Ref.Kind == item.Ref.Kind {
				peers[other] = append(peers[other], item.Ref)
			}
		}
	}
	return peers
}
