package core

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op/timeline"
)

// An Order says how a read's rows follow one another.
type Order string

const (
	// StoredOrder is partition by partition, as each file has them. It is the default.
	StoredOrder Order = "stored"
	// TimeOrder is by time over all partitions. Rows of equal time keep their stored order.
	TimeOrder Order = "time"
)

// A SpillStore has room for the rows that an order or a join cannot keep in memory. It is
// safe for concurrent use.
type SpillStore interface {
	NewSpillFile(ctx context.Context) (SpillFile, error)
}

// A SpillFile starts empty, and is written from start to end. Closing it discards it.
type SpillFile interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// A source returns the next event that has a batch, or one without at the end.
type source func() (event, error)

// stages are what the partitions' rows pass through on the consumer's goroutine: each of
// the plan's joins, and then its order.
type stages struct {
	*execution
	ctx    context.Context
	schema *arrow.Schema
	// later and laterInRecording bound the times that follow each partition.
	later, laterInRecording []int64

	// mu lets a Close on another goroutine wait for the batch that is being made.
	mu      sync.Mutex
	last    source
	closers []func()
}

// newStages takes the batches of the partitions, and their schema.
func newStages(ctx context.Context, e *execution, in source, schema *arrow.Schema) (*stages, error) {
	s := &stages{execution: e, ctx: ctx, schema: schema, last: in}
	for i := range e.plan.With {
		var err error
		if s.schema, err = e.plan.With[i].extend(s.schema); err != nil {
			return nil, err
		}
		j := &joiner{stages: s, Join: &e.plan.With[i], in: s.last, schema: s.schema}
		s.last, s.closers = j.next, append(s.closers, j.close)
	}
	if e.plan.Order == TimeOrder {
		sorter := timeline.NewSorter(s.config(arrow.StructOf(s.schema.Fields()...), e.options.Memory/2))
		s.last, s.closers = s.inTimeOrder(s.last, sorter), append(s.closers, sorter.Close)
	}
	return s, nil
}

func (s *stages) next() (arrow.RecordBatch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.later == nil && s.plan.usesBounds() {
		s.later, s.laterInRecording = s.laterFloors(s.ctx)
	}
	if err := context.Cause(s.ctx); err != nil {
		return nil, fault.From(err, fault.Canceled)
	}
	e, err := s.last()
	return e.batch, err
}

func (s *stages) close() {
	if !s.plan.usesBounds() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, closer := range s.closers {
		closer()
	}
	s.closers = nil
}

func (s *stages) inTimeOrder(in source, sorter *timeline.Sorter) source {
	floor, ended := int64(math.MinInt64), false
	return func() (event, error) {
		for {
			switch rows, err := sorter.Next(s.ctx, floor); {
			case err != nil:
				return event{}, fault.From(err, fault.StorageError)
			case rows != nil:
				defer rows.Release()
				return event{batch: array.RecordFromStructArray(rows, s.schema)}, nil
			case ended:
				return event{}, nil
			}
			e, err := in()
			if err != nil {
				return event{}, err
			}
			if floor, ended = math.MaxInt64, e.batch == nil; ended {
				continue
			}
			floor = min(e.floor, s.later[e.partition])
			rows := array.RecordToStructArray(e.batch)
			e.batch.Release()
			if err := sorter.Add(s.ctx, rows); err != nil {
				return event{}, s.faultIn(e, err)
			}
		}
	}
}

// faultIn names a failure of package timeline on an event's rows.
func (s *stages) faultIn(e event, err error) error {
	if errors.Is(err, timeline.ErrTooEarly) {
		return wrongBounds().InFile(s.plan.Partitions[e.partition].ScanTasks[0].Object.ID)
	}
	return fault.From(err, fault.StorageError)
}

func (s *stages) config(rows *arrow.StructType, memory int64) timeline.Config {
	return timeline.Config{
		Type: rows, Memory: int(min(memory, math.MaxInt)), BatchBytes: s.options.BatchBytes, NewFile: s.newSpillFile,
		OnHold: func(change int) { s.lanes.shared.used.Add(int64(change)) },
	}
}

func (s *stages) newSpillFile(ctx context.Context) (timeline.File, error) {
	store := s.options.Spill
	if store == nil {
		store, _ = s.opener.(SpillStore)
	}
	if store == nil {
		return nil, fault.New(fault.LimitExceeded, "the rows to order or join do not fit in memory; set Options.Spill, or raise Options.Memory")
	}
	return store.NewSpillFile(ctx)
}
