package catalog

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/sdk"
)

var allTime = scan.Window{Start: math.MinInt64, End: math.MaxInt64}

// withExactSpans describes again each file whose decoder can replace loose time bounds with
// exact ones. If that fails, the file keeps its loose bounds.
func (c *Catalog) withExactSpans(ctx context.Context) []*file {
	files := each.Map(c.files, func(f *file) *file { return new(*f) })
	forEach(c.config.parallel(), files, func(f *file) {
		hasBounds := slices.ContainsFunc(f.Topics, func(t sdk.Topic) bool { return t.LogSpan != nil && !t.ExactSpan })
		if !hasBounds || !slices.Contains(f.decoder.Capabilities, sdk.CanFindSpans) {
			return
		}
		if d, err := c.registry.DescribeSpans(ctx, f.URI, f.format, f.options); err == nil {
			f.Description = d
		}
	})
	return files
}

// summarize sets a file's row count, and its span on the default clock.
func (c *Catalog) summarize(ctx context.Context, p *topicFile) (err error) {
	if err := c.chooseClock(ctx, p, Query{}); err != nil {
		return err
	}
	if p.span, err = c.indexedSpan(ctx, p); err != nil {
		return err
	}
	p.exact = p.topic.ExactSpan && p.timestamp.Kind == scan.LogTime
	if p.topic.Rows == nil || p.span == nil && p.count > 0 {
		p.exact = true
		if p.span, p.count, err = c.scanTimes(ctx, p, nil); p.topic.Rows != nil {
			p.count = *p.topic.Rows
		} else if err == nil && p.timestamp.Kind == scan.FieldTime {
			// The last rows may have no time.
			counted := *p
			counted.timestamp = core.Timestamp{Kind: scan.RowNumber}
			_, p.count, err = c.scanTimes(ctx, &counted, nil)
		}
	}
	if p.timestamp.Kind == scan.RowNumber || p.count == 0 {
		p.span = nil
	}
	return err
}

// indexedSpan bounds a file's times without decoding a row, or returns nil.
func (c *Catalog) indexedSpan(ctx context.Context, p *topicFile) (*scan.Window, error) {
	if p.timestamp.Kind == scan.LogTime && p.topic.LogSpan != nil {
		return p.topic.LogSpan, nil
	}
	explained, err := core.Explain(ctx, p.timesPlan(nil), c.registry, core.Options{})
	if err != nil {
		return nil, err
	}
	return explained[0].Span, nil
}

// scanTimes reads only the clock, of at most limit rows if that is not nil. It
// returns their span, and the count of rows up to the last that has a time.
func (c *Catalog) scanTimes(ctx context.Context, p *topicFile, limit *uint64) (span *scan.Window, rows uint64, err error) {
	// The read itself will give the warnings.
	options := core.Options{OnDamage: c.config.OnDamage, OnWarning: func(*fault.Error) {}}
	if limit != nil {
		options.Workers, options.BatchBytes = 1, 4<<10
	}
	result, err := core.Execute(ctx, p.timesPlan(limit), c.registry, options)
	if err != nil {
		return nil, 0, err
	}
	for batch, err := range result.Batches() {
		if err != nil {
			return nil, 0, err
		}
		times := batch.Column(1).(*array.Int64).Int64Values()
		span = spanning(span, &scan.Window{Start: slices.Min(times), End: slices.Max(times)})
		rows = batch.Column(0).(*array.Uint64).Value(len(times)-1) + 1
		batch.Release()
	}
	return span, rows, nil
}

func (p *topicFile) timesPlan(limit *uint64) *core.Plan {
	return &core.Plan{
		Version: core.PlanVersion, Window: &allTime, Limit: limit,
		Projection: core.Projection{Fields: []core.FieldRef{}}, Partitions: []core.Partition{p.partition(0)},
	}
}

// recordingStart returns the time from which offsets count. On log time that is the start
// of the earliest file, so that one offset means the same moment for all topics. On another
// clock it is the earliest stored time.
func (c *Catalog) recordingStart(ctx context.Context, topicFiles []*topicFile, files []*file) (int64, error) {
	var starts []int64
	for _, p := range topicFiles {
		if p.timestamp.Kind == scan.LogTime && (p.topic.LogSpan != nil || p.statedStart() != nil) {
			continue
		}
		// Statistics bound the times, but need not be any row's.
		span, _, err := c.scanTimes(ctx, p, nil)
		if err != nil {
			return 0, err
		}
		if span != nil {
			starts = append(starts, span.Start)
		}
	}
	if slices.ContainsFunc(topicFiles, func(p *topicFile) bool { return p.timestamp.Kind == scan.LogTime }) {
		for _, f := range files {
			starts = append(starts, f.logStarts()...)
		}
	}
	if starts == nil {
		return 0, nil
	}
	return slices.Min(starts), nil
}

// recordingEnd returns the time from which negative offsets count: on log time the latest of
// any topic, and on another clock the latest stored time.
func (c *Catalog) recordingEnd(ctx context.Context, topicFiles []*topicFile, files []*file) (int64, error) {
	var ends []int64
	for _, p := range topicFiles {
		if p.timestamp.Kind == scan.LogTime && p.topic.LogSpan != nil {
			continue
		}
		span, _, err := c.scanTimes(ctx, p, nil)
		if err != nil {
			return 0, err
		}
		if span != nil {
			ends = append(ends, span.End)
		}
	}
	if slices.ContainsFunc(topicFiles, func(p *topicFile) bool { return p.timestamp.Kind == scan.LogTime }) {
		for _, f := range files {
			if end := f.logEnd(); end != nil {
				ends = append(ends, *end)
			}
		}
	}
	if ends == nil {
		return 0, nil
	}
	return slices.Max(ends), nil
}

// logEnd returns the latest log time of any topic, or nil.
func (f *file) logEnd() (end *int64) {
	if f.narrowed != nil {
		return f.narrowed.end
	}
	for _, t := range f.Topics {
		if t.LogSpan != nil && (end == nil || t.LogSpan.End > *end) {
			end = new(t.LogSpan.End)
		}
	}
	return end
}

// statedStart returns when the file says that recording began, or nil.
func (f *file) statedStart() *int64 {
	if f.narrowed != nil {
		return f.narrowed.stated
	}
	for _, t := range f.Topics {
		if t.RecordingStart != nil {
			return t.RecordingStart
		}
	}
	return nil
}

// logStarts returns the start that the file states, or else that of each topic.
func (f *file) logStarts() (starts []int64) {
	if f.narrowed != nil {
		return f.narrowed.starts
	}
	if stated := f.statedStart(); stated != nil {
		return []int64{*stated}
	}
	for _, t := range f.Topics {
		if t.LogSpan != nil {
			starts = append(starts, t.LogSpan.Start)
		}
	}
	return starts
}
