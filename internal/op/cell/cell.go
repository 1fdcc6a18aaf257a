// Package cell reads a message's fields in whichever type its encoding gave them. A field that
// is absent is a nil array, and like a null has the zero value.
package cell

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Column returns the column of that name, or nil.
func Column(rows arrow.RecordBatch, name string) arrow.Array {
	if i := rows.Schema().FieldIndices(name); len(i) > 0 {
		return rows.Column(i[0])
	}
	return nil
}

// Child returns a struct's field with the first of the names that it has, or nil.
func Child(values arrow.Array, names ...string) arrow.Array {
	if s, ok := values.(*array.Struct); ok {
		for _, name := range names {
			if i, ok := s.DataType().(*arrow.StructType).FieldIdx(name); ok {
				return s.Field(i)
			}
		}
	}
	return nil
}

// IsAbsent reports whether the field is absent or its value null.
func IsAbsent(values arrow.Array, i int) bool { return values == nil || values.IsNull(i) }

// Number returns a number of any type.
func Number(values arrow.Array, i int) float64 {
	if IsAbsent(values, i) {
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

// Size returns a count or an offset. One that is no uint32 gives 2³², which no data can
// satisfy.
func Size(values arrow.Array, i int) int64 {
	if v := Number(values, i); v >= 0 && v < 1<<32 {
		return int64(v)
	}
	return 1 << 32
}

// Text returns a string.
func Text(values arrow.Array, i int) string {
	if v, ok := values.(*array.String); ok && v.IsValid(i) {
		return v.Value(i)
	}
	return ""
}

// Bool returns a boolean.
func Bool(values arrow.Array, i int) bool {
	v, ok := values.(*array.Boolean)
	return ok && v.IsValid(i) && v.Value(i)
}

// List returns the items of all lists, and which of them are the i-th list's.
func List(values arrow.Array, i int) (items arrow.Array, from, to int) {
	list, ok := values.(array.ListLike)
	if !ok || list.IsNull(i) {
		return nil, 0, 0
	}
	start, end := list.ValueOffsets(i)
	return list.ListValues(), int(start), int(end)
}

// Bytes returns a value of a type for which [IsBytes] holds.
func Bytes(values arrow.Array, i int) []byte {
	if v, ok := values.(*array.Binary); ok && v.IsValid(i) {
		return v.Value(i)
	}
	if items, from, to := List(values, i); to > from {
		return items.(*array.Uint8).Uint8Values()[from:to]
	}
	return nil
}

// TypeOf returns a column's type, which is null if it is absent.
func TypeOf(schema *arrow.Schema, name string) arrow.DataType {
	if i := schema.FieldIndices(name); len(i) > 0 {
		return schema.Field(i[0]).Type
	}
	return arrow.Null
}

// IsBool reports whether [Bool] reads the type.
func IsBool(t arrow.DataType) bool { return t.ID() == arrow.BOOL }

// IsNumber reports whether [Number] reads the type.
func IsNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || t.ID() == arrow.FLOAT32 || t.ID() == arrow.FLOAT64
}

// IsBytes reports whether the type is binary, or a list of bytes.
func IsBytes(t arrow.DataType) bool {
	return t.ID() == arrow.BINARY || IsListOf(func(item arrow.DataType) bool { return item.ID() == arrow.UINT8 })(t)
}

// IsListOf returns a test for lists whose items pass another.
func IsListOf(is func(arrow.DataType) bool) func(arrow.DataType) bool {
	return func(t arrow.DataType) bool {
		list, ok := t.(arrow.ListLikeType)
		return ok && is(list.Elem())
	}
}
