package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clouddeed/deed/internal/claim"
	"github.com/clouddeed/deed/ownership"
)

// fewOrphans are plausible whatever their share, or a small installation could
// never be swept.
const fewOrphans = 3

// suspectKey has the UID and the claim, so that a new resource or a new owner
// starts a new grace period.
type suspectKey struct {
	ref   ownership.Ref
	claim ownership.Claim
}

type suspicion struct {
	since time.Time
	tries int
}

// Pass sweeps once. Its error is a failed listing or [ErrImplausible], after
// which nothing was deleted, or else it joins those of the deletes that did not finish.
func (s *Sweeper) Pass(ctx context.Context) (Report, error) {
	s.passMu.Lock()
	defer s.passMu.Unlock()

	// The cloud is listed first. An owner exists before its resources do, so one that
	// is missing from the later list is gone, and not merely new.
	report, byOwnerKind, err := s.listCloud(ctx)
	if err != nil {
		return report, err
	}
	var implausible []error
	for _, kind := range slices.Sorted(maps.Keys(byOwnerKind)) {
		live, err := s.listOwners(ctx, kind)
		if err != nil {
			report.Orphans = nil
			return report, err
		}
		before := len(report.Orphans)
		for _, holding := range byOwnerKind[kind] {
			if !live[holding.Claim.Owner] {
				report.Orphans = append(report.Orphans, Orphan{Holding: *holding, Action: ActionReported})
			}
		}
		implausible = append(implausible, s.breaker(kind, len(live), len(report.Orphans)-before, len(byOwnerKind[kind])))
	}

	s.suspect(report.Orphans)
	if err := errors.Join(implausible...); err != nil {
		s.suspects = nil // A view that cannot be trusted starts no grace period.
		return report, err
	}
	if !s.opts.Delete {
		return report, nil
	}
	return report, s.remove(ctx, s.choose(report.Orphans))
}

func (s *Sweeper) listCloud(ctx context.Context) (report Report, byOwnerKind map[string][]*ownership.Holding, err error) {
	byOwnerKind = map[string][]*ownership.Holding{}
	for holding, err := range s.manager.List(ctx, s.opts.Kinds...) {
		if err != nil {
			return report, nil, err
		}
		report.Claimed++
		c := holding.Claim
		retained := c.State == ownership.StateOwned && c.Origin == ownership.OriginCreated && c.OnDelete == ownership.OnDeleteKeep
		kind := claim.OwnerKind(c.Owner)
		if _, judged := s.sources[kind]; !judged || retained || c.State == ownership.StateOffered {
			report.Skipped++
			continue
		}
		byOwnerKind[kind] = append(byOwnerKind[kind], &holding)
	}
	return report, byOwnerKind, nil
}

// listOwners returns the live owners of a kind, encoded as in claims.
func (s *Sweeper) listOwners(ctx context.Context, kind string) (map[string]bool, error) {
	owners, err := s.sources[kind].List(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the owners of kind %s: %w", kind, err)
	}
	live := make(map[string]bool, len(owners))
	for _, owner := range owners {
		// Typed lists often lose their items' kind, which would make every owner look dead.
		if owner.Kind != kind || owner.Name == "" {
			return nil, fmt.Errorf("%w: the source of %s listed the owner %q", ownership.ErrInvalid, kind, owner)
		}
		live[owner.String()] = true
	}
	return live, nil
}

func (s *Sweeper) breaker(kind string, owners, orphans, resources int) error {
	switch {
	case owners == 0 && !s.opts.AllowNoOwners:
		return fmt.Errorf("%w: %d resources have owners of kind %s, and there is none", ErrImplausible, resources, kind)
	case orphans > fewOrphans && float64(orphans) > s.opts.MaxOrphanShare*float64(resources):
		return fmt.Errorf("%w: %d of the %d resources with owners of kind %s are orphans", ErrImplausible, orphans, resources, kind)
	default:
		return nil
	}
}

// suspect dates the orphans, and forgets whatever is an orphan no longer.
func (s *Sweeper) suspect(orphans []Orphan) {
	now := s.manager.Now()
	suspects := make(map[suspectKey]suspicion, len(orphans))
	for i := range orphans {
		known, ok := s.suspects[orphans[i].key()]
		if !ok {
			known.since = now
		}
		suspects[orphans[i].key()], orphans[i].Since = known, known.since
	}
	s.suspects = suspects
}

func (o *Orphan) key() suspectKey { return suspectKey{o.Ref, o.Claim} }

// choose returns the orphans to delete in this pass.
func (s *Sweeper) choose(orphans []Orphan) []*Orphan {
	now := s.manager.Now()
	var due []*Orphan
	for i := range orphans {
		orphans[i].Action = ActionInGrace
		if now.Sub(orphans[i].Since) >= s.opts.Grace {
			orphans[i].Action = ActionOverCap
			due = append(due, &orphans[i])
		}
	}
	// The least tried go first, or orphans that stay blocked would use up the cap for
	// ever. One owner's go together, since they tend to depend on each other.
	slices.SortStableFunc(due, func(a, b *Orphan) int {
		return cmp.Or(cmp.Compare(s.suspects[a.key()].tries, s.suspects[b.key()].tries), cmp.Compare(a.Claim.Owner, b.Claim.Owner))
	})
	return due[:min(len(due), s.opts.MaxDeletes)]
}
