package ownership

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clouddeed/deed/internal/claim"
)

// read locks the resource and reads it. It fails with ErrPending rather than
// show what cannot be trusted. If there is no error, o.found says whether there
// is a resource, and o.view describes it.
func (o *operation) read(ctx context.Context) error {
	if o.opts.DryRun && o.changed {
		return nil // The cloud has not seen the writes that o.resource pretends.
	}
	if o.manager.opts.HoldAtStart {
		if left := o.manager.memory.startHoldLeft(); left > 0 {
			return o.wait(ReasonStartHold, "waits for writes from before this process started to settle", left)
		}
	}
	for {
		if err := o.lock(ctx, o.ref.digest()); err != nil {
			return err
		}
		// Recalled before the read, since a slow read can outlast the memory.
		expected, left := o.manager.memory.recall(o.digests())
		if left > 0 && expected.outcome == outcomeUnknown {
			return o.unsettled(expected, left)
		}
		moment := o.manager.locks.moment()
		if err := o.get(ctx); err != nil {
			return err
		}
		// A ref by ID or key does not show which lock a ref by name would take.
		// Take that one now, and read again if its holder may have written.
		if digest := o.resource.Ref.digest(); o.found && !slices.Contains(o.locked, digest) {
			if err := o.lock(ctx, digest); err != nil {
				return err
			}
			if o.manager.locks.writtenSince(digest, moment) {
				continue
			}
			if byName, remaining := o.manager.memory.recall([]claim.Digest{digest}); remaining > 0 {
				expected, left = byName, remaining
			}
		}
		if left > 0 && o.contradicts(expected) {
			return o.unsettled(expected, left)
		}
		return nil
	}
}

// readExisting is read for operations that have nothing to do without the resource.
func (o *operation) readExisting(ctx context.Context) error {
	if err := o.read(ctx); err != nil {
		return err
	}
	return o.absence()
}

// absence returns an ErrNotFound, unless the last read found what was asked for.
func (o *operation) absence() error {
	switch {
	case !o.found || o.resource.Missing:
		return o.fail(ReasonNotFound, "does not exist")
	case o.replaced():
		return o.fail(ReasonReplaced, "is gone, and another resource has its name")
	default:
		return nil
	}
}

func (o *operation) replaced() bool {
	return o.asked.UID != "" && !o.resource.Missing && o.asked.UID != o.resource.Ref.UID
}

func (o *operation) lock(ctx context.Context, digest claim.Digest) error {
	if slices.Contains(o.locked, digest) {
		return nil
	}
	if err := o.manager.locks.acquire(ctx, digest); err != nil {
		return causedError(o.asked, "waiting for", err)
	}
	o.locked = append(o.locked, digest)
	return nil
}

func (o *operation) get(ctx context.Context) error {
	r, err := o.provider.Get(ctx, o.ref)
	switch {
	case err != nil && classify(err) == ReasonNotFound:
		o.found, o.resource, o.view = false, Resource{}, view{}
		return nil
	case err != nil:
		return causedError(o.asked, "reading", opaqueError{err})
	case o.ref.Name != "" && o.ref.digest() != r.Ref.digest():
		return invalid("the ref names %s, but leads to %s", o.asked, r.Ref)
	}
	o.show(r)
	return nil
}

// show makes r the operation's picture of the resource.
func (o *operation) show(r Resource) {
	r.Ref.Key = ""
	o.found, o.resource = true, r
	o.view.scan(&o.resource, o.isChild, o.manager.installation)
}

// digests has every address under which a later read may come to the resource.
func (o *operation) digests() []claim.Digest {
	all := o.ref.digests()
	if o.found {
		current := o.resource.Ref
		if current.Name == "" {
			current.Key = o.resource.Tags[KeyTag]
		}
		all = append(current.digests(), all...)
	}
	return all
}

func (o *operation) contradicts(expected expectation) bool {
	if !o.found {
		return expected.contradictedBy(nil, "")
	}
	// The heir of an offer removes the offerer's key, so its absence is no sign of lag.
	if offer, _ := claim.Parse(expected.value); offer.State == claim.Offered && o.view.own.State == "" {
		if _, taken := o.view.other(func(t claimTag) bool { return t.State != claim.Bid }); taken {
			return false
		}
	}
	return expected.contradictedBy(&o.resource, o.resource.Tags[o.ownKey()])
}

func (o *operation) unsettled(expected expectation, left time.Duration) error {
	switch expected.outcome {
	case outcomeUnknown:
		return o.wait(ReasonSettling, "waits for a write of unknown outcome to settle", left)
	case outcomeDeleted, outcomeChildAbsent:
		return o.wait(ReasonDeleting, "is being deleted", min(left, pendingWait))
	default:
		return o.wait(ReasonSettling, "does not show a recent write yet", min(left, pendingWait))
	}
}

// confirmKey guards a claim that is still bound to its creation key. Such a claim
// would also hold on a copy of the resource, so the key must lead here alone.
func (o *operation) confirmKey(ctx context.Context) error {
	if o.view.own.State == "" || o.view.own.Binding == string(o.view.binding[:]) || o.ref.ID == "" {
		return nil
	}
	current := o.resource.Ref
	r, err := o.provider.Get(ctx, Ref{Kind: current.Kind, Scope: current.Scope, Key: o.resource.Tags[KeyTag]})
	switch {
	case errors.Is(err, ErrNotFound), err == nil && r.Ref.ID != current.ID:
		return o.fail(ReasonSettling, "is not found by its key yet")
	case err != nil:
		return causedError(current, "confirming the key of", opaqueError{err})
	default:
		return nil
	}
}
