package core

import (
	"cmp"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/timeofday"
)

// A timeState says what a row has in the place of a time.
type timeState uint8

const (
	hasTime timeState = iota
	nullTime
	notFinite
	partOfNanosecond
	notTimeOfDay
)

// A timeReader returns the stored time of a batch's i-th row.
type timeReader func(i int) (nanos, timeState)

// readyTimes returns the column that holds a batch's final times as it stands,
// as most do, or nil. The batch keeps the reference.
func (c *clock) readyTimes(b scan.Batch) *array.Int64 {
	if c.offset != 0 || len(c.terms) > 1 || len(c.terms) == 1 && c.terms[0].exponent != 0 || len(c.Field) > 1 || b.ExactClock != nil {
		return nil
	}
	if times, ok := c.levels(b)[0].(*array.Int64); ok && times.NullN() == 0 {
		return times
	}
	return nil
}

// levels returns the clock's column, after the structs that hold it.
func (c *clock) levels(b scan.Batch) []arrow.Array {
	switch c.Kind {
	case scan.LogTime:
		return []arrow.Array{b.LogTime}
	case scan.PublishTime:
		return []arrow.Array{b.PublishTime}
	case scan.RowNumber:
		return []arrow.Array{b.RowNumbers}
	}
	return columnLevels(b.Values, c.Field)
}

// columnLevels returns the arrays along a path through structs, which must exist.
func columnLevels(batch arrow.RecordBatch, path []string) []arrow.Array {
	levels := []arrow.Array{batch.Column(batch.Schema().FieldIndices(path[0])[0])}
	for _, name := range path[1:] {
		levels = append(levels, childNamed(levels[len(levels)-1], name))
	}
	return levels
}

func childNamed(parent arrow.Array, name string) arrow.Array {
	i, _ := parent.DataType().(*arrow.StructType).FieldIdx(name)
	return parent.(*array.Struct).Field(i)
}

func (c *clock) reader(b scan.Batch) timeReader {
	if c.Kind != scan.FieldTime {
		return term{}.reader(c.levels(b), nil)
	}
	exact := b.ExactClock
	if len(c.terms[0].path) > len(c.Field) {
		exact = nil // It can only repeat a scalar.
	}
	read := c.terms[0].reader(columnLevels(b.Values, c.terms[0].path), exact)
	for _, t := range c.terms[1:] {
		read = sumReader(read, t.reader(columnLevels(b.Values, t.path), nil))
	}
	return read
}

func sumReader(readWhole, readPart timeReader) timeReader {
	return func(i int) (nanos, timeState) {
		whole, wholeState := readWhole(i)
		part, partState := readPart(i)
		if wholeState == nullTime || partState == nullTime {
			return nanos{}, nullTime
		}
		added, fits := part.int64()
		if !fits {
			whole.hi = outOfRange
		}
		return whole.add(added), cmp.Or(wholeState, partState)
	}
}

// reader reads the last of the levels, or else exact where that has a value.
func (t term) reader(levels []arrow.Array, exact *array.Decimal128) (read timeReader) {
	switch leaf := levels[len(levels)-1].(type) {
	case *array.String:
		read = timeOfDayReader(leaf)
	case *array.Date32:
		read = func(i int) (nanos, timeState) { return fromDays(int32(leaf.Value(i))), hasTime }
	default:
		if t.isUnsigned {
			read = signedReader(arrow.GetValues[uint32](leaf.Data(), 1), t.exponent)
		} else {
			read = numberReader(leaf, t.exponent)
		}
	}
	if exact != nil {
		read = preferExact(exact, numberReader(exact, t.exponent), read)
	}
	for _, level := range levels {
		if level.NullN() > 0 {
			read = unlessNull(level, read)
		}
	}
	return read
}

func timeOfDayReader(texts *array.String) timeReader {
	var parser timeofday.Parser
	return func(i int) (nanos, timeState) {
		text := strings.TrimSpace(texts.Value(i))
		if text == "" {
			return nanos{}, nullTime
		}
		if sinceMidnight, ok := parser.Parse(text); ok {
			return fromInt(int64(sinceMidnight)), hasTime
		}
		return nanos{}, notTimeOfDay
	}
}

