package core

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// A splitSpan is a split, and what is known of the times of its wanted rows.
type splitSpan struct {
	rows scan.Range
	span scan.Window
	// watermark is the earliest time in this splitSpan and those after it.
	watermark int64
}

// splitSpans are those of the splits of a partition that are read, in order.
type splitSpans []splitSpan

func (o *openPartition) splitSpans(prunings map[string]pruning) splitSpans {
	first, window := o.files[0], o.wholePass().window
	whole, known := first.clock.span(first.wholeSplit(), nil)
	if !known {
		whole = allTime
	}
	var all splitSpans
	for _, split := range prunings[first.name].kept() {
		span, known := first.clock.span(split, split.Columns)
		if !known {
			span = whole
		}
		all = append(all, splitSpan{rows: split.Rows, span: scan.Window{Start: max(span.Start, window.Start), End: min(span.End, window.End)}})
	}
	watermark := int64(math.MaxInt64)
	for i := range slices.Backward(all) {
		watermark = min(watermark, all[i].span.Start)
		all[i].watermark = watermark
	}
	return all
}

// from returns the splitSpans that have that row or later ones.
func (s splitSpans) from(row uint64) splitSpans {
	for len(s) > 0 && s[0].rows.End <= row {
		s = s[1:]
	}
	return s
}

func (s splitSpans) watermark() int64 {
	if len(s) == 0 {
		return math.MaxInt64
	}
	return s[0].watermark
}

// noTime is the span of no rows.
var noTime = scan.Window{Start: math.MaxInt64, End: math.MinInt64}

// within bounds the times of a range of rows.
func (s splitSpans) within(rows scan.Range) scan.Window {
	span := noTime
	for _, next := range s.from(rows.Start) {
		if next.rows.Start >= rows.End {
			break
		}
		span = span.Hull(next.span)
	}
	return span
}

// check verifies that each time is within its split's bounds, which the watermarks come from.
func (s splitSpans) check(rows []uint64, times []int64) *fault.Error {
	for i, row := range rows {
		if s = s.from(row); len(s) > 0 && row >= s[0].rows.Start && !s[0].span.Contains(times[i]) {
			return op.WrongBounds().AtRow(row)
		}
	}
	return nil
}

// boundsOf calls use, from several goroutines, with the spans of each chosen partition. It
// decodes no row. A partition that cannot be opened may hold any time, and the read reports it.
func (e *execution) boundsOf(ctx context.Context, chosen func(index int) bool, use func(index int, s splitSpans)) {
	var group errgroup.Group
	group.SetLimit(e.options.Partitions)
	for i := range e.plan.Partitions {
		if !chosen(i) || len(e.plan.Partitions[i].ScanTasks) == 0 {
			continue
		}
		group.Go(func() error {
			s := splitSpans{{span: allTime, watermark: allTime.Start}}
			_, _ = e.inspect(ctx, &e.plan.Partitions[i], func(open *openPartition, prunings map[string]pruning) error {
				s = open.splitSpans(prunings)
				return nil
			})
			use(i, s)
			return nil
		})
	}
	_ = group.Wait()
}

// laterWatermarks returns, for each partition, the earliest time in all that follow it, and in
// those of its recording that follow it without a break.
func (e *execution) laterWatermarks(ctx context.Context) (all, sameRecording []int64) {
	partitions := e.plan.Partitions
	continues := func(i int) bool { return i > 0 && partitions[i].Recording == partitions[i-1].Recording }
	own := slices.Repeat([]int64{math.MaxInt64}, len(partitions))
	all, sameRecording = slices.Clone(own), slices.Clone(own)
	e.boundsOf(ctx,
		func(i int) bool { return continues(i) || i > 0 && e.steps.reorder() },
		func(i int, s splitSpans) { own[i] = s.watermark() })
	for i := len(partitions) - 1; i > 0; i-- {
		if all[i-1] = min(own[i], all[i]); continues(i) {
			sameRecording[i-1] = min(own[i], sameRecording[i])
		}
	}
	return all, sameRecording
}
