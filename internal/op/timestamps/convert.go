package timestamps

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
)

// convert returns data in another type, for the caller to release. It copies only the times
// whose unit changes.
func convert(data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	if arrow.TypeEqual(data.DataType(), to) {
		data.Retain()
		return data, nil
	}
	if stamp, ok := to.(*arrow.TimestampType); ok {
		return convertTimes(data, stamp)
	}
	var children []arrow.ArrayData
	defer func() {
		for _, child := range children {
			child.Release()
		}
	}()
	for i, f := range to.(arrow.NestedType).Fields() {
		child, err := convert(data.Children()[i], f.Type)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}

// convertTimes takes timestamps, or int64 nanoseconds.
func convertTimes(data arrow.ArrayData, to *arrow.TimestampType) (arrow.ArrayData, error) {
	from, buffers := arrow.Nanosecond, data.Buffers()
	if stamp, ok := data.DataType().(*arrow.TimestampType); ok {
		from = stamp.Unit
	}
	if from == to.Unit || data.Len() == 0 {
		return array.NewData(to, data.Len(), buffers, nil, data.NullN(), data.Offset()), nil
	}
	// The bitmap is shared, so the values keep their offset.
	offset := data.Offset()
	scaled := column.Buffer(column.Alloc((offset + data.Len()) * arrow.Int64SizeBytes))
	defer scaled.Release()
	clear(scaled.Bytes()[:offset*arrow.Int64SizeBytes])
	times, out := arrow.GetValues[int64](data, 1), arrow.GetData[int64](scaled.Bytes())[offset:]
	if from > to.Unit {
		toMicroseconds(out, times)
	} else {
		factor := int64(from.Multiplier() / to.Unit.Multiplier())
		limit := math.MaxInt64 / factor
		for i, t := range times {
			if (t > limit || t < -limit) && (data.NullN() == 0 || buffers[0] == nil || bitutil.BitIsSet(buffers[0].Bytes(), offset+i)) {
				return nil, outOfRange(t, from, to.Unit)
			}
			out[i] = t * factor
		}
	}
	return array.NewData(to, data.Len(), []*memory.Buffer{buffers[0], scaled}, nil, data.NullN(), offset), nil
}

// toMicroseconds rounds down, so that before 1970 too it only drops the last digits of the text.
func toMicroseconds(out, nanos []int64) {
	for i, t := range nanos {
		if out[i] = t / 1000; t%1000 < 0 {
			out[i]--
		}
	}
}
