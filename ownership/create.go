package ownership

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/clouddeed/deed/internal/claim"
)

// AdoptOrCreate makes the spec's resource the owner's: it creates it, with its
// claim, if it is certainly absent, and otherwise acts as [Handle.Adopt]. It
// never changes a resource that exists to match the spec. adopt.OrCreate calls it.
//
// If you store the Result's Ref yourself, store the spec's in its place before the
// next create, with [BeforeWrite]. Otherwise a create whose reply is lost leaves you
// with an old UID, under which the new resource counts as gone. Package finalizer does this.
func (h *Handle) AdoptOrCreate(ctx context.Context, spec Spec, policy Policy, opts ...Option) (Result, error) {
	if spec.Err != nil {
		e := invalid("the spec is invalid: %s", printable(spec.Err.Error()))
		e.Err = opaqueError{spec.Err}
		return (&operation{asked: spec.Ref}).result(e)
	}
	return h.run(ctx, OpAdoptOrCreate, spec.Ref, opts, func(o *operation) error {
		if err := cmp.Or(policy.validate(h.manager.installation), o.validateSpec(spec)); err != nil {
			return err
		}
		if err := o.find(ctx); err != nil {
			return err
		}
		var err error
		switch {
		case o.isChild && !o.found:
			return o.fail(ReasonNotFound, "cannot be created, since its parent does not exist")
		case o.resource.Missing:
			err = o.createChild(ctx, spec, policy)
		case !o.found:
			err = o.create(ctx, spec)
		default:
			return o.acquire(ctx, policy, OriginAdopted)
		}
		if !errors.Is(err, ErrAlreadyExists) {
			return err
		}
		if err := o.read(ctx); err != nil || o.absence() != nil {
			// What exists may be ours, from an attempt that the SDK made before this one.
			o.changed = true
			return cmp.Or[error](err, o.fail(ReasonSettling, "exists, but cannot be read yet"))
		}
		return o.acquire(ctx, policy, OriginAdopted)
	})
}

func (o *operation) validateSpec(spec Spec) error {
	if o.asked.Name == "" && o.asked.Key == "" || o.asked.UID != "" {
		return invalid("the spec of %s needs a name or a key, and no UID", o.asked)
	}
	if o.isChild && len(spec.Tags) > 0 {
		return invalid("%s takes no tags", o.asked)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Tags)) {
		if Reserved(key) {
			return invalid("the spec of %s has the tag %q, but keys that start with %q are reserved", o.asked, key, claim.Prefix)
		}
	}
	var future view
	future.scan(&Resource{Tags: spec.Tags, Marks: spec.Marks}, o.isChild, o.manager.installation)
	for _, mark := range future.marks {
		if !o.isOwnMark(mark) {
			return invalid("the spec of %s has a mark of %s, which would stop its delete; drop it, or declare it with Options.IsOwnMark", o.asked, mark)
		}
	}
	return nil
}

// find reads the spec's resource. It looks for a nameless one under its recorded
// ID first, since a tool that strips its tags takes its key too.
func (o *operation) find(ctx context.Context) error {
	recorded := o.opts.Recorded
	if o.asked.Key == "" || recorded.ID == "" || !recorded.Same(o.asked) {
		return o.read(ctx)
	}
	_, resolved, err := o.providers.resolve(ctx, recorded)
	if err != nil {
		return err
	}
	if err := o.lock(ctx, o.ref.digest()); err != nil {
		return err
	}
	byKey := o.ref
	o.ref.ID = resolved.ID
	if err := o.read(ctx); err != nil || o.found {
		return err
	}
	o.ref = byKey
	return o.read(ctx)
}