func unlessNull(level arrow.Array, read timeReader) timeReader {
	return func(i int) (nanos, timeState) {
		if level.IsNull(i) {
			return nanos{}, nullTime
		}
		return read(i)
	}
}

func preferExact(exact arrow.Array, readExact, readField timeReader) timeReader {
	return func(i int) (nanos, timeState) {
		if exact.IsNull(i) {
			return readField(i)
		}
		// It stands in for a float, so it is rounded as the float would be.
		n, _ := readExact(i)
		return n, hasTime
	}
}

func numberReader(values arrow.Array, exponent int) timeReader {
	data := values.Data()
	if t, ok := values.DataType().(arrow.DecimalType); ok {
		return decimalReader(values, exponent-int(t.GetScale()))
	}
	switch values := values.(type) {
	case *array.Int8:
		return signedReader(values.Int8Values(), exponent)
	case *array.Int16:
		return signedReader(values.Int16Values(), exponent)
	case *array.Int32, *array.Time32:
		return signedReader(arrow.GetValues[int32](data, 1), exponent)
	case *array.Uint8:
		return signedReader(values.Uint8Values(), exponent)
	case *array.Uint16:
		return signedReader(values.Uint16Values(), exponent)
	case *array.Uint32:
		return signedReader(values.Uint32Values(), exponent)
	case *array.Uint64:
		return func(i int) (nanos, timeState) { return nanos{lo: values.Value(i)}.shift(exponent), hasTime }
	case *array.Float16:
		return floatReader(func(i int) float64 { return float64(values.Value(i).Float32()) }, exponent)
	case *array.Float32:
		return floatReader(func(i int) float64 { return float64(values.Value(i)) }, exponent)
	case *array.Float64:
		return floatReader(values.Value, exponent)
	}
	return signedReader(arrow.GetValues[int64](data, 1), exponent)
}

func signedReader[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](values []T, exponent int) timeReader {
	return func(i int) (nanos, timeState) { return fromInt(int64(values[i])).shift(exponent), hasTime }
}

func floatReader(value func(int) float64, exponent int) timeReader {
	return func(i int) (nanos, timeState) {
		if v := value(i); isFinite(v) {
			return fromFloat(v, exponent), hasTime
		}
		return nanos{}, notFinite
	}
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func decimalReader(values arrow.Array, exponent int) timeReader {
	return func(i int) (n nanos, state timeState) {
		switch values := values.(type) {
		case *array.Decimal32:
			n = fromInt(int64(values.Value(i))).shift(exponent)
		case *array.Decimal64:
			n = fromInt(int64(values.Value(i))).shift(exponent)
		case *array.Decimal128:
			v := values.Value(i)
			n = fromInt128(v.HighBits(), v.LowBits()).shift(exponent)
		case *array.Decimal256:
			n = fromBig(values.Value(i).BigInt(), exponent)
		}
		if n.inexact {
			return n, partOfNanosecond
		}
		return n, hasTime
	}
}

// invalidTime explains a time that is neither null nor usable.
func (c *clock) invalidTime(state timeState, row uint64) *fault.Error {
	cause := "is outside the range of 64-bit nanoseconds; check its unit and the offset"
	switch state {
	case notFinite:
		cause = "is NaN or infinite; take another clock"
	case partOfNanosecond:
		cause = "has a part of a nanosecond; check its unit"
	case notTimeOfDay:
		path := c.terms[len(c.terms)-1].path
		return fault.New(fault.InvalidTimestamp,
			"%s in row %d is no time of day such as 15:09:07.1 or 3:09 PM; mend it, or take another clock with --time", path, row).AtRow(row).AtField(path)
	}
	return fault.New(fault.InvalidTimestamp, "the time of row %d %s", row, cause).AtRow(row).AtField(c.Field)
}
