package catalog

import (
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/memo"
)

// A SplitPlanner plans a query for each file of one recording, such as the splits of a bag. A
// plan has the rows of its own file, and its steps read those files that the rows can reach.
// It is safe for concurrent use.
type SplitPlanner struct {
	recording *Catalog
	query     Query
	byTopic   memo.Map[string, *recordingSteps]
	// wholePlans is in place of byTopic if the first step reads around the window.
	wholePlans memo.Map[string, measuredPlan]
	spans      memo.Map[spanKey, fileSpan]
}

// recordingSteps are a topic's steps, with their inputs from the whole recording.
type recordingSteps struct {
	query     boundQuery
	recording string
	steps     []core.Step
	// spans has one for each partition of each input of each step.
	spans [][][]fileSpan
}

// A fileSpan bounds the times of a topic in one file.
type fileSpan struct {
	scan.Window
	// hasRow is set if a read is sure to give a row.
	hasRow bool
}

// shifted adds an offset to the times. A span that is empty or unknown stays so.
func (s fileSpan) shifted(offset int64) fileSpan {
	if s.Window != allTime && s.Start <= s.End {
		s.Start, s.End = addClamped(s.Start, offset), addClamped(s.End, offset)
	}
	return s
}

type spanKey struct{ uri, topic, clock string }

// SplitPlanner returns a planner for a catalog of one recording. The query's topic is ignored.
func (c *Catalog) SplitPlanner(q Query) *SplitPlanner { return &SplitPlanner{recording: c, query: q} }

// Plan returns the plan for a topic of split, which is a catalog of one of the recording's files.
func (s *SplitPlanner) Plan(ctx context.Context, split *Catalog, topic string) (*core.Plan, error) {
	q := s.query
	q.Topic = topic
	if reach := q.ownReach(); reach != nil {
		return s.planShare(ctx, split, q, *reach)
	}
	whole, err := s.byTopic.Get(topic, func() (*recordingSteps, error) { return s.planRecording(ctx, q) })
	if err != nil {
		return nil, err
	}
	if whole == nil {
		return split.Plan(ctx, Query{Topic: topic})
	}
	operators := whole.query.operators
	planned, err := split.planTopic(ctx, whole.query.Query, whole.query.rebind)
	if err != nil {
		return nil, err
	} else if len(planned.topicFiles) == 0 {
		return planned.Plan, nil
	}
	planned.Partitions[0].Recording = whole.recording
	own, steps := s.spanOf(ctx, planned.topicFiles[0], false).shifted(q.TimeOffset), slices.Clone(whole.steps)
	for i, operator := range operators {
		steps[i].Inputs = slices.Clone(steps[i].Inputs)
		for j, topic := range operator.Needs().Topics {
			in := &steps[i].Inputs[j]
			in.Partitions = withinReach(in.Partitions, whole.spans[i][j], own.Window, topic.Reach)
		}
	}
	planned.SetSteps(steps)
	planned.Requires = planned.Requirements()
	return planned.Plan, nil
}

// planRecording returns nil if every file was skipped as damaged.
func (s *SplitPlanner) planRecording(ctx context.Context, q Query) (*recordingSteps, error) {
	allOfIt := q
	allOfIt.Start, allOfIt.End = nil, nil
	plan, err := s.recording.planQuery(ctx, allOfIt)
	if err != nil || len(plan.Partitions) == 0 {
		return nil, err
	}
	whole := &recordingSteps{query: plan.query, recording: plan.Partitions[0].Recording, steps: plan.AllSteps()}
	whole.query.Start, whole.query.End = q.Start, q.End
	whole.spans = each.Map(whole.steps, func(step core.Step) [][]fileSpan {
		return each.Map(step.Inputs, func(in core.Input) []fileSpan { return s.spansOf(ctx, in.Partitions) })
	})
	return whole, nil
}

// spansOf measures each file once, however many topics have it as an input.
func (s *SplitPlanner) spansOf(ctx context.Context, partitions []core.Partition) []fileSpan {
	files := map[string]*file{}
	for _, f := range s.recording.withBeside().files {
		files[f.URI] = f
	}
	spans := make([]fileSpan, len(partitions))
	var group errgroup.Group
	group.SetLimit(s.recording.config.parallel())
	for i, p := range partitions {
		group.Go(func() (err error) {
			task := p.ScanTasks[0]
			clock, _ := json.Marshal(p.Timestamp) // It has only text.
			spans[i], err = s.spans.Get(spanKey{task.Object.URI, task.TopicName, string(clock)}, func() (fileSpan, error) {
				f := files[task.Object.URI]
				topic, _ := f.Topic(task.TopicName) // It has just been planned.
				return s.spanOf(ctx, &topicFile{file: f, topic: topic, timestamp: p.Timestamp}, s.recording.config.OnDamage == core.SkipDamage), nil
			})
			spans[i] = spans[i].shifted(p.TimeOffset)
			return err
		})
	}
	_ = group.Wait()
	return spans
}

// spanOf takes the span of log time from the index, unless rows may be lost. Otherwise it reads
// the times. A file that cannot be read may hold any: the read itself reports the fault.
func (s *SplitPlanner) spanOf(ctx context.Context, p *topicFile, mayLoseRows bool) fileSpan {
	if t := p.topic; p.timestamp.Kind == scan.LogTime && t.LogSpan != nil && t.Rows != nil && !mayLoseRows {
		return fileSpan{*t.LogSpan, *t.Rows > 0}
	}
	switch span, _, err := s.recording.scanTimes(ctx, p, nil); {
	case err != nil:
		return fileSpan{Window: allTime}
	case span == nil:
		return fileSpan{Window: scan.Window{Start: allTime.End, End: allTime.Start}}
	default:
		return fileSpan{*span, true}
	}
}

// withinReach returns the partitions that may hold what rows in the span own can reach.
func withinReach[Partition any](partitions []Partition, spans []fileSpan, own scan.Window, reach op.Reach) []Partition {
	needed := reach.Around(own)
	for _, span := range spans {
		if span.hasRow {
			needed = reach.Narrow(needed, own, span.Window)
		}
	}
	kept := []Partition{}
	for i, span := range spans {
		if span.Overlaps(needed) {
			kept = append(kept, partitions[i])
		}
	}
	return kept
}
