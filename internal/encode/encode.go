// Package encode is the contract between package output and its formats. It also has
// the options that only our own front ends set, such as a terminal's width.
package encode

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// BufferSize is how many bytes are collected for one system call.
const BufferSize = 256 << 10

// An Encoder writes batches of one schema in one format.
type Encoder interface {
	// Write borrows the batch until it returns.
	Write(arrow.RecordBatch) error
	// Finish ends a complete output.
	Finish() error
	// Abort ends an incomplete output, in place of Finish.
	Abort()
}

// ErrFull is what Write returns once a table has seen more than [Options.MaxRows]
// rows. It is not a failure: stop reading and finish the output.
var ErrFull = errors.New("the table is full")

// Options adjust an encoder. A format ignores those that do not concern it.
type Options struct {
	// Name, if set, is the file that errors name.
	Name string
	// ArrowFile chooses the IPC file format rather than the stream.
	ArrowFile bool
	// NoCSVGuard leaves alone the text that a spreadsheet would run as a formula.
	NoCSVGuard bool
	// Terminal makes the control codes in CSV cells visible. A table and JSON
	// Lines never hold any.
	Terminal bool
	// Width is the most terminal columns that a table takes; 0 is unlimited.
	Width int
	// Wide makes a table show every column and every value whole, whatever the Width.
	Wide bool
	// ColumnOrder has the dotted paths that a table shows first, after the row number and the time.
	ColumnOrder []string
	// MaxRows is the most rows that a table shows; 0 is all.
	MaxRows int
	// Live draws a table's rows as they come, and not a page at a time.
	Live bool
	// Topic is recorded in a Parquet or MCAP file, as the one that its rows came from.
	Topic string
	// RowGroups, which may be nil, is shared by Parquet writers that are open at once.
	RowGroups *Budget

	// ArrowStream, if set, lays out the messages of an Arrow stream in place of the standard framing.
	ArrowStream func(io.Writer) ipc.PayloadWriter
}

// Apply replaces all options with o. The method value is an output.Option.
func (o Options) Apply(to *Options) { *to = o }
