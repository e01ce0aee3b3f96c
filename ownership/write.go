package ownership

import (
	"context"
	"errors"

	"github.com/clouddeed/deed/internal/claim"
)

func (o *operation) ownKey() string {
	if o.isChild {
		return claim.ChildKeyPrefix(o.manager.installation) + string(o.view.binding[:])
	}
	return claim.Key(o.manager.installation)
}

// write is the one way to change the cloud. It remembers what reads should show
// afterwards, or that nobody can tell.
func (o *operation) write(ctx context.Context, doing string, expected expectation, call func() error) error {
	if o.opts.DryRun {
		o.changed = true
		return nil
	}
	if err := o.beforeWrite(ctx); err != nil {
		return err
	}
	wasChanged := o.changed
	o.changed = true
	// Until the call returns its outcome is unknown, and it stays so after a panic.
	returned := false
	defer func() {
		if !returned {
			o.manager.memory.remember(o.digests(), expectation{outcome: outcomeUnknown})
		}
	}()
	err := call()
	returned = true

	switch {
	case errors.Is(err, ErrAlreadyExists):
		o.changed = wasChanged
		o.rememberExists()
	case err == nil, classify(err) == ReasonInProgress && !hadNoEffect(err):
		o.manager.memory.remember(o.digests(), expected)
	case hadNoEffect(err):
		o.changed = wasChanged
	default:
		o.manager.memory.remember(o.digests(), expectation{outcome: outcomeUnknown})
	}
	if err != nil {
		return causedError(o.currentRef(), doing, err)
	}
	return nil
}

// rememberExists notes that a create found the name taken. That does not date a
// read as an earlier write did: what we just deleted exists in a stale read too,
// with our claim on it, and would license the delete of its successor.
func (o *operation) rememberExists() {
	expected := expectation{outcome: outcomeExists}
	if earlier, left := o.manager.memory.recall(o.digests()); left > 0 && earlier.outcome != outcomeExists {
		expected.outcome = outcomeUnknown
	}
	o.manager.memory.remember(o.digests(), expected)
}

func (o *operation) beforeWrite(ctx context.Context) error {
	if !o.changed && o.manager.memory.full() {
		return o.fail(ReasonSettling, "waits for a great many recent writes to settle")
	}
	if hook := o.opts.BeforeWrite; hook != nil {
		o.opts.BeforeWrite = nil
		if err := hook(ctx, o.currentRef()); err != nil {
			return causedError(o.currentRef(), "before writing to", opaqueError{err})
		}
	}
	// A call that is never sent has a known outcome, and costs no settle time.
	if err := ctx.Err(); err != nil {
		return causedError(o.currentRef(), "before writing to", err)
	}
	return nil
}

// expectTag is what reads should show once this installation's tag has the value.
func (o *operation) expectTag(value string) expectation {
	if o.resource.Missing {
		return expectation{outcome: outcomeParentTagged, value: value}
	}
	return expectation{outcome: outcomeTagged, value: value, uid: o.resource.Ref.UID}
}

// setClaim writes this owner's claim, bound to the resource as it was last read.
func (o *operation) setClaim(ctx context.Context, value claim.Value) error {
	value.Owner, value.Binding = o.owner, string(o.view.binding[:])
	key, text := o.ownKey(), value.String()
	if o.resource.Tags.has(key, text) {
		return nil
	}
	expected := o.expectTag(text)
	if value.State == claim.Bid {
		expected.uid = "" // The nonce dates a read, whichever resource the bid landed on.
	}
	err := o.write(ctx, "tagging", expected, func() error { return o.provider.SetTag(ctx, o.resource, key, text) })
	return o.applyTag(err, func(tags Tags) { tags[key] = text })
}

func (o *operation) removeTag(ctx context.Context, key string) error {
	expected := o.expectTag("")
	if key != o.ownKey() {
		// Our own tag is as it was, so only the other's absence dates a read.
		expected.value, expected.removed = o.resource.Tags[o.ownKey()], key+"="+o.resource.Tags[key]
	}
	err := o.write(ctx, "untagging", expected, func() error { return o.provider.RemoveTag(ctx, o.resource, key) })
	return o.applyTag(err, func(tags Tags) { delete(tags, key) })
}

// applyTag keeps the operation's picture current after a tag write that ended in err.
func (o *operation) applyTag(err error, change func(Tags)) error {
	if errors.Is(err, ErrNotFound) {
		// Only a read may say that it is gone: a write can also miss a new resource.
		return o.fail(ReasonSettling, "was read, but not found when tagging it")
	}
	if err == nil {
		r := o.resource
		r.Tags = r.Tags.clone()
		change(r.Tags)
		o.show(r)
	}
	return err
}

// withdraw removes this owner's bid, if it has one, and then returns outcome. A
// bid left behind would keep every other adopter waiting.
func (o *operation) withdraw(ctx context.Context, outcome error) error {
	if o.holds(&o.view, claim.Bid) {
		if err := o.removeTag(ctx, o.ownKey()); err != nil {
			return err
		}
	}
	return outcome
}

// tidy is what an owner does before anything else. It removes the keys of those
// it took the resource from, so that no old offer can be accepted a second time.
// If it has lost a contest, it removes its own.
func (o *operation) tidy(ctx context.Context, policy Policy) error {
	if !o.holds(&o.view, claim.Owned) {
		return nil
	}
	for _, tag := range o.view.others {
		if tag.offeredTo(o.manager.installation) || policy.displaces(tag) {
			if err := o.removeTag(ctx, tag.key); err != nil {
				return err
			}
		}
	}
	if _, lost := o.view.other(func(t claimTag) bool { return o.isRival(t, policy) && t.beats(o.view.own) }); lost {
		return o.removeTag(ctx, o.ownKey())
	}
	return nil
}
