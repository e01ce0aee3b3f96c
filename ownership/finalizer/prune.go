package finalizer

import (
	"context"
	"errors"
	"slices"

	"github.com/clouddeed/deed/ownership"
)

// Prune deletes the recorded resources that are not wanted any more, as after a
// spec was renamed. Call it with the refs of all that the spec asks for, once
// those are in place. With nothing to prune it makes no call.
func (f *Finalizer) Prune(ctx context.Context, wanted []ownership.Ref, opts ...ownership.Option) ([]ownership.Outcome, error) {
	if f.err != nil {
		return nil, f.err
	}
	records, damage := f.load()
	records, err := f.unwanted(ctx, records, wanted)
	if err != nil {
		return nil, err // What is wanted is not fully known, so nothing is certainly unwanted.
	}
	outcomes, done, err := f.remove(ctx, records, opts)
	return outcomes, errors.Join(damage, err, f.save(ctx, done, f.holds()))
}

// Withdraw takes Prune's place when claiming has failed. It deletes nothing, but
// takes back the bids of interrupted adoptions that are not wanted any more, which
// would keep every other adopter waiting. With no such record it makes no call.
func (f *Finalizer) Withdraw(ctx context.Context, wanted []ownership.Ref, opts ...ownership.Option) error {
	if f.err != nil {
		return f.err
	}
	records, _ := f.load() // The claim that failed, or the next Prune, reports damage.
	if !slices.ContainsFunc(records, func(r record) bool { return r.State == intended }) {
		return nil
	}
	records, err := f.unwanted(ctx, records, wanted)
	for _, r := range records {
		if r.State != intended {
			continue
		}
		result, failure := f.owner.Check(ctx, r.Ref)
		if result.Claim.State == ownership.StateBid && !errors.Is(failure, ownership.ErrPending) {
			_, failure = f.owner.Release(ctx, r.Ref, opts...)
		}
		if !errors.Is(failure, ownership.ErrNotFound) {
			err = errors.Join(err, ownership.IgnoreNotOwned(failure))
		}
	}
	return err
}

// unwanted returns the records that lead to none of the wanted resources.
func (f *Finalizer) unwanted(ctx context.Context, records []record, wanted []ownership.Ref) ([]record, error) {
	// Two records can lead to one nameless resource, by two keys or by key and by ID.
	// So a wanted resource is also known by all that its own record says.
	var known []ownership.Ref
	for _, ref := range wanted {
		resolved, err := f.owner.Resolve(ctx, ref)
		if err != nil {
			return nil, err
		}
		known = append(known, resolved)
		for _, r := range records {
			if r.Ref.Same(resolved) {
				known = append(known, r.Ref)
			}
		}
	}
	var rest []record
	for _, r := range records {
		ref := r.Ref
		mayHaveAnID := func(k ownership.Ref) bool { return k.Kind == ref.Kind && k.ID != "" }
		if r.State == intended && ref.ID == "" && !slices.ContainsFunc(known, ref.Same) && slices.ContainsFunc(known, mayHaveAnID) {
			// The reply with its ID was lost, so only a read shows which resource it is.
			result, err := f.owner.Check(ctx, ref)
			if ownership.IgnoreNotOwned(err) != nil && !errors.Is(err, ownership.ErrNotFound) {
				return nil, err
			}
			ref = result.Ref
		}
		if !slices.ContainsFunc(known, ref.Same) {
			rest = append(rest, r)
		}
	}
	return rest, nil
}
