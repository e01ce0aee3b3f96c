package sweep

import (
	"context"
	"errors"
	"fmt"

	"github.com/clouddeed/deed/internal/claim"
	"github.com/clouddeed/deed/ownership"
)

var errOwnerIsLive = errors.New("its owner exists")

func (s *Sweeper) remove(ctx context.Context, orphans []*Orphan) error {
	// A failed look-up of one owner casts doubt on all. It stops the deletes that
	// have not started, through a context of its own, so as to cut off no write.
	trust, distrust := context.WithCancelCause(ctx)
	defer distrust(nil)

	deletions := make([]ownership.Deletion, len(orphans))
	for i, orphan := range orphans {
		// This runs under the resource's lock, so a returning owner either is seen here,
		// or reconciles after the delete and finds its resource gone.
		stillOrphan := func(ctx context.Context, _ ownership.Ref) error {
			live, err := s.isLive(ctx, orphan.Claim.Owner)
			if err != nil {
				distrust(err)
			}
			if live {
				return errOwnerIsLive
			}
			return context.Cause(trust)
		}
		deletions[i] = ownership.Deletion{
			Handle:  s.manager.ForHolder(orphan.Claim),
			Ref:     orphan.Ref,
			Options: []ownership.Option{ownership.BeforeWrite(stillOrphan)},
		}
	}
	outcomes, err := ownership.DeleteAll(ctx, deletions, &ownership.BatchOptions{Concurrency: s.opts.Concurrency, PerSecond: s.opts.PerSecond})
	if outcomes == nil {
		return err
	}

	var failures []error
	for i, orphan := range orphans {
		if errors.Is(outcomes[i].Err, errOwnerIsLive) {
			orphan.Action = ActionSpared
			delete(s.suspects, orphan.key())
			continue
		}
		orphan.Action, orphan.Outcome = ActionTried, outcomes[i]
		known := s.suspects[orphan.key()]
		known.tries++
		s.suspects[orphan.key()] = known
		failures = append(failures, ownership.IgnoreNotOwned(outcomes[i].Err))
	}
	return errors.Join(failures...)
}

func (s *Sweeper) isLive(ctx context.Context, encoded string) (bool, error) {
	kind, namespace, name, exact := claim.DecodeOwner(encoded)
	exists := s.sources[kind].Exists
	if exists == nil || !exact {
		live, err := s.listOwners(ctx, kind)
		if err == nil && len(live) == 0 && !s.opts.AllowNoOwners {
			err = fmt.Errorf("%w: there is no owner of kind %s any more", ErrImplausible, kind)
		}
		return live[encoded], err
	}
	live, err := exists(ctx, ownership.Owner{Kind: kind, Namespace: namespace, Name: name})
	if err != nil {
		return false, fmt.Errorf("looking up the owner %s: %w", encoded, err)
	}
	return live, nil
}
