package points

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// These read a message's fields in whichever type its encoding gave them. A field that is
// absent is a nil array, and like a null has the zero value.

func columnOf(rows arrow.RecordBatch, name string) arrow.Array {
	if i := rows.Schema().FieldIndices(name); len(i) > 0 {
		return rows.Column(i[0])
	}
	return nil
}

func childOf(values arrow.Array, name string) arrow.Array {
	if s, ok := values.(*array.Struct); ok {
		if i, ok := s.DataType().(*arrow.StructType).FieldIdx(name); ok {
			return s.Field(i)
		}
	}
	return nil
}

func isAbsent(values arrow.Array, i int) bool { return values == nil || values.IsNull(i) }

func numberAt(values arrow.Array, i int) float64 {
	if isAbsent(values, i) {
		return 0
	}
	switch v := values.(type) {
	case *array.Float32:
		return float64(v.Value(i))
	case *array.Float64:
		return v.Value(i)
	case *array.Uint8:
		return float64(v.Value(i))
	case *array.Uint16:
		return float64(v.Value(i))
	case *array.Uint32:
		return float64(v.Value(i))
	case *array.Uint64:
		return float64(v.Value(i))
	case *array.Int8:
		return float64(v.Value(i))
	case *array.Int16:
		return float64(v.Value(i))
	case *array.Int32:
		return float64(v.Value(i))
	case *array.Int64:
		return float64(v.Value(i))
	}
	return 0
}

// sizeAt returns a count or an offset. One that is no uint32 gives 2³², which no data can
// satisfy.
func sizeAt(values arrow.Array, i int) int64 {
	if v := numberAt(values, i); v >= 0 && v < 1<<32 {
		return int64(v)
	}
	return 1 << 32
}

func textAt(values arrow.Array, i int) string {
	if v, ok := values.(*array.String); ok && v.IsValid(i) {
		return v.Value(i)
	}
	return ""
}

func boolAt(values arrow.Array, i int) bool {
	v, ok := values.(*array.Boolean)
	return ok && v.IsValid(i) && v.Value(i)
}

// listAt returns the items of all lists, and which of them are the i-th list's.
func listAt(values arrow.Array, i int) (items arrow.Array, from, to int) {
	list, ok := values.(array.ListLike)
	if !ok || list.IsNull(i) {
		return nil, 0, 0
	}
	start, end := list.ValueOffsets(i)
	return list.ListValues(), int(start), int(end)
}

func bytesAt(values arrow.Array, i int) []byte {
	if v, ok := values.(*array.Binary); ok && v.IsValid(i) {
		return v.Value(i)
	}
	if items, from, to := listAt(values, i); to > from {
		return items.(*array.Uint8).Uint8Values()[from:to]
	}
	return nil
}
