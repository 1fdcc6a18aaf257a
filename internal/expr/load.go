package expr

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/internal/filter"
)

// isInteger includes the types of time, whose values are ticks.
func isInteger(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || isTime(t) }

func isTime(t arrow.DataType) bool {
	_, hasUnit := t.(arrow.TemporalWithUnit)
	return hasUnit || t.ID() == arrow.DATE32 || t.ID() == arrow.DATE64
}

func isNumber(t arrow.DataType) bool {
	return isInteger(t) || arrow.IsFloating(t.ID()) || arrow.IsDecimal(t.ID()) || t.ID() == arrow.NULL
}

func isText(t arrow.DataType) bool {
	return t.ID() == arrow.STRING || t.ID() == arrow.BINARY || t.ID() == arrow.FIXED_SIZE_BINARY
}

func isList(t arrow.DataType) bool {
	_, ok := t.(arrow.ListLikeType)
	return ok
}

func itemType(list arrow.DataType) arrow.DataType { return list.(arrow.ListLikeType).Elem() }

// load copies a value's numbers, and leaves zero in its null slots.
func load[From, To arrow.NumericType](f *frame, v value) []To {
	stored, out := arrow.GetValues[From](v.array.Data(), 1), scratch[To](f, f.n)
	if v.at == nil && v.null == nil {
		for i, x := range stored[:len(out)] {
			out[i] = To(x)
		}
		return out
	}
	if v.null == nil {
		for i, index := range v.at {
			out[i] = To(stored[index])
		}
		return out
	}
	for i := range out {
		if !v.isNull(i) {
			out[i] = To(stored[v.index(i)])
		}
	}
	return out
}

func loadIntegers[To int64 | uint64 | float64](f *frame, v value) []To {
	switch t := v.array.DataType(); t.ID() {
	case arrow.INT8:
		return load[int8, To](f, v)
	case arrow.INT16:
		return load[int16, To](f, v)
	case arrow.INT32, arrow.DATE32, arrow.TIME32:
		return load[int32, To](f, v)
	case arrow.UINT8:
		return load[uint8, To](f, v)
	case arrow.UINT16:
		return load[uint16, To](f, v)
	case arrow.UINT32:
		return load[uint32, To](f, v)
	case arrow.UINT64:
		return load[uint64, To](f, v)
	}
	return load[int64, To](f, v)
}

// each returns what get gives for the index of each slot that is not null. A row's value, which
// is in the slots of all its items, is worked out once.
func each[T any](f *frame, v value, get func(index int) T) []T {
	out := scratch[T](f, f.n)
	for i := range out {
		if v.repeats(i) {
			out[i] = out[i-1]
		} else if !v.isNull(i) {
			out[i] = get(v.index(i))
		}
	}
	return out
}

// floats returns any numbers as floats, which must not be changed.
func (f *frame) floats(v value) []float64 {
	switch a := v.array.(type) {
	case *array.Float64:
		if v.at == nil {
			return a.Float64Values()
		}
		return load[float64, float64](f, v)
	case *array.Float32:
		return load[float32, float64](f, v)
	case *array.Float16:
		return each(f, v, func(i int) float64 { return float64(a.Value(i).Float32()) })
	case *array.Null:
		return scratch[float64](f, f.n)
	}
	if t, ok := v.array.DataType().(arrow.DecimalType); ok {
		decimal := filter.Decimals(v.array)
		return each(f, v, func(i int) float64 { return decimal(i).ToFloat64(t.GetScale()) })
	}
	return loadIntegers[float64](f, v)
}

func (f *frame) bools(v value) []bool {
	if v.array == nil {
		return v.truths
	}
	if a, ok := v.array.(*array.Boolean); ok {
		return each(f, v, a.Value)
	}
	return scratch[bool](f, f.n) // The null type.
}

// texts gives access to text or binary values without copying them.
func texts(values arrow.Array) func(index int) string {
	switch a := values.(type) {
	case *array.String:
		return a.Value
	case interface{ Value(int) []byte }:
		return func(i int) string { return unsafe.String(unsafe.SliceData(a.Value(i)), len(a.Value(i))) }
	}
	return values.ValueStr
}

// bounds returns where the items of a slot's list are in the array of all items.
func (v *value) bounds(lists array.ListLike, slot int) (from, to int) {
	if v.isNull(slot) {
		return 0, 0
	}
	start, end := lists.ValueOffsets(v.index(slot))
	return int(start), int(end)
}
