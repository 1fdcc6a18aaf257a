package core

import (
	"cmp"
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// This file serves a first step that reads its own topic around the window.

// ownReach returns nil unless the first step has an [op.Needs.Reach].
func (steps loadedSteps) ownReach() *op.Reach {
	if len(steps) == 0 {
		return nil
	}
	return steps[0].Needs().Reach
}

// widenWindows has each recording scanned as far as the first step could reach.
func (e *execution) widenWindows() error {
	reach := e.steps.ownReach()
	if reach == nil {
		return nil
	}
	e.asked, e.widened = map[string]scan.Window{}, map[string]scan.Window{}
	for i, p := range e.plan.Partitions {
		if len(p.ScanTasks) == 0 {
			continue
		}
		window := *cmp.Or(p.Window, e.plan.Window)
		if first, seen := e.asked[p.Recording]; seen && first != window {
			return fault.New(fault.InvalidPlan, "partitions[%d].window differs from another of its recording, and %s needs one for each recording; "+
				"give them the same window, or a recording each", i, e.steps[0].Op)
		}
		e.asked[p.Recording], e.widened[p.Recording] = window, reach.Around(window)
	}
	return nil
}

// narrowWindows ends each widened window with the nearest split on each side, if only the
// nearest rows are needed and that split has one.
func (e *execution) narrowWindows(ctx context.Context) {
	reach := e.steps.ownReach()
	if reach == nil || !reach.Nearest {
		return
	}
	recordings := map[string][]Partition{}
	for _, p := range e.plan.Partitions {
		recordings[p.Recording] = append(recordings[p.Recording], p)
	}
	for name, likely := range e.likelyWindows(ctx, *reach) {
		wanted, window := e.asked[name], e.widened[name]
		if likely.Start > window.Start && e.hasRow(ctx, recordings[name], scan.Window{Start: likely.Start, End: wanted.Start}) {
			window.Start = likely.Start
		}
		if likely.End < window.End && e.hasRow(ctx, recordings[name], scan.Window{Start: wanted.End + 1, End: likely.End}) {
			window.End = likely.End
		}
		e.widened[name] = window
	}
}

// likelyWindows runs from the latest split wholly before each wanted window to the earliest one after it.
func (e *execution) likelyWindows(ctx context.Context, reach op.Reach) map[string]scan.Window {
	var mu sync.Mutex
	likely := map[string]scan.Window{}
	isWidened := func(i int) bool {
		name := e.plan.Partitions[i].Recording
		return e.widened[name] != e.asked[name]
	}
	e.boundsOf(ctx, isWidened, func(i int, splits splitSpans) {
		mu.Lock()
		defer mu.Unlock()
		name := e.plan.Partitions[i].Recording
		window, seen := likely[name]
		if !seen {
			window = e.widened[name]
		}
		for _, split := range splits {
			window = reach.Narrow(window, e.asked[name], split.span)
		}
		likely[name] = window
	})
	return likely
}

// hasRow is false if in doubt. The read itself reports any fault.
func (e *execution) hasRow(ctx context.Context, partitions []Partition, window scan.Window) bool {
	probe, options := *e.plan, e.options
	probe.SetSteps(nil)
	probe.Window, probe.Skip, probe.Limit, probe.Partitions = &window, 0, new(uint64(1)), nil
	probe.Projection, probe.Annotations = Projection{Fields: []FieldRef{}}, nil
	for _, p := range partitions {
		p.Window = nil
		probe.Partitions = append(probe.Partitions, p)
	}
	options.OnWarning = func(*fault.Error) {}
	result, err := Execute(ctx, &probe, e.opener, options)
	if err != nil {
		return false
	}
	for batch, err := range result.Batches() {
		if err == nil {
			batch.Release()
			return true
		}
	}
	return false
}

func (e *execution) sortRecordings(ctx context.Context, in op.Stream, scanned *arrow.Schema) op.Stream {
	byTime, _ := sortByTime().load(false) // It has no arguments.
	env := op.Env{
		In: scanned, Schema: scanned, Memory: e.options.Memory / 2, BatchBytes: e.options.BatchBytes, NewSpillFile: e.newSpillFile,
		OnHold: func(change int) { e.queues.shared.used.Add(int64(change)) },
	}
	return &recordingSorter{in: in, sort: func(rows op.Stream) op.Stream { return byTime.Start(ctx, env, rows) }}
}

// A recordingSorter gives the rows of each recording in time order.
type recordingSorter struct {
	in   op.Stream
	sort func(op.Stream) op.Stream
	// sorted is the stream of the current recording, or nil.
	sorted op.Stream
	// last is the latest batch of that recording, without its rows, and ahead the next to sort.
	last, ahead op.Batch
	ended       bool
}

func (s *recordingSorter) Next() (op.Batch, error) {
	for {
		if s.sorted == nil {
			if err := s.peek(); err != nil || s.ended {
				return op.Batch{}, err
			}
			s.last.Recording, s.sorted = s.ahead.Recording, s.sort(oneRecording{s})
		}
		b, err := s.sorted.Next()
		if err != nil {
			return op.Batch{}, err
		}
		if b.Rows != nil {
			b.File, b.Recording, b.Watermark = s.last.File, s.last.Recording, min(b.Watermark, s.last.Watermark)
			return b, nil
		}
		s.sorted.Close()
		s.sorted = nil
	}
}

func (s *recordingSorter) peek() (err error) {
	if s.ahead.Rows == nil && !s.ended {
		s.ahead, err = s.in.Next()
		s.ended = s.ahead.Rows == nil
	}
	return err
}

func (s *recordingSorter) Close() {
	if s.sorted != nil {
		s.sorted.Close()
	}
	if s.ahead.Rows != nil {
		s.ahead.Rows.Release()
	}
	s.sorted, s.ahead = nil, op.Batch{}
}

// oneRecording is the sorter's input, as far as the end of the current recording.
type oneRecording struct{ sorter *recordingSorter }

func (r oneRecording) Next() (op.Batch, error) {
	s := r.sorter
	if err := s.peek(); err != nil || s.ended || s.ahead.Recording != s.last.Recording {
		return op.Batch{}, err
	}
	b := s.ahead
	s.last, s.ahead = b, op.Batch{}
	s.last.Rows, b.Watermark = nil, b.RecordingWatermark
	return b, nil
}

func (oneRecording) Close() {}
