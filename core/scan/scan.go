// Package scan holds what the executor and a decoder say to each other about
// rows: which ones are wanted, where they lie, and the batches that carry them.
package scan

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Window is a span of nanoseconds with both ends included.
type Window struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// Contains reports whether t lies in w.
func (w Window) Contains(t int64) bool { return w.Start <= t && t <= w.End }

// Overlaps reports whether some time lies in both windows.
func (w Window) Overlaps(other Window) bool {
	return max(w.Start, other.Start) <= min(w.End, other.End)
}

// Hull returns the smallest window that holds both.
func (w Window) Hull(other Window) Window {
	return Window{Start: min(w.Start, other.Start), End: max(w.End, other.End)}
}

// A ClockKind says where a row's time comes from.
type ClockKind string

// The kinds of clock. Log and publish time are message times: the container
// stores them beside the message, in nanoseconds.
const (
	LogTime     ClockKind = "message_log_time"
	PublishTime ClockKind = "message_publish_time"
	FieldTime   ClockKind = "schema_field"
	RowNumber   ClockKind = "row_number"
)

// A Clock gives each row of a topic a time.
type Clock struct {
	Kind ClockKind
	// Field is the path of a FieldTime clock.
	Field []string
	// Unit is that of a FieldTime clock's numbers: "s", "ms", "us" or "ns".
	Unit string
}

// A Batch is a run of a topic's rows, in stored order. Every array that is set
// has as many rows as Values.
type Batch struct {
	// Values has one column per top-level field, and may have none.
	Values arrow.RecordBatch
	// RowNumbers gives each row's position among the topic's stored rows, counted
	// from 0 and strictly rising. If it is nil, they count up from FirstRow.
	RowNumbers *array.Uint64
	FirstRow   uint64
	// LogTime and PublishTime must be set when the request asks for them.
	LogTime, PublishTime *array.Int64
	// ExactClock may repeat the request's FieldTime clock, in the field's own unit,
	// where the field's type would lose digits: a text format returns the decimal
	// that it read beside the float. Where it is null the field counts.
	ExactClock *array.Decimal128
}

// Len returns the number of rows.
func (b Batch) Len() int { return int(b.Values.NumRows()) }

// Release gives up the batch's reference to each of its arrays.
func (b Batch) Release() {
	if b.Values != nil {
		b.Values.Release()
	}
	if b.RowNumbers != nil {
		b.RowNumbers.Release()
	}
	if b.LogTime != nil {
		b.LogTime.Release()
	}
	if b.PublishTime != nil {
		b.PublishTime.Release()
	}
	if b.ExactClock != nil {
		b.ExactClock.Release()
	}
}

// A Split is a run of rows that decodes without the rest of the file. A topic's
// splits are in order, do not overlap, and together hold all of its rows.
type Split struct {
	// Rows ends at math.MaxUint64 in a last split whose count is unknown.
	Rows Range
	// Bytes are the parts of the file that decoding the split reads, if known.
	Bytes []Range
	// LogTime and PublishTime bound the message times; nil is unknown.
	LogTime, PublishTime *Window
	// Columns bounds the columns that were asked about, in that order. It may be
	// empty.
	Columns []Bounds
}

// Bounds says what a split may hold in one scalar column. The zero value says
// nothing.
type Bounds struct {
	// No value is below Min or above Max, leaving aside nulls and NaN. Each is nil
	// when unknown, and otherwise an int64 (also for timestamps, in their stored
	// unit), uint64, float64, bool, or string (compared by bytes). A decimal has none.
	Min, Max any
	// NoNulls and OnlyNulls are set where that is certain.
	NoNulls, OnlyNulls bool
}