// create returns ErrAlreadyExists if the resource appeared since it was read.
func (o *operation) create(ctx context.Context, spec Spec) error {
	tags := o.createTags(o.ref, o.opts.Keep)
	maps.Copy(tags, spec.Tags)
	key := o.ownKey()
	spec.Ref = o.ref

	made := Resource{Ref: o.ref, Tags: tags}
	err := o.write(ctx, "creating", expectation{outcome: outcomeTagged, value: tags[key]}, func() (err error) {
		made, err = o.provider.Create(ctx, spec, tags)
		return err
	})
	switch {
	case err != nil:
		return err
	case o.opts.DryRun:
		o.show(made)
		return o.did(ReasonCreated, "created for "+o.view.own.export().String())
	case made.Upserted:
		return o.disown(ctx, made, tags[key])
	case made.Tags == nil:
		if err := o.readCreated(ctx, made, tags[key]); err != nil {
			return err
		}
	default:
		o.show(made)
	}
	if !o.resource.Tags.has(key, tags[key]) {
		// An upsert found a stranger's resource, and left its tags alone.
		o.rememberExists()
		return ErrAlreadyExists
	}
	// Reads by ID can lag too, and only now is the ID known.
	o.manager.memory.remember(o.digests(), o.expectTag(tags[key]))
	if err := o.lock(ctx, o.resource.Ref.digest()); err != nil {
		return err
	}
	// This rebinds a nameless resource to its ID, and is no write for any other.
	if err := o.setClaim(ctx, o.view.own.Value); err != nil {
		return err
	}
	return o.did(ReasonCreated, "created for "+o.view.own.export().String())
}

// readCreated reads a new resource whose tags the cloud's reply did not show.
func (o *operation) readCreated(ctx context.Context, made Resource, value string) error {
	if made.Ref.ID != "" {
		o.ref.ID = made.Ref.ID
		o.manager.memory.remember(o.digests(), expectation{outcome: outcomeTagged, value: value})
	}
	if err := o.read(ctx); err != nil {
		return err
	}
	if !o.found {
		return o.fail(ReasonSettling, "was created, but cannot be read yet")
	}
	return nil
}

// disown takes back a claim that an upsert put on a resource that we did not
// create. Left there, it would license a wrongful delete.
func (o *operation) disown(ctx context.Context, r Resource, value string) error {
	r.Tags = r.Tags.clone()
	r.Tags[o.ownKey()] = value
	o.show(r)
	if err := o.removeTag(ctx, o.ownKey()); err != nil {
		e := asError(err)
		e.Message = o.sentence("existed before it was created, and must be released: ") + e.Message
		return e
	}
	return ErrAlreadyExists
}

// createChild writes the claim on the parent first, so that no crash leaves a
// child that nobody claims. It bids, because creating a child is an upsert.
func (o *operation) createChild(ctx context.Context, spec Spec, policy Policy) error {
	if o.resource.Deleting {
		return o.beingDeleted()
	}
	// The policy's checks and picks are about what exists; its takeovers still apply.
	claiming := Policy{Unmarked: func(Resource) bool { return true }, Installations: policy.Installations}
	var err error
	if o.holds(&o.view, claim.Owned) {
		err = o.maintain(ctx, claiming)
	} else {
		err = o.bid(ctx, claiming, OriginCreated)
	}
	if err != nil {
		return err
	}

	spec.Ref = o.ref
	made := o.resource
	expected := expectation{outcome: outcomeTagged, value: o.resource.Tags[o.ownKey()]}
	var refused bool
	err = o.write(ctx, "creating", expected, func() (err error) {
		made, err = o.provider.Create(ctx, spec, nil)
		if err == nil && made.Upserted {
			err = ErrAlreadyExists
		}
		refused = errors.Is(err, ErrAlreadyExists) || hadNoEffect(err) && usualWait(classify(err)) == 0
		return err
	})
	if refused {
		// Otherwise the claim would cover a child that somebody else made, or makes later.
		return cmp.Or(o.removeTag(ctx, o.ownKey()), err)
	}
	if err != nil {
		return err
	}
	made.Tags, made.Missing = o.resource.Tags, false
	if made.Ref.Kind == "" {
		made.Ref = o.resource.Ref
	}
	o.show(made)
	// Only the UID tells this child from an earlier one, which had the same claim.
	if !o.opts.DryRun {
		o.manager.memory.remember(o.digests(), o.expectTag(expected.value))
	}
	return o.did(ReasonCreated, "created for "+o.view.own.export().String())
}
