package core

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/timeline"
)

// A SpillStore has room for the rows that a step cannot keep in memory. It is safe for
// concurrent use.
type SpillStore interface {
	NewSpillFile(ctx context.Context) (SpillFile, error)
}

// A SpillFile starts empty, and is written from start to end. Closing it discards it.
type SpillFile interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// A pipeline passes the partitions' rows through the plan's operators, on the consumer's goroutine.
type pipeline struct {
	ctx    context.Context
	schema *arrow.Schema
	// mu lets a Close on another goroutine wait for the batch that is being made.
	mu      sync.Mutex
	streams []op.Stream
}

// newPipeline takes the batches of the partitions, and their schema.
func (e *execution) newPipeline(ctx context.Context, next func() (event, error), scanned *arrow.Schema) (*pipeline, error) {
	schemas, err := e.steps.schemas(scanned)
	if err != nil {
		return nil, err
	}
	p := &pipeline{ctx: ctx, schema: schemas[len(e.steps)], streams: []op.Stream{&scanStream{execution: e, ctx: ctx, next: next}}}
	if e.steps.ownReach() != nil {
		p.streams[0] = e.sortRecordings(ctx, p.streams[0], scanned)
	}
	for i, s := range e.steps {
		p.streams = append(p.streams, s.Start(ctx, e.envOf(s, schemas[i], schemas[i+1]), p.streams[i]))
	}
	return p, nil
}

func (p *pipeline) next() (op.Batch, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := context.Cause(p.ctx); err != nil {
		return op.Batch{}, fault.From(err, fault.Canceled)
	}
	b, err := p.streams[len(p.streams)-1].Next()
	if err != nil {
		return op.Batch{}, fault.From(err, fault.InvalidRequest)
	}
	return b, nil
}

func (p *pipeline) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.streams {
		s.Close()
	}
}

// A step that looks each row up in a topic is slower than the decoders, so all that they may
// decode ahead would wait in memory. These bound the main batches, and what such a topic decodes ahead.
const onDemandBatchBytes, onDemandReadAhead = 512 << 10, 2 << 20

// envOf gives an operator half as much memory as the scan has. The inputs of all steps share as
// much as the scan has, in thirds: to read ahead, to sort and to keep.
func (e *execution) envOf(s loadedStep, in, schema *arrow.Schema) op.Env {
	env := op.Env{
		In: in, Schema: schema, Warn: e.warnOfStep, Memory: e.options.Memory / 2, BatchBytes: e.options.BatchBytes, NewSpillFile: e.newSpillFile,
		OnHold: func(change int) { e.queues.shared.used.Add(int64(change)) },
	}
	for _, f := range slices.Concat(e.keys, e.meta) {
		env.Labels = append(env.Labels, f.Name)
	}
	for i, topic := range s.Needs().Topics {
		options := e.options
		options.Memory = max(options.Memory/int64(3*e.steps.inputCount()), 1)
		if topic.Reach.OnDemand {
			options.Memory = min(options.Memory, onDemandReadAhead)
		}
		options.BatchBytes = int(min(int64(options.BatchBytes), max(options.Memory/16, 16<<10)))
		env.Memory, env.Inputs = options.Memory, append(env.Inputs, &inputSource{Input: s.Inputs[i], reach: topic.Reach, opener: e.opener, options: options})
	}
	return env
}

func (e *execution) warnOfStep(warning *fault.Error) error {
	if err := e.options.OnDamage.Escalate(warning); err != nil {
		return err
	}
	e.options.OnWarning(warning)
	return nil
}

func (e *execution) newSpillFile(ctx context.Context) (timeline.File, error) {
	store := e.options.Spill
	if store == nil {
		store, _ = e.opener.(SpillStore)
	}
	if store == nil {
		return nil, fault.New(fault.LimitExceeded, "the rows that a step must hold do not fit in memory; set Options.Spill, or raise Options.Memory")
	}
	return store.NewSpillFile(ctx)
}

// A scanStream gives the partitions' batches their recording and watermarks.
type scanStream struct {
	*execution
	ctx  context.Context
	next func() (event, error)
	// later and laterInRecording bound the times that follow each partition, if the steps use bounds.
	later, laterInRecording []int64
	// recording is that of the partitions before end.
	recording *op.Recording
	end       int
}

func (s *scanStream) Next() (op.Batch, error) {
	if s.later == nil && s.steps.useBounds() {
		s.later, s.laterInRecording = s.laterWatermarks(s.ctx)
	}
	e, err := s.next()
	if e.batch == nil {
		return op.Batch{}, err
	}
	if e.partition >= s.end {
		s.beginRecording(e.partition)
	}
	b := op.Batch{
		Rows: e.batch, File: s.plan.Partitions[e.partition].ScanTasks[0].Object.ID, Recording: s.recording,
		Watermark: math.MinInt64, RecordingWatermark: math.MinInt64,
	}
	if s.later != nil {
		b.RecordingWatermark = min(e.watermark, s.laterInRecording[e.partition])
	}
	if s.later != nil && s.steps.reorder() {
		b.Watermark = min(e.watermark, s.later[e.partition])
	}
	return b, nil
}

func (s *scanStream) beginRecording(first int) {
	partitions := s.plan.Partitions
	s.recording = &op.Recording{Name: partitions[first].Recording, Start: math.MaxInt64, End: math.MinInt64}
	for s.end = first; s.end < len(partitions) && partitions[s.end].Recording == s.recording.Name; s.end++ {
		if window := cmp.Or(partitions[s.end].Window, s.plan.Window); window != nil {
			s.recording.Start, s.recording.End = min(s.recording.Start, window.Start), max(s.recording.End, window.End)
		}
	}
}

func (*scanStream) Close() {}
