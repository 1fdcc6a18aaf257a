package expr

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// An evaluation is the state of one program on one batch.
type evaluation struct {
	batch arrow.RecordBatch
	// top is the frame of the batch's rows. reduced has what the inner parts of a reduction gave there.
	top     *frame
	reduced map[*node]value
	// buffers and arrays are in use, the latest last.
	buffers []*memory.Buffer
	arrays  []arrow.Array
	// err is the first error. Evaluation goes on, and its result is dropped.
	err error
}

// A frame is the n slots for which a node gives a value: rows, or the items of their lists.
type frame struct {
	*evaluation
	n int
	// rows has each slot's row, and items its place in the lists of each depth. Both are nil for rows.
	rows  []int32
	items [][]int32
	// parents has each slot's own in the frame around this one.
	parents []int32
	// filler marks the slots that stand in for an empty inner list. It may be nil.
	filler []bool
}

func newFrame(rows arrow.RecordBatch) *frame {
	f := &frame{n: int(rows.NumRows()), evaluation: &evaluation{batch: rows, reduced: map[*node]value{}}}
	f.top = f
	return f
}

// A mark is how many buffers and arrays were in use at some moment.
type mark struct{ buffers, arrays int }

func (e *evaluation) mark() mark { return mark{len(e.buffers), len(e.arrays)} }

// releaseSince releases what has been allocated after a mark, except for the parts of one value.
func (e *evaluation) releaseSince(m mark, kept value) {
	e.arrays = releaseFrom(e.arrays, m.arrays, func(a arrow.Array) bool { return a == kept.array })
	e.buffers = releaseFrom(e.buffers, m.buffers, func(b *memory.Buffer) bool {
		return holds(b, kept.at) || holds(b, kept.truths) || holds(b, kept.null)
	})
}

func releaseFrom[T interface{ Release() }](all []T, first int, keep func(T) bool) []T {
	kept := all[:first]
	for _, item := range all[first:] {
		if keep(item) {
			kept = append(kept, item)
		} else {
			item.Release()
		}
	}
	return kept
}

func holds[T any](b *memory.Buffer, values []T) bool {
	return unsafe.Pointer(unsafe.SliceData(b.Bytes())) == unsafe.Pointer(unsafe.SliceData(values))
}

func (f *frame) fail(slot int, cause *fault.Error) {
	if f.err != nil {
		return
	}
	if f.rows != nil {
		slot = int(f.rows[slot])
	}
	if numbers, ok := f.batch.Column(0).(*array.Uint64); ok {
		cause = cause.AtRow(numbers.Value(slot))
	}
	f.err = cause
}

// scratch returns n zeros from the pool.
func scratch[T any](f *frame, n int) []T {
	var zero T
	bytes := column.Alloc(max(1, n) * int(unsafe.Sizeof(zero)))
	clear(bytes)
	f.buffers = append(f.buffers, column.Buffer(bytes))
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), max(1, n))[:n]
}

// bufferOf returns the buffer of a slice that scratch gave.
func bufferOf[T any](f *frame, values []T) *memory.Buffer {
	i := len(f.buffers) - 1
	for !holds(f.buffers[i], values) {
		i--
	}
	return f.buffers[i]
}

// A value has something for each slot of a frame. Stored values are not copied, but pointed at.
type value struct {
	array arrow.Array
	// at has each slot's index in array, which means nothing in a null slot. If nil, it is the slot.
	at []int32
	// truths stands in for array if the value is the result of a test.
	truths []bool
	// null is nil if no slot is.
	null []bool
}

func (v *value) isNull(slot int) bool { return v.null != nil && v.null[slot] }

func (v *value) index(slot int) int {
	if v.at == nil {
		return slot
	}
	return int(v.at[slot])
}

// repeats reports whether a slot is sure to have the value of the one before it.
func (v *value) repeats(slot int) bool {
	return slot > 0 && v.at != nil && v.at[slot] == v.at[slot-1] && v.isNull(slot) == v.isNull(slot-1)
}

// withOwnNulls adds the nulls of the array that v has just been pointed at.
func (f *frame) withOwnNulls(v value) value {
	if v.array.NullN() == 0 {
		return v
	}
	null, all := scratch[bool](f, f.n), v.array.NullN() == v.array.Len()
	for i := range null {
		null[i] = all || v.isNull(i) || v.array.IsNull(v.index(i))
	}
	v.null = null
	return v
}

func (f *frame) eitherNull(a, b []bool) []bool {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	null := scratch[bool](f, f.n)
	for i := range null {
		null[i] = a[i] || b[i]
	}
	return null
}

// take returns values[at[i]] for each i. Nil stays nil.
func take[T any](f *frame, values []T, at []int32) []T {
	if values == nil {
		return nil
	}
	out := scratch[T](f, len(at))
	for i, from := range at {
		out[i] = values[from]
	}
	return out
}
