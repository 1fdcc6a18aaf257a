package remote

import (
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// A Resumer is a sink whose read can be run again. It leaves out the rows and warnings
// that an earlier run has delivered.
type Resumer struct {
	sdk.Sink
	// next is one past the last row delivered; resumed is what it was as this run began.
	next, resumed uint64
	// warned counts the warnings delivered, and repeats those that may come again.
	warned, repeats map[string]int
}

// NewResumer returns a sink that passes on to out.
func NewResumer(out sdk.Sink) *Resumer { return &Resumer{Sink: out, warned: map[string]int{}} }

// Resume begins a run, and returns the request for what is left of the whole.
func (r *Resumer) Resume(whole *sdk.Request) *sdk.Request {
	r.resumed, r.repeats = r.next, maps.Clone(r.warned)
	left := *whole
	left.Rows = whole.Rows.Intersect(scan.MaskOf(scan.Range{Start: r.resumed, End: math.MaxUint64}))
	return &left
}

// Write leaves it to the sink to refuse a batch that is not whole.
func (r *Resumer) Write(batch scan.Batch) error {
	if wire.Complete(&batch) == nil && batch.Len() > 0 {
		rows := batch.RowNumbers.Uint64Values()
		r.next = max(r.next, rows[len(rows)-1]+1)
		if repeated, _ := slices.BinarySearch(rows, r.resumed); repeated > 0 {
			batch = dropFirst(batch, repeated)
		}
	}
	return r.Sink.Write(batch)
}

// Warn remembers only so many warnings. Past those, one may be repeated, and is never lost.
func (r *Resumer) Warn(warning *fault.Error) error {
	const maxRemembered = 1024
	key, _ := warning.MarshalJSON() // It has only text and integers.
	if r.repeats[string(key)] > 0 {
		r.repeats[string(key)]--
		return nil
	}
	if len(r.warned) < maxRemembered {
		r.warned[string(key)]++
	}
	return r.Sink.Warn(warning)
}

func dropFirst(b scan.Batch, n int) scan.Batch {
	defer b.Release()
	return scan.Batch{
		Values: b.Values.NewSlice(int64(n), int64(b.Len())), RowNumbers: rest(b.RowNumbers, n),
		LogTime: rest(b.LogTime, n), PublishTime: rest(b.PublishTime, n), ExactClock: rest(b.ExactClock, n),
	}
}

func rest[A interface {
	arrow.Array
	comparable
}](values A, n int) (none A) {
	if values == none {
		return none
	}
	return array.NewSlice(values, int64(n), int64(values.Len())).(A)
}
