package cat

import (
	"context"
	"math"
	"time"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/interleave"
)

// tail narrows the plans to a window that holds the last messages, and returns how many of its
// first are too many. It counts messages and keeps none, so memory does not grow with the tail.
func (r Request) tail(ctx context.Context, plans []*core.Plan) (_ []*core.Plan, skip uint64, _ error) {
	wanted := *r.Query.Tail
	starts, err := r.tailStarts(ctx, plans)
	if err != nil {
		return nil, 0, err
	}
	var narrowed []*core.Plan
	var found uint64
	for _, start := range append(starts, math.MinInt64) {
		narrowed = startingAt(plans, start)
		if found, err = r.count(ctx, narrowed); err != nil || found >= wanted {
			break
		}
	}
	return narrowed, found - min(found, wanted), err
}

// tailStarts returns ever earlier times from which to count, if indexes tell where the logs end.
func (r Request) tailStarts(ctx context.Context, plans []*core.Plan) (starts []int64, _ error) {
	if r.Query.Time != "" {
		return nil, nil
	}
	tracks, window, err := r.Files.Tracks(ctx, topicNames(plans), r.Query)
	if err != nil {
		return nil, err
	}
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for _, t := range tracks {
		if t.LogSpan != nil {
			first, last = min(first, t.LogSpan.Start+r.Query.TimeOffset), max(last, t.LogSpan.End+r.Query.TimeOffset)
		}
	}
	first, last = max(first, window.Start), min(last, window.End)
	for _, reach := range []time.Duration{time.Second, 10 * time.Second, 100 * time.Second, time.Hour} {
		if first < last && uint64(last-first) > uint64(reach) {
			starts = append(starts, last-int64(reach))
		}
	}
	return starts, nil
}

func startingAt(plans []*core.Plan, start int64) []*core.Plan {
	narrowed := make([]*core.Plan, len(plans))
	for i, plan := range plans {
		narrowed[i] = new(*plan)
		if whole := plan.Window; whole != nil { // A plan of no files has none.
			narrowed[i].Window = &scan.Window{Start: max(whole.Start, start), End: whole.End}
		}
	}
	return narrowed
}

func (r Request) count(ctx context.Context, plans []*core.Plan) (messages uint64, _ error) {
	bare := make([]*core.Plan, len(plans))
	for i, plan := range plans {
		// Only decoding a message shows whether it is skipped as damaged.
		if bare[i] = new(*plan); r.Options.OnDamage != core.SkipDamage {
			bare[i].Projection, bare[i].Annotations = core.Projection{Fields: []core.FieldRef{}}, nil
			bare[i].Requires = bare[i].Requirements()
		}
	}
	options := r.Options
	options.OnWarning = func(*fault.Error) {} // The read that is printed gives them.
	for run, err := range interleave.Read(ctx, r.Registry, bare, interleave.Options{Options: options}) {
		if err != nil {
			return 0, err
		}
		messages += uint64(run.End - run.Start)
	}
	return messages, nil
}
