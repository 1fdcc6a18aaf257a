package core

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// An inputSource serves one of a step's inputs to its operator.
type inputSource struct {
	Input
	reach   op.Reach
	opener  FileDecoderOpener
	options Options
	// recordings is nil until the first read.
	recordings map[string][]Partition
}

func (s *inputSource) Schema() *arrow.Schema { return outputSchema(s.fields()) }

func (s *inputSource) Read(ctx context.Context, recording string, span scan.Window) op.Stream {
	if s.recordings == nil {
		s.recordings = map[string][]Partition{}
		for _, p := range s.Partitions {
			s.recordings[p.Recording] = append(s.recordings[p.Recording], p)
		}
	}
	return &inputStream{inputSource: s, ctx: ctx, partitions: s.recordings[recording], span: span}
}

// An inputStream gives, in time order, the rows of one recording that times within span can reach.
type inputStream struct {
	*inputSource
	ctx        context.Context
	partitions []Partition
	span       scan.Window
	result     *Result
}

func (s *inputStream) Next() (op.Batch, error) {
	if len(s.partitions) == 0 {
		return op.Batch{}, nil
	}
	if s.result != nil {
		return s.result.pipeline.next()
	}
	if s.reach.OnDemand {
		return s.read(s.span)
	}
	likely, widest := s.likelyWindow(), s.reach.Around(s.span)
	b, err := s.read(likely)
	if err != nil || likely == widest || b.Rows != nil && b.Times()[0] <= s.span.Start {
		return b, err
	}
	// The split that promised an earlier row had none with a time.
	if b.Rows != nil {
		b.Rows.Release()
	}
	s.Close()
	return s.read(widest)
}

// likelyWindow starts with the latest split that lies wholly before the span, if only the
// nearest rows are needed.
func (s *inputStream) likelyWindow() scan.Window {
	window := s.reach.Around(s.span)
	if !s.reach.Nearest || s.span.Start == math.MinInt64 {
		return window
	}
	e, err := newExecution(s.ctx, s.plan(s.partitions, allTime), s.opener, s.options)
	if err != nil {
		return window // The read reports it.
	}
	starts := slices.Repeat([]int64{window.Start}, len(s.partitions))
	e.boundsOf(s.ctx, func(int) bool { return true }, func(i int, splits splitSpans) {
		for _, split := range splits {
			if split.span.End <= s.span.Start {
				starts[i] = max(starts[i], min(split.span.Start, split.span.End))
			}
		}
	})
	return scan.Window{Start: slices.Max(starts), End: window.End}
}

func (s *inputStream) read(window scan.Window) (_ op.Batch, err error) {
	if s.result, err = Execute(s.ctx, s.plan(s.partitions, window), s.opener, s.options); err != nil {
		return op.Batch{}, err
	}
	return s.result.pipeline.next()
}

func (s *inputStream) Close() {
	if s.result != nil {
		s.result.Close()
		s.result = nil
	}
}

// explainInputs tells what the steps would read for rows from the start of the plan's window on.
func (e *execution) explainInputs(ctx context.Context) (all []Explanation, _ error) {
	for i, step := range e.steps {
		for k, topic := range step.Needs().Topics {
			source := &inputSource{Input: step.Inputs[k], reach: topic.Reach, opener: e.opener, options: e.options}
			for at := range source.Partitions {
				s := &inputStream{inputSource: source, ctx: ctx, partitions: source.Partitions[at : at+1], span: *cmp.Or(e.plan.Window, &allTime)}
				files, err := Explain(ctx, s.plan(s.partitions, s.likelyWindow()), e.opener, e.options)
				if err != nil {
					return nil, fault.From(err, fault.CorruptFile)
				}
				for _, f := range files {
					f.Input, f.InputName, f.Join, f.Partition = &source.Input, topic.Label(), e.plan.joinAt(i), at
					all = append(all, f)
				}
			}
		}
	}
	return all, nil
}
