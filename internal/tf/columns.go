package tf

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// child returns the field of a struct that has the first of the names, or nil.
func child(parent arrow.Array, names ...string) arrow.Array {
	if s, ok := parent.(*array.Struct); ok {
		for _, name := range names {
			if i, ok := s.DataType().(*arrow.StructType).FieldIdx(name); ok {
				return s.Field(i)
			}
		}
	}
	return nil
}

type number interface {
	int32 | uint32 | int64 | uint64 | float32 | float64
}

// numbers returns a reader of a column, which gives 0 for null, or nil if it has no numbers.
func numbers[T number](column arrow.Array) func(int) T {
	switch c := column.(type) {
	case *array.Float64:
		return converted[T](c, c.Values())
	case *array.Float32:
		return converted[T](c, c.Values())
	case *array.Int64:
		return converted[T](c, c.Values())
	case *array.Uint64:
		return converted[T](c, c.Values())
	case *array.Int32:
		return converted[T](c, c.Values())
	case *array.Uint32:
		return converted[T](c, c.Values())
	}
	return nil
}

func converted[T, Stored number](column arrow.Array, values []Stored) func(int) T {
	hasNulls := column.NullN() > 0
	return func(i int) T {
		if hasNulls && column.IsNull(i) {
			return 0
		}
		return T(values[i])
	}
}

// texts returns a reader of a column, which gives "" for null, or nil if it has no text.
func texts(column arrow.Array) func(int) string {
	c, ok := column.(interface{ Value(i int) string })
	if !ok {
		return nil
	}
	return func(i int) string {
		if column.IsNull(i) {
			return ""
		}
		return c.Value(i)
	}
}

// Stamps returns a reader of a column of times, in nanoseconds, or nil if the column is neither
// a timestamp nor a struct of seconds and nanoseconds. The reader gives orElse for null.
func Stamps(column arrow.Array) func(i int, orElse int64) int64 {
	var nanos func(int) int64
	if c, ok := column.(*array.Timestamp); ok {
		unit := int64(c.DataType().(*arrow.TimestampType).Unit.Multiplier())
		nanos = func(i int) int64 { return int64(c.Value(i)) * unit }
	} else {
		whole := numbers[int64](child(column, "sec", "secs", "seconds", "tv_sec"))
		part := numbers[int64](child(column, "nanosec", "nsec", "nsecs", "nanos", "nanoseconds", "tv_nsec"))
		if whole == nil || part == nil {
			return nil
		}
		nanos = func(i int) int64 { return whole(i)*1e9 + part(i) }
	}
	return func(i int, orElse int64) int64 {
		if column.IsNull(i) {
			return orElse
		}
		return nanos(i)
	}
}
