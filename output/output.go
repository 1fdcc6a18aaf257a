// Package output writes the batches of a read as a table for people, or as
// Arrow, Parquet, CSV or JSON Lines. docs/outputs.md describes each format.
package output

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
)

// Options adjust a writer. Each concerns one format, and the others ignore it.
type Options struct {
	// ArrowFile chooses the IPC file format rather than the stream.
	ArrowFile bool
	// NoCSVGuard leaves alone the text that a spreadsheet would run as a formula.
	NoCSVGuard bool
	// Terminal makes the control codes in CSV cells visible. A table and JSON
	// Lines never hold any.
	Terminal bool
	// Width is the most terminal columns that a table takes; 0 is unlimited.
	Width int
	// MaxRows is the most rows that a table shows; 0 is all.
	MaxRows int
	// Live draws a table's rows as they come, and not a page at a time.
	Live bool
	// Topic is recorded in a Parquet file, as the one that its rows came from.
	Topic string
	// RowGroups, which may be nil, is shared by Parquet writers that are open at once.
	RowGroups *Budget
}

// A Writer encodes batches of one schema. It ends with Close or Abort, after
// which both do nothing. Its errors are of kind [fault.OutputError].
type Writer interface {
	// Write borrows the batch until it returns.
	Write(arrow.RecordBatch) error
	// Close finishes the format. It does not close the underlying writer.
	Close() error
	// Abort ends the output of a failed read. The text formats keep their whole
	// rows; Arrow and Parquet are left so that their readers fail.
	Abort()
}

// ErrFull is what Write returns once a table has seen more than
// [Options.MaxRows] rows. It is no failure: stop reading and call Close.
var ErrFull = errors.New("the table is full")

// An encoder is the part of a [Writer] that differs between formats.
type encoder interface {
	write(arrow.RecordBatch) error
	finish() error
	abort()
}

// New returns a writer for a schema whose types are those of column.Plain.
func New(w io.Writer, f Format, schema *arrow.Schema, o Options) (Writer, error) {
	out := &writer{format: f, sink: &sink{w: w}}
	var err error
	switch f {
	case Table:
		out.encoder = newTable(out.sink, schema, o)
	case Arrow:
		out.encoder, err = newArrow(out.sink, schema, o.ArrowFile)
	case Parquet:
		out.encoder, err = newParquet(out.sink, schema, o)
	case CSV:
		out.encoder = newCSV(out.sink, schema, o)
	case JSONL:
		out.encoder = newJSONL(out.sink, schema)
	default:
		return nil, unknownFormat(string(f))
	}
	if err != nil {
		return nil, out.settle(err)
	}
	return out, nil
}

type writer struct {
	format  Format
	encoder encoder
	sink    *sink
	err     error // the first failure, after which nothing is encoded
	ended   bool
}

func (w *writer) Write(batch arrow.RecordBatch) error {
	if w.err != nil || batch.NumRows() == 0 {
		return w.err
	}
	err := w.encoder.write(batch)
	if errors.Is(err, ErrFull) {
		return err
	}
	return w.settle(err)
}

func (w *writer) Close() error {
	if w.err != nil {
		w.Abort()
	}
	if w.ended {
		return w.err
	}
	w.ended = true
	return w.settle(w.encoder.finish())
}

func (w *writer) Abort() {
	if !w.ended {
		w.ended = true
		w.encoder.abort()
		w.sink.flush()
	}
}

// settle passes on what a step has written, so that a consumer never waits for
// rows that are encoded, and records the step's failure. The sink's own error
// comes first, because libraries do not always wrap it.
func (w *writer) settle(err error) error {
	w.sink.flush()
	switch {
	case errors.Is(w.sink.err, fault.OutputError):
		w.err = w.sink.err
	case w.sink.err != nil:
		w.err = fault.New(fault.OutputError, "cannot write the output: %w", w.sink.err)
	case err != nil:
		w.err = fault.New(fault.OutputError, "cannot write these rows as %s: %w; choose another format with --to, or leave the field out with --exclude", w.format, err)
	}
	return w.err
}
