package catalog

import (
	"context"
	"slices"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// This file plans for a first step that reads its own topic around the window.

// ownReach returns nil unless the query's first step has an [op.Needs.Reach].
func (q Query) ownReach() *op.Reach {
	if all, _ := q.operators(); len(all) > 0 { // Planning reports the error.
		return all[0].Needs().Reach
	}
	return nil
}

// arrangeFor returns the files that a query reads, in order. If it reaches around the window,
// those of a recording stay together.
func (c *Catalog) arrangeFor(ctx context.Context, topicFiles []*topicFile, window scan.Window, q Query) ([]*topicFile, error) {
	reach := q.ownReach()
	if reach == nil {
		return c.arrange(ctx, topicFiles, window, q.TimeOffset)
	}
	all, err := c.arrange(ctx, topicFiles, allTime, q.TimeOffset)
	if err != nil {
		return nil, err
	}
	var names []string
	recordings := map[string][]*topicFile{}
	for _, p := range all {
		if recordings[p.Recording] == nil {
			names = append(names, p.Recording)
		}
		recordings[p.Recording] = append(recordings[p.Recording], p)
	}
	var kept []*topicFile
	for _, name := range names {
		spans := make([]fileSpan, len(recordings[name]))
		for i, p := range recordings[name] {
			spans[i] = c.knownSpan(p, q)
		}
		kept = append(kept, aroundWindow(recordings[name], spans, window, *reach)...)
	}
	if len(kept) == 0 {
		return all[:1], nil // It gives the read its schema.
	}
	return kept, nil
}

// knownSpan tells what arrange has found.
func (c *Catalog) knownSpan(p *topicFile, q Query) fileSpan {
	if p.span == nil {
		return fileSpan{Window: allTime}
	}
	mayLoseRows := planRows(q.Rows) != nil || c.config.OnDamage == core.SkipDamage || p.timestamp.Kind == scan.FieldTime
	return fileSpan{shifted(*p.span, q.TimeOffset), !mayLoseRows && p.topic.Rows != nil && *p.topic.Rows > 0}
}

func shifted(span scan.Window, offset int64) scan.Window {
	return scan.Window{Start: addClamped(span.Start, offset), End: addClamped(span.End, offset)}
}

// aroundWindow returns the files of one recording that the window reaches, or none if it
// misses the recording.
func aroundWindow[File any](files []File, spans []fileSpan, window scan.Window, reach op.Reach) []File {
	startsInTime := slices.ContainsFunc(spans, func(s fileSpan) bool { return s.Start <= window.End })
	endsInTime := slices.ContainsFunc(spans, func(s fileSpan) bool { return s.End >= window.Start })
	if !startsInTime || !endsInTime {
		return nil
	}
	return withinReach(files, spans, window, reach)
}

// A measuredPlan is that of a whole recording, with the span of each partition.
type measuredPlan struct {
	*core.Plan
	spans []fileSpan
}

// planShare gives a split the times from its first row to the next split's first, so that
// each time belongs to one.
func (s *SplitPlanner) planShare(ctx context.Context, split *Catalog, q Query, reach op.Reach) (*core.Plan, error) {
	whole, err := s.wholePlans.Get(q.Topic, func() (measuredPlan, error) { return s.measurePlan(ctx, q) })
	if err != nil {
		return nil, err
	}
	if len(whole.Partitions) == 0 {
		return whole.Plan, nil
	}
	plan := *whole.Plan
	own := slices.IndexFunc(plan.Partitions, func(p core.Partition) bool {
		return slices.ContainsFunc(split.files, func(f *file) bool { return f.URI == p.ScanTasks[0].Object.URI })
	})
	if window, ok := shareOf(whole.spans, own, *plan.Window); ok {
		if reached := aroundWindow(plan.Partitions, whole.spans, window, reach); len(reached) > 0 {
			plan.Window, plan.Partitions = &window, reached
			return &plan, nil
		}
	}
	plan.Limit, plan.Partitions = new(uint64(0)), plan.Partitions[max(own, 0):][:1]
	plan.Requires = plan.Requirements()
	return &plan, nil
}

func (s *SplitPlanner) measurePlan(ctx context.Context, q Query) (measuredPlan, error) {
	plan, err := s.recording.Plan(ctx, q)
	if err != nil {
		return measuredPlan{}, err
	}
	spans := s.spansOf(ctx, plan.Partitions)
	for i, span := range spans {
		if span.Window != allTime && span.Start <= span.End {
			spans[i] = fileSpan{shifted(span.Window, q.TimeOffset), span.hasRow && plan.Rows == nil}
		}
	}
	return measuredPlan{plan, spans}, nil
}

// shareOf returns the part of the window that belongs to a file, if any. Of files that start
// together, the last has it.
func shareOf(spans []fileSpan, own int, window scan.Window) (_ scan.Window, ok bool) {
	if own < 0 || spans[own].Start > spans[own].End {
		return window, false
	}
	start := spans[own].Start
	for i, span := range spans {
		switch {
		case span.Start > span.End:
		case span.Start == start && i > own:
			return window, false
		case span.Start > start:
			window.End = min(window.End, span.Start-1)
		}
	}
	window.Start = max(window.Start, start)
	return window, window.Start <= window.End
}
