package op

import (
	"context"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op/timeline"
)

// A Stream gives batches to one goroutine. After an error it can only be closed.
type Stream interface {
	// Next returns one or more rows, which the caller releases, or none at the end.
	Next() (Batch, error)
	// Close may be called more than once.
	Close()
}

// A Batch is some rows, and what is known of those that follow.
type Batch struct {
	// Rows is nil at the end of the stream.
	Rows arrow.RecordBatch
	// File names their source in messages. It is empty, and Recording nil, once rows have
	// been reordered.
	File      string
	Recording *Recording
	// No later row of the stream is earlier than Watermark, and none of the same Recording
	// is earlier than RecordingWatermark.
	Watermark, RecordingWatermark int64
}

// A Recording is consecutive partitions that take their other topics from the same files.
// All of its batches have the same pointer.
type Recording struct {
	Name string
	// Start and End are its window, both included. Only a step with a [Needs.Reach] sees rows outside it.
	Start, End int64
}

// Times returns the time of each row.
func (b Batch) Times() []int64 { return b.Rows.Column(1).(*array.Int64).Int64Values() }

// Fault gives its kind to an error that package timeline met with the batch.
func (b Batch) Fault(err error) *fault.Error {
	if errors.Is(err, timeline.ErrTooEarly) {
		return WrongBounds().InFile(b.File)
	}
	return fault.From(err, fault.StorageError)
}

// WrongBounds is the fault of a row that comes behind a watermark.
func WrongBounds() *fault.Error {
	return fault.New(fault.CorruptFile, "a row's time lies outside the bounds that the file gives for it, so its rows cannot be sorted or matched by time; "+
		"read the topic as it is into a new file (-o copy.parquet), and use that")
}

// An Env is what the executor lends to a started operator.
type Env struct {
	// In is the schema of the operator's input, and Schema that of its output.
	In, Schema *arrow.Schema
	// Warn reports a warning, or returns it if the damage policy makes it an error.
	Warn func(*fault.Error) error
	// Labels names the keys and metadata columns, which say where a row is from.
	Labels []string
	// Inputs has one for each of [Needs.Topics].
	Inputs []Input
	// Memory bounds the bytes of rows that the operator holds, for each input if it has any.
	Memory int64
	// BatchBytes is the size of batch to aim for.
	BatchBytes int
	// NewSpillFile gives room for rows beyond Memory, and OnHold is told of each change in
	// the bytes that are held.
	NewSpillFile func(context.Context) (timeline.File, error)
	OnHold       func(change int)
}

// An Input is another topic of the same sources.
type Input interface {
	Schema() *arrow.Schema
	// Read returns, in time order, at least those rows of a recording that the topic's
	// [Reach] asks for around span. The caller closes the stream.
	Read(ctx context.Context, recording string, span scan.Window) Stream
}

// Timeline configures a sorter or a matcher for rows of that type.
func (e Env) Timeline(rows *arrow.StructType) timeline.Config {
	return timeline.Config{Type: rows, Memory: int(min(e.Memory, math.MaxInt)), BatchBytes: e.BatchBytes, NewFile: e.NewSpillFile, OnHold: e.OnHold}
}
