package ownership

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/clouddeed/deed/internal/pace"
)

// Deletion is one SafeDelete for [DeleteAll] to make.
type Deletion struct {
	Handle  *Handle
	Ref     Ref
	Options []Option
}

// Outcome is what one SafeDelete returned.
type Outcome struct {
	Result
	Err error
}

// BatchOptions configures [DeleteAll]. The zero value deletes one at a time,
// without waiting.
type BatchOptions struct {
	// Concurrency is how many deletes may run at once.
	Concurrency int
	// PerSecond limits how many deletes start each second.
	PerSecond float64
	// Progress gets the outcome of each deletion's first try, never concurrently.
	// One that is blocked may yet end otherwise.
	Progress func(index int, outcome Outcome)
}

// DeleteAll is [DeleteAll] for one owner, one resource at a time.
func (h *Handle) DeleteAll(ctx context.Context, refs []Ref, opts ...Option) ([]Outcome, error) {
	deletions := make([]Deletion, len(refs))
	for i, ref := range refs {
		deletions[i] = Deletion{Handle: h, Ref: ref, Options: opts}
	}
	return DeleteAll(ctx, deletions, nil)
}

// DeleteAll makes every deletion, in dependency order, and goes on past failures.
// It tries again what was blocked by something that it has since deleted. In a
// dry run, what only others of the batch block is reported as deleted.
//
// The outcomes are in the order of the deletions. Refusals are only in them: the
// error joins the other failures, so it is nil unless something of ours may
// remain. opts may be nil.
func DeleteAll(ctx context.Context, deletions []Deletion, opts *BatchOptions) ([]Outcome, error) {
	opts = cmp.Or(opts, &BatchOptions{})
	if ctx == nil || opts.Concurrency < 0 || !(opts.PerSecond >= 0) {
		return nil, invalid("DeleteAll needs a context, and a concurrency and rate that are not negative")
	}
	b := &batch{pacer: pace.New(opts.Concurrency, opts.PerSecond), progress: opts.Progress}
	for i, deletion := range deletions {
		item := &batchItem{deletion: deletion, index: i}
		if deletion.Handle.validate() == nil {
			item.order = deletion.Handle.providers[deletion.Ref.Kind].Order
		}
		applied, _ := applyOptions(deletion.Options) // SafeDelete reports a bad option.
		item.dryRun = applied.DryRun
		b.items = append(b.items, item)
	}

	for todo := b.items; len(todo) > 0; todo = b.next(ctx) {
		b.round(ctx, todo)
	}

	outcomes := make([]Outcome, len(b.items))
	var failures []error
	for i, item := range b.items {
		outcomes[i] = item.Outcome
		failures = append(failures, IgnoreNotOwned(item.Err))
	}
	return outcomes, errors.Join(failures...)
}

type batch struct {
	items   []*batchItem
	pacer   *pace.Pacer
	deleted atomic.Int64

	progressMu sync.Mutex
	progress   func(int, Outcome)
}

type batchItem struct {
	deletion Deletion
	Outcome
	index, order  int
	dryRun        bool
	deletedBefore int64 // How many the batch had deleted when this was last tried.
	unlinked      bool
}

func (i *batchItem) isGone() bool {
	return i.Err == nil && (i.Reason == ReasonDeleted || i.Reason == ReasonGone)
}

func (b *batch) round(ctx context.Context, todo []*batchItem) {
	todo = slices.Clone(todo)
	slices.SortStableFunc(todo, func(x, y *batchItem) int { return cmp.Compare(x.order, y.order) })
	for len(todo) > 0 {
		size := slices.IndexFunc(todo, func(item *batchItem) bool { return item.order != todo[0].order })
		if size < 0 {
			size = len(todo)
		}
		b.pacer.Each(ctx, size, func(i int) { b.try(ctx, todo[i]) })
		todo = todo[size:]
	}
}

func (b *batch) try(ctx context.Context, item *batchItem) {
	isFirst := item.Reason == ""
	item.deletedBefore = b.deleted.Load()
	item.Result, item.Err = item.deletion.Handle.SafeDelete(ctx, item.deletion.Ref, item.deletion.Options...)
	if item.Reason == ReasonDeleted && !item.dryRun {
		b.deleted.Add(1)
	}
	if isFirst && b.progress != nil {
		b.progressMu.Lock()
		defer b.progressMu.Unlock()
		b.progress(item.index, item.Outcome)
	}
}

// next returns the blocked items that are worth another try.
func (b *batch) next(ctx context.Context) []*batchItem {
	graph := newBlockerGraph(b.items)
	var todo []*batchItem
	for _, item := range graph.blocked {
		if !item.dryRun && item.deletedBefore < b.deleted.Load() && graph.mayBeFree(item) {
			todo = append(todo, item)
		}
	}
	if len(todo) > 0 {
		return todo
	}

	closed := graph.blockedOnlyWithin()
	peers := graph.blockedBy(closed)
	for _, item := range closed {
		if item.dryRun {
			item.Err, item.Reason = nil, ReasonDeleted
			item.Message = item.Ref.String() + " would be deleted, after what uses it"
		} else if !item.unlinked && len(peers[item]) > 0 && item.unlink(ctx, peers[item]) {
			todo = append(todo, item)
		}
	}
	return todo
}

// unlink removes the item's references to its peers in a ring, after a fresh
// verdict. It reports whether the item is to be tried again.
func (i *batchItem) unlink(ctx context.Context, peers []Ref) bool {
	i.unlinked = true
	provider, _, _ := i.deletion.Handle.providers.resolve(ctx, i.deletion.Ref)
	unlinker, ok := provider.(Unlinker)
	if !ok {
		return false
	}
	done := false
	result, err := i.deletion.Handle.run(ctx, OpSafeDelete, i.deletion.Ref, i.deletion.Options, func(o *operation) error {
		if proceed, err := o.decideDelete(ctx); !proceed {
			return err
		}
		// Unlinking is the start of the delete, so the caller's hook may stop it.
		if o.opts.BeforeDelete != nil {
			if err := o.beforeDelete(ctx); err != nil {
				return err
			}
			if proceed, err := o.decideDelete(ctx); !proceed {
				return err
			}
		}
		err := o.write(ctx, "unlinking", o.expectTag(o.resource.Tags[o.ownKey()]), func() error {
			return unlinker.Unlink(ctx, o.resource, peers)
		})
		if err != nil {
			return o.deleteFailed(asError(err))
		}
		done = true
		return o.fail(ReasonDeleting, "no longer refers to the others that are being deleted")
	})
	i.Outcome = Outcome{result, err}
	return done
}
