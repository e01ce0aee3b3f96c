package ownership

import (
	"context"
	"log/slog"
	"time"
)

// Op names an operation of a [Handle].
type Op string

// The operations that an [Event] reports.
const (
	OpTag           Op = "Tag"
	OpAdopt         Op = "Adopt"
	OpAdoptOrCreate Op = "AdoptOrCreate"
	OpRelease       Op = "Release"
	OpOffer         Op = "Offer"
	OpSafeDelete    Op = "SafeDelete"
	OpCheck         Op = "Check"
)

// Event is one finished operation, as [Options.Observe] gets it. Op, Ref.Kind and
// Reason have few values, so they are fit to be metric labels.
type Event struct {
	Op       Op
	Ref      Ref
	Reason   Reason
	Changed  bool
	DryRun   bool
	Duration time.Duration
	Err      error
}

func (h *Handle) report(ctx context.Context, event Event, message string) {
	opts := &h.manager.opts
	if opts.Observe != nil {
		opts.Observe(ctx, event)
	}
	level := slog.LevelDebug
	if event.Changed && !event.DryRun {
		level = slog.LevelInfo
	}
	if opts.Logger != nil {
		opts.Logger.LogAttrs(ctx, level, message,
			slog.String("op", string(event.Op)),
			slog.String("reason", string(event.Reason)),
			slog.String("installation", h.manager.installation),
			slog.String("owner", h.owner))
	}
}
