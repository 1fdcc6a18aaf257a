// Package textual turns Arrow values into text, for the formats that are text.
package textual

import (
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// An Appender appends the text of one array's i-th value.
type Appender func(dst []byte, i int) []byte

// A Binder is compiled once for a type, and makes the appender of each array of
// that type. It allocates per array; the appender does not allocate. A binder and its
// appenders are for one goroutine at a time.
type Binder func(arrow.Array) Appender

// A Shape says what a value's text can hold, and so what quoting it needs.
type Shape uint8

// The shapes.
const (
	Bare     Shape = iota // a number or boolean that is valid JSON
	Floating              // as Bare, or NaN, Infinity or -Infinity
	Token                 // printable ASCII without quotes, commas or backslashes
	Free                  // any text
)

// CompileScalar returns the text form that all text formats share, for the
// values of a type without children that are not null.
func CompileScalar(t arrow.DataType) (Binder, Shape) {
	switch t.ID() {
	case arrow.BOOL:
		return ViaValue(strconv.AppendBool), Bare
	case arrow.INT8:
		return ViaSlice(appendInt[int8]), Bare
	case arrow.INT16:
		return ViaSlice(appendInt[int16]), Bare
	case arrow.INT32:
		return ViaSlice(appendInt[int32]), Bare
	case arrow.INT64:
		return ViaSlice(appendInt[int64]), Bare
	case arrow.UINT8:
		return ViaSlice(appendUint[uint8]), Bare
	case arrow.UINT16:
		return ViaSlice(appendUint[uint16]), Bare
	case arrow.UINT32:
		return ViaSlice(appendUint[uint32]), Bare
	case arrow.UINT64:
		return ViaSlice(appendUint[uint64]), Bare
	case arrow.FLOAT16:
		return ViaSlice(func(dst []byte, v uint16) []byte { return appendFloat(dst, halfToFloat(v), 32) }), Floating
	case arrow.FLOAT32:
		return ViaSlice(func(dst []byte, v float32) []byte { return appendFloat(dst, float64(v), 32) }), Floating
	case arrow.FLOAT64:
		return bindFloat64, Floating
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		return compileDecimal(t.(arrow.DecimalType)), Bare
	case arrow.STRING:
		return ViaValue(func(dst []byte, v string) []byte { return append(dst, v...) }), Free
	case arrow.BINARY, arrow.FIXED_SIZE_BINARY:
		return ViaValue(appendBase64), Token
	}
	return compileTemporal(t)
}

// bindFloat64 spares the most common type a call for each value.
func bindFloat64(a arrow.Array) Appender {
	values := arrow.GetValues[float64](a.Data(), 1)
	return func(dst []byte, i int) []byte { return appendFloat(dst, values[i], 64) }
}

func compileTemporal(t arrow.DataType) (Binder, Shape) {
	switch t := t.(type) {
	case *arrow.Date32Type:
		return ViaSlice(func(dst []byte, days int32) []byte {
			return time.Unix(int64(days)*86400, 0).UTC().AppendFormat(dst, time.DateOnly)
		}), Token
	case *arrow.Date64Type:
		return compileClock[int64](arrow.Millisecond, time.DateOnly), Token
	case *arrow.Time32Type:
		return compileClock[int32](t.Unit, time.TimeOnly+fractionLayout(t.Unit)), Token
	case *arrow.Time64Type:
		return compileClock[int64](t.Unit, time.TimeOnly+fractionLayout(t.Unit)), Token
	case *arrow.TimestampType:
		layout := DateTimeLayout + fractionLayout(t.Unit)
		if t.TimeZone != "" {
			layout += "Z"
		}
		return compileClock[int64](t.Unit, layout), Token
	case *arrow.DurationType:
		return ViaSlice(func(dst []byte, v int64) []byte {
			return placePoint(strconv.AppendInt(dst, v, 10), len(dst), fractionDigits(t.Unit))
		}), Bare
	}
	// Calendar intervals, which no log format has, take Arrow's own text.
	return func(a arrow.Array) Appender {
		return func(dst []byte, i int) []byte { return append(dst, a.ValueStr(i)...) }
	}, Free
}

// DateTimeLayout is RFC 3339 without a fraction or a zone.
const DateTimeLayout = "2006-01-02T15:04:05"

func fractionDigits(unit arrow.TimeUnit) int { return 3 * int(unit-arrow.Second) }

func fractionLayout(unit arrow.TimeUnit) string {
	if unit == arrow.Second {
		return ""
	}
	return ".000000000"[:1+fractionDigits(unit)]
}

func compileClock[T int32 | int64](unit arrow.TimeUnit, layout string) Binder {
	tick := int64(unit.Multiplier())
	perSecond := int64(time.Second) / tick
	return ViaSlice(func(dst []byte, v T) []byte {
		return time.Unix(int64(v)/perSecond, int64(v)%perSecond*tick).UTC().AppendFormat(dst, layout)
	})
}

func compileDecimal(t arrow.DecimalType) Binder {
	width, scale := t.(arrow.FixedWidthDataType).Bytes(), int(t.GetScale())
	return func(a arrow.Array) Appender {
		return func(dst []byte, i int) []byte {
			at := (a.Data().Offset() + i) * width
			return placePoint(appendWideInt(dst, a.Data().Buffers()[1].Bytes()[at:at+width]), len(dst), scale)
		}
	}
}

// ViaSlice binds to any array whose values are laid out as T.
func ViaSlice[T arrow.NumericType](format func([]byte, T) []byte) Binder {
	return func(a arrow.Array) Appender {
		values := arrow.GetValues[T](a.Data(), 1)
		return func(dst []byte, i int) []byte { return format(dst, values[i]) }
	}
}

// ViaValue binds to any array whose Value method returns T.
func ViaValue[T any](format func([]byte, T) []byte) Binder {
	return func(a arrow.Array) Appender {
		values := a.(interface{ Value(int) T })
		return func(dst []byte, i int) []byte { return format(dst, values.Value(i)) }
	}
}

// OrElse makes a binder write a fixed text for nulls.
func OrElse(null string, bind Binder) Binder {
	return func(a arrow.Array) Appender {
		if _, ok := a.(*array.Null); ok {
			return func(dst []byte, _ int) []byte { return append(dst, null...) }
		}
		value := bind(a)
		if a.NullN() == 0 {
			return value
		}
		return func(dst []byte, i int) []byte {
			if a.IsNull(i) {
				return append(dst, null...)
			}
			return value(dst, i)
		}
	}
}

// Rewrite makes a binder pass each value's text through a function, which may
// not keep it.
func Rewrite(bind Binder, change func(dst, text []byte) []byte) Binder {
	var scratch []byte
	return func(a arrow.Array) Appender {
		value := bind(a)
		return func(dst []byte, i int) []byte {
			scratch = value(scratch[:0], i)
			return change(dst, scratch)
		}
	}
}
