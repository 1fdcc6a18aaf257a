package expr

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// An evaluation is the state of one program on one batch.
type evaluation struct {
	batch *array.Struct
	// top is the frame of the batch's rows, and reduced has what each reduction gave in it.
	top     *frame
	reduced map[*reduction]value
	// buffers and arrays go back to the pool at the end, unless the result has them.
	buffers map[unsafe.Pointer]*memory.Buffer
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
}

func newFrame(rows arrow.RecordBatch) *frame {
	f := &frame{n: int(rows.NumRows()), evaluation: &evaluation{
		batch: array.RecordToStructArray(rows), reduced: map[*reduction]value{}, buffers: map[unsafe.Pointer]*memory.Buffer{},
	}}
	f.top = f
	return f
}

func (e *evaluation) release() {
	e.batch.Release()
	e.releaseScratch()
}

// scoped runs a function whose values are not used after it.
func (e *evaluation) scoped(run func()) {
	reduced, buffers, arrays := e.reduced, e.buffers, e.arrays
	e.reduced, e.buffers, e.arrays = map[*reduction]value{}, map[unsafe.Pointer]*memory.Buffer{}, nil
	run()
	e.releaseScratch()
	e.reduced, e.buffers, e.arrays = reduced, buffers, arrays
}

func (e *evaluation) releaseScratch() {
	for _, a := range e.arrays {
		a.Release()
	}
	for _, b := range e.buffers {
		b.Release()
	}
}

func (f *frame) fail(slot int, cause *fault.Error) {
	if f.err != nil {
		return
	}
	if f.rows != nil {
		slot = int(f.rows[slot])
	}
	if numbers, ok := f.batch.Field(0).(*array.Uint64); ok {
		cause = cause.AtRow(numbers.Value(slot))
	}
	f.err = cause
}

// scratch returns n zeros from the pool.
func scratch[T any](f *frame, n int) []T {
	var zero T
	bytes := column.Alloc(max(1, n) * int(unsafe.Sizeof(zero)))
	clear(bytes)
	start := unsafe.Pointer(unsafe.SliceData(bytes))
	f.buffers[start] = column.Buffer(bytes)
	return unsafe.Slice((*T)(start), max(1, n))[:n]
}

// bufferOf returns the buffer of a slice that scratch gave.
func bufferOf[T any](f *frame, values []T) *memory.Buffer {
	return f.buffers[unsafe.Pointer(unsafe.SliceData(values))]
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

func (v value) isNull(slot int) bool { return v.null != nil && v.null[slot] }

func (v value) index(slot int) int {
	if v.at == nil {
		return slot
	}
	return int(v.at[slot])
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

func (f *frame) newArray(t arrow.DataType, values *memory.Buffer, null []bool) arrow.Array {
	var validity *memory.Buffer
	nulls := 0
	if null != nil {
		validity = f.bitmap(null, false)
		nulls = f.n - bitutil.CountSetBits(validity.Bytes(), 0, f.n)
	}
	data := array.NewData(t, f.n, []*memory.Buffer{validity, values}, nil, nulls, 0)
	defer data.Release()
	return f.keep(array.MakeFromData(data))
}

func (f *frame) keep(a arrow.Array) arrow.Array {
	f.arrays = append(f.arrays, a)
	return a
}

func (f *frame) bitmap(flags []bool, set bool) *memory.Buffer {
	bits := scratch[byte](f, (f.n+7)/8)
	for i, flag := range flags {
		if flag == set {
			bitutil.SetBit(bits, i)
		}
	}
	return bufferOf(f, bits)
}

// computed makes a value of numbers in a slice that scratch gave.
func computed[T int64 | float64](f *frame, numbers []T, null []bool) value {
	return value{array: f.newArray(arrow.GetDataType[T](), bufferOf(f, numbers), null), null: null}
}

// array returns a value as an array, which lasts as long as the evaluation.
func (f *frame) array(v value) arrow.Array {
	if v.array == nil {
		return f.newArray(arrow.FixedWidthTypes.Boolean, f.bitmap(v.truths, true), v.null)
	}
	if v.at == nil && count(v.null) == v.array.NullN() {
		return v.array
	}
	t := v.array.DataType()
	if fixed, ok := t.(arrow.FixedWidthDataType); ok && t.ID() != arrow.DICTIONARY && t.ID() != arrow.FIXED_SIZE_BINARY {
		switch fixed.BitWidth() {
		case 8:
			return f.newArray(t, bufferOf(f, load[uint8, uint8](f, v)), v.null)
		case 32:
			return f.newArray(t, bufferOf(f, load[uint32, uint32](f, v)), v.null)
		case 64:
			return f.newArray(t, bufferOf(f, load[uint64, uint64](f, v)), v.null)
		}
	}
	b := column.NewBuilder(t)
	defer b.Release()
	for i := 0; i < f.n; i++ {
		if v.isNull(i) {
			b.AppendNull()
			continue
		}
		from := v.index(i)
		for i+1 < f.n && !v.isNull(i+1) && v.index(i+1) == v.index(i)+1 {
			i++
		}
		b.AppendRange(v.array, from, v.index(i)+1)
	}
	return f.keep(b.Finish())
}

func count(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

func (f *frame) takeRows(rows arrow.RecordBatch, at []int32) arrow.RecordBatch {
	kept := &frame{evaluation: f.evaluation, n: len(at)}
	columns := make([]arrow.Array, rows.NumCols())
	for i, values := range rows.Columns() {
		columns[i] = kept.array(kept.withOwnNulls(value{array: values, at: at}))
	}
	return array.NewRecordBatch(rows.Schema(), columns, int64(len(at)))
}
