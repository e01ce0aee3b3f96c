package finalizer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clouddeed/deed/internal/argument"
	"github.com/clouddeed/deed/ownership"
)

// Every attempt patches the object twice, and each patch wakes the reconciler.
// Without a pause, a write that is always rejected would be retried in a hot loop.
const (
	shortestPause = 5 * time.Second
	longestPause  = 10 * time.Minute
)

var _ ownership.Ownership = (*Finalizer)(nil)

// AdoptOrCreate is the Handle's method, with the record and the finalizer saved
// before its first write. Call it through adopt.OrCreate. What is refused gets no
// record, so it cannot hold the finalizer.
//
// A recorded resource that has lost its claim gives ownership.ErrMarkLost. To mark
// it again, use the Handle itself or the command line.
func (f *Finalizer) AdoptOrCreate(ctx context.Context, spec ownership.Spec, policy ownership.Policy, opts ...ownership.Option) (ownership.Result, error) {
	if spec.Err != nil && f.err == nil {
		return f.owner.AdoptOrCreate(ctx, spec, policy, opts...) // Which reports it.
	}
	return f.claim(ctx, spec.Ref, opts, func(opts []ownership.Option) (ownership.Result, error) {
		return f.owner.AdoptOrCreate(ctx, spec, policy, opts...)
	})
}

// Adopt is the Handle's method, recorded as in [Finalizer.AdoptOrCreate]. Give a
// nameless resource's ref a Key beside its ID, and a spec with that Key finds it.
func (f *Finalizer) Adopt(ctx context.Context, ref ownership.Ref, policy ownership.Policy, opts ...ownership.Option) (ownership.Result, error) {
	return f.claim(ctx, ref, opts, func(opts []ownership.Option) (ownership.Result, error) {
		return f.owner.Adopt(ctx, ref, policy, opts...)
	})
}

// Tag is the Handle's method, recorded as in [Finalizer.AdoptOrCreate].
func (f *Finalizer) Tag(ctx context.Context, ref ownership.Ref, opts ...ownership.Option) (ownership.Result, error) {
	return f.claim(ctx, ref, opts, func(opts []ownership.Option) (ownership.Result, error) {
		return f.owner.Tag(ctx, ref, opts...)
	})
}

// attempt is one try at claiming a resource, and its record.
type attempt struct {
	*Finalizer
	opts     ownership.CallOptions
	previous record // As the attempt found it.
	current  record // As last saved.
	paused   error
}

func (f *Finalizer) claim(ctx context.Context, ref ownership.Ref, opts []ownership.Option, call func([]ownership.Option) (ownership.Result, error)) (ownership.Result, error) {
	resolved, previous, err := f.find(ctx, ref)
	if err != nil {
		return failed(ref, err)
	}
	// Overwriting this record would leak the resource that it names.
	if resolved.Name == "" && differ(resolved.ID, previous.Ref.ID) && previous.State != rejected && previous.Owner == f.owner.Owner() {
		return failed(ref, argument.Invalid("the key %q is recorded for %s; delete or release that first", ref.Key, previous.Ref))
	}
	a := &attempt{Finalizer: f, opts: readOptions(opts), previous: previous, current: previous}
	var recorded []ownership.Option
	// A key does not lead to what was adopted, or made by another installation, so the
	// recorded ID must, also while the adoption is still under way.
	needsID := resolved.Name == "" && resolved.ID == "" && previous.Ref.ID != "" && previous.Owner == f.owner.Owner()
	if needsID || previous.State == owned && f.wrote(previous) {
		recorded = append(recorded, ownership.Recorded(previous.Ref))
	}
	result, err := call(slices.Concat(recorded, opts, []ownership.Option{ownership.BeforeWrite(a.intend)}))
	switch {
	case a.paused != nil:
		return failed(result.Ref, a.paused)
	case a.opts.DryRun:
		return result, err
	}
	if saveErr := a.conclude(ctx, result, err); saveErr != nil {
		// A refusal is left out, or IgnoreNotOwned would be needed to see the failure.
		err = errors.Join(ownership.IgnoreNotOwned(err), saveErr)
		status := StatusOf(result, err)
		result.Reason, result.Message = ownership.Reason(status.Reason), status.Message
	}
	return result, err
}

