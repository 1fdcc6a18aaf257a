package cell

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Stamps returns a reader of a column of times, in nanoseconds, or nil if the column is neither
// a timestamp nor a struct of seconds and nanoseconds. The reader gives orElse for null.
func Stamps(values arrow.Array) func(i int, orElse int64) int64 {
	var nanos func(int) int64
	if v, ok := values.(*array.Timestamp); ok {
		unit := int64(v.DataType().(*arrow.TimestampType).Unit.Multiplier())
		nanos = func(i int) int64 { return int64(v.Value(i)) * unit }
	} else {
		whole, part := Child(values, "sec", "secs", "seconds", "tv_sec"), Child(values, "nanosec", "nsec", "nsecs", "nanos", "nanoseconds", "tv_nsec")
		if whole == nil || part == nil || !IsNumber(whole.DataType()) || !IsNumber(part.DataType()) {
			return nil
		}
		nanos = func(i int) int64 { return int64(Number(whole, i))*1e9 + int64(Number(part, i)) }
	}
	return func(i int, orElse int64) int64 {
		if values.IsNull(i) {
			return orElse
		}
		return nanos(i)
	}
}
