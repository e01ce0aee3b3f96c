package finalizer

import (
	"context"
	"errors"
	"slices"

	"github.com/clouddeed/deed/ownership"
)

// Finalize deletes every recorded resource, in dependency order, and removes the
// finalizer once nothing of the owner's remains. Call it when the object is being
// deleted or needs its resources no more, until it returns nil. The object may
// then be gone, so write no status.
//
// What is not the owner's is left alone and holds nothing up: it is only in the
// outcomes, which are worth an Event. Pass ownership.Keep to delete nothing. An
// object without the finalizer is left as it is.
func (f *Finalizer) Finalize(ctx context.Context, opts ...ownership.Option) ([]ownership.Outcome, error) {
	if f.err != nil || !f.holds() {
		return nil, f.err
	}
	records, damage := f.load()
	outcomes, done, err := f.remove(ctx, records, opts)
	if err = errors.Join(damage, err); readOptions(opts).DryRun {
		return outcomes, err
	}
	return outcomes, errors.Join(err, f.save(ctx, done, err != nil))
}

// remove deletes the records' resources, and returns the annotations to drop.
func (f *Finalizer) remove(ctx context.Context, records []record, opts []ownership.Option) (outcomes []ownership.Outcome, done map[string]*string, err error) {
	done = map[string]*string{}
	var deletions []ownership.Deletion
	var tried []record
	for _, r := range records {
		if r.State == rejected {
			done[r.key] = nil
			continue
		}
		tried = append(tried, r)
		deletions = append(deletions, ownership.Deletion{Handle: f.owner, Ref: r.Ref, Options: f.optionsFor(r, opts)})
	}
	dryRun := readOptions(opts).DryRun
	if len(deletions) > 0 && !dryRun {
		if err := f.confirm(ctx); err != nil {
			return nil, nil, err
		}
	}
	if outcomes, err = ownership.DeleteAll(ctx, deletions, nil); outcomes == nil {
		return nil, nil, err
	}
	var failures []error
	for i, outcome := range outcomes {
		// A copy of the object may have come from an installation in another account.
		unreachable := !f.wrote(tried[i]) && outcome.Reason == ownership.ReasonWrongScope
		if failure := ownership.IgnoreNotOwned(outcome.Err); failure == nil || unreachable {
			done[tried[i].key] = nil
		} else {
			failures = append(failures, failure)
		}
	}
	if dryRun {
		clear(done)
	}
	return outcomes, done, errors.Join(failures...)
}

// optionsFor adds what a record says, which can only prevent a delete.
func (f *Finalizer) optionsFor(r record, opts []ownership.Option) []ownership.Option {
	opts = slices.Clip(opts)
	if r.Keep {
		opts = append(opts, ownership.Keep())
	}
	if r.State == owned && f.wrote(r) {
		opts = append(opts, ownership.Recorded(r.Ref))
	}
	return opts
}

// SafeDelete is the Handle's method for one resource, and drops its record once
// that is gone, kept or refused.
func (f *Finalizer) SafeDelete(ctx context.Context, ref ownership.Ref, opts ...ownership.Option) (ownership.Result, error) {
	return f.giveUp(ctx, ref, opts, f.owner.SafeDelete)
}

// Release is the Handle's method, and drops the resource's record.
func (f *Finalizer) Release(ctx context.Context, ref ownership.Ref, opts ...ownership.Option) (ownership.Result, error) {
	return f.giveUp(ctx, ref, opts, f.owner.Release)
}

func (f *Finalizer) giveUp(ctx context.Context, ref ownership.Ref, opts []ownership.Option, call func(context.Context, ownership.Ref, ...ownership.Option) (ownership.Result, error)) (ownership.Result, error) {
	resolved, r, err := f.find(ctx, ref)
	if err != nil {
		return failed(ref, err)
	}
	// The caller may mean another incarnation than the recorded one.
	if differ(resolved.UID, r.Ref.UID) || resolved.Name == "" && differ(resolved.ID, r.Ref.ID) {
		r = record{}
	}
	if r.State == owned {
		ref = r.Ref
	}
	if readOptions(opts).DryRun {
		return call(ctx, ref, f.optionsFor(r, opts)...)
	}
	if err := f.confirm(ctx); err != nil {
		return failed(ref, err)
	}
	result, err := call(ctx, ref, f.optionsFor(r, opts)...)
	if r.key != "" && ownership.IgnoreNotOwned(err) == nil {
		if err := f.save(ctx, map[string]*string{r.key: nil}, f.holds()); err != nil {
			return failed(result.Ref, err)
		}
	}
	return result, err
}

// differ reports whether two values are both known, and not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// Abandon removes the finalizer with no cloud call, for when credentials are gone
// or the controller is being uninstalled. It returns what it left behind, which
// keeps its claims, so that a sweep or `deed teardown` can still remove it.
// Damaged records do not stop it, and are returned too. Only ownership.DryRun matters.
func (f *Finalizer) Abandon(ctx context.Context, opts ...ownership.Option) ([]Record, error) {
	if f.err != nil {
		return nil, f.err
	}
	left, _ := f.Records()
	for _, key := range f.keys() {
		if _, err := decode(key, f.annotations[key]); err != nil {
			left = append(left, Record{Damaged: f.annotations[key]})
		}
	}
	if readOptions(opts).DryRun {
		return left, nil
	}
	return left, f.save(ctx, nil, false)
}

// Check reads every confirmed resource and writes nothing, for a periodic resync.
// Its error joins those of the resources that are gone, replaced, contested, have
// lost their claim, or could not be read.
func (f *Finalizer) Check(ctx context.Context, opts ...ownership.Option) ([]ownership.Outcome, error) {
	if f.err != nil {
		return nil, f.err
	}
	records, damage := f.load()
	failures := []error{damage}
	var outcomes []ownership.Outcome
	for _, r := range records {
		if r.State == owned {
			result, err := f.owner.Check(ctx, r.Ref, f.optionsFor(r, opts)...)
			outcomes, failures = append(outcomes, ownership.Outcome{Result: result, Err: err}), append(failures, err)
		}
	}
	return outcomes, errors.Join(failures...)
}
