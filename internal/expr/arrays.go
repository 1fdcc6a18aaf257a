package expr

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
)

// This file turns values into Arrow arrays.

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

// array returns a value as an array, which lasts until the node at hand has its own.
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
		case 16:
			return f.newArray(t, bufferOf(f, load[uint16, uint16](f, v)), v.null)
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

// operand returns a value for package filter to compare. Text is not copied, since the same
// long one may be in every slot.
func (f *frame) operand(v value) arrow.Array {
	if v.at == nil || !isText(v.array.DataType()) {
		return f.array(v)
	}
	return &textView{v.array, v, f.n, texts(v.array)}
}

// A textView has as much of a binary array as a comparison uses.
type textView struct {
	arrow.Array
	slots value
	n     int
	text  func(index int) string
}

func (t *textView) Len() int             { return t.n }
func (t *textView) NullN() int           { return count(t.slots.null) }
func (t *textView) IsNull(slot int) bool { return t.slots.isNull(slot) }

func (t *textView) Value(slot int) []byte {
	if t.IsNull(slot) {
		return nil
	}
	text := t.text(t.slots.index(slot))
	return unsafe.Slice(unsafe.StringData(text), len(text))
}