func (f *Finalizer) find(ctx context.Context, ref ownership.Ref) (resolved ownership.Ref, r record, err error) {
	if f.err != nil {
		return ref, r, f.err
	}
	if resolved, err = f.owner.Resolve(ctx, ref); err != nil {
		return ref, r, err
	}
	r, err = f.lookup(resolved)
	return resolved, r, err
}

func failed(ref ownership.Ref, err error) (ownership.Result, error) {
	status := StatusOf(ownership.Result{}, err)
	return ownership.Result{Ref: ref, Reason: ownership.Reason(status.Reason), Message: status.Message}, err
}

// intend runs before the first write, so that a crash after it leaves a record.
func (a *attempt) intend(ctx context.Context, ref ownership.Ref) error {
	if a.previous.State == rejected {
		last := a.previous.Rejection
		if wait := time.Unix(last.RetryAt, 0).Sub(a.owner.Manager().Now()); wait > 0 && wait <= longestPause {
			a.paused = &ownership.Error{Ref: ref, Reason: last.Reason, Message: last.Message, RetryAfter: wait}
			return a.paused
		}
	}
	if hook := a.opts.BeforeWrite; hook != nil {
		if err := hook(ctx, ref); err != nil {
			return err
		}
	}
	next := a.previous
	if !a.wrote(next) || next.State != owned || next.Ref.UID != ref.UID || next.Ref.ID != ref.ID {
		next = a.newRecord(intended, ref)
	}
	next.Keep = next.Keep || a.opts.Keep
	if *next.encode() == a.annotations[next.key] && a.holds() {
		// There is nothing to save, but a stale copy of an object that has since been
		// finalized must not create or adopt anything, nor undo a Keep.
		return a.confirm(ctx)
	}
	return a.put(ctx, next)
}

// conclude brings the record in line with how the attempt ended.
func (a *attempt) conclude(ctx context.Context, result ownership.Result, err error) error {
	isOurs := result.Claim.State != "" || a.owner.Judge(result.Resource).Owned
	switch {
	case err == nil:
		next := a.newRecord(owned, result.Ref)
		next.Keep = result.Claim.OnDelete == ownership.OnDeleteKeep
		if result.Reason == ownership.ReasonBackfillPending { // There is no claim to say so.
			next.Keep = a.opts.Keep || a.previous.Keep && !a.opts.StopKeeping
		}
		return a.put(ctx, next)
	case a.current.key == "" || a.current.State == owned:
		return nil
	case errors.Is(err, ownership.ErrNotOwned) && !isOurs:
		return a.save(ctx, map[string]*string{a.current.key: nil}, a.holds())
	case a.current.State == intended && a.previous.State != intended && !result.Changed && !isOurs:
		// Only when no earlier attempt is in doubt: one that timed out may yet show.
		status := StatusOf(result, err)
		wait, _ := ownership.RequeueAfter(err)
		next := a.current
		next.State = rejected
		next.Rejection = rejection{
			Reason:  result.Reason,
			Message: status.Message,
			RetryAt: a.owner.Manager().Now().Add(min(max(wait, shortestPause), longestPause)).Unix(),
		}
		return a.put(ctx, next)
	default:
		return nil
	}
}

func (a *attempt) newRecord(s state, ref ownership.Ref) record {
	// A nameless resource may be recorded under a key that this call was not given.
	if a.previous.Ref.ID == ref.ID {
		ref.Key = cmp.Or(ref.Key, a.previous.Ref.Key)
	}
	if s == intended {
		// The write may land on a successor of the resource that was read.
		ref.UID = ""
	}
	return record{
		key: a.keyOf(ref), State: s, Ref: ref,
		Installation: a.owner.Manager().Installation(), Owner: a.owner.Owner(),
	}
}

func (a *attempt) put(ctx context.Context, next record) error {
	changes := map[string]*string{}
	if a.current.key != "" {
		changes[a.current.key] = nil
	}
	changes[next.key] = next.encode()
	if err := a.save(ctx, changes, true); err != nil {
		return err
	}
	a.current = next
	return nil
}
