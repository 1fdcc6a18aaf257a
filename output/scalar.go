package output

import (
	"encoding/base64"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// An appender appends the text of one array's i-th value.
type appender func(dst []byte, i int) []byte

// A binder is compiled once for a type, and makes the appender of each array of
// that type. It allocates per array; the appender does not allocate.
type binder func(arrow.Array) appender

// A shape says what a value's text can hold, and so what quoting it needs.
type shape uint8

const (
	bare     shape = iota // a number or boolean that is valid JSON
	floating              // as bare, or NaN, Infinity or -Infinity
	token                 // printable ASCII without quotes, commas or backslashes
	free                  // any text
)

// compileScalar returns the text form that all text formats share, for the
// values of a type without children that are not null.
func compileScalar(t arrow.DataType) (binder, shape) {
	switch t.ID() {
	case arrow.BOOL:
		return viaValue(strconv.AppendBool), bare
	case arrow.INT8:
		return viaSlice(appendInt[int8]), bare
	case arrow.INT16:
		return viaSlice(appendInt[int16]), bare
	case arrow.INT32:
		return viaSlice(appendInt[int32]), bare
	case arrow.INT64:
		return viaSlice(appendInt[int64]), bare
	case arrow.UINT8:
		return viaSlice(appendUint[uint8]), bare
	case arrow.UINT16:
		return viaSlice(appendUint[uint16]), bare
	case arrow.UINT32:
		return viaSlice(appendUint[uint32]), bare
	case arrow.UINT64:
		return viaSlice(appendUint[uint64]), bare
	case arrow.FLOAT16:
		return viaSlice(func(dst []byte, v uint16) []byte { return appendFloat(dst, halfToFloat(v), 32) }), floating
	case arrow.FLOAT32:
		return viaSlice(func(dst []byte, v float32) []byte { return appendFloat(dst, float64(v), 32) }), floating
	case arrow.FLOAT64:
		return viaSlice(func(dst []byte, v float64) []byte { return appendFloat(dst, v, 64) }), floating
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		return compileDecimal(t.(arrow.DecimalType)), bare
	case arrow.STRING:
		return viaValue(func(dst []byte, v string) []byte { return append(dst, v...) }), free
	case arrow.BINARY, arrow.FIXED_SIZE_BINARY:
		return viaValue(base64.StdEncoding.AppendEncode), token
	}
	return compileTemporal(t)
}

func compileTemporal(t arrow.DataType) (binder, shape) {
	switch t := t.(type) {
	case *arrow.Date32Type:
		return viaSlice(func(dst []byte, days int32) []byte {
			return time.Unix(int64(days)*86400, 0).UTC().AppendFormat(dst, time.DateOnly)
		}), token
	case *arrow.Date64Type:
		return compileClock[int64](arrow.Millisecond, time.DateOnly), token
	case *arrow.Time32Type:
		return compileClock[int32](t.Unit, time.TimeOnly+fractionLayout(t.Unit)), token
	case *arrow.Time64Type:
		return compileClock[int64](t.Unit, time.TimeOnly+fractionLayout(t.Unit)), token
	case *arrow.TimestampType:
		layout := dateTimeLayout + fractionLayout(t.Unit)
		if t.TimeZone != "" {
			layout += "Z"
		}
		return compileClock[int64](t.Unit, layout), token
	case *arrow.DurationType:
		return viaSlice(func(dst []byte, v int64) []byte {
			return placePoint(strconv.AppendInt(dst, v, 10), len(dst), fractionDigits(t.Unit))
		}), bare
	}
	// Calendar intervals, which no log format has, take Arrow's own text.
	return func(a arrow.Array) appender {
		return func(dst []byte, i int) []byte { return append(dst, a.ValueStr(i)...) }
	}, free
}

const dateTimeLayout = "2006-01-02T15:04:05"

func fractionDigits(unit arrow.TimeUnit) int { return 3 * int(unit-arrow.Second) }

func fractionLayout(unit arrow.TimeUnit) string {
	if unit == arrow.Second {
		return ""
	}
	return ".000000000"[:1+fractionDigits(unit)]
}

func compileClock[T int32 | int64](unit arrow.TimeUnit, layout string) binder {
	tick := int64(unit.Multiplier())
	perSecond := int64(time.Second) / tick
	return viaSlice(func(dst []byte, v T) []byte {
		return time.Unix(int64(v)/perSecond, int64(v)%perSecond*tick).UTC().AppendFormat(dst, layout)
	})
}

func compileDecimal(t arrow.DecimalType) binder {
	width, scale := t.(arrow.FixedWidthDataType).Bytes(), int(t.GetScale())
	return func(a arrow.Array) appender {
		return func(dst []byte, i int) []byte {
			at := (a.Data().Offset() + i) * width
			return placePoint(appendWideInt(dst, a.Data().Buffers()[1].Bytes()[at:at+width]), len(dst), scale)
		}
	}
}

// viaSlice binds to any array whose values are laid out as T.
func viaSlice[T arrow.NumericType](format func([]byte, T) []byte) binder {
	return func(a arrow.Array) appender {
		values := arrow.GetValues[T](a.Data(), 1)
		return func(dst []byte, i int) []byte { return format(dst, values[i]) }
	}
}

// viaValue binds to any array whose Value method returns T.
func viaValue[T any](format func([]byte, T) []byte) binder {
	return func(a arrow.Array) appender {
		values := a.(interface{ Value(int) T })
		return func(dst []byte, i int) []byte { return format(dst, values.Value(i)) }
	}
}

// orElse makes a binder write a fixed text for nulls.
func orElse(null string, bind binder) binder {
	return func(a arrow.Array) appender {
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

// rewrite makes a binder pass each value's text through a function, which may
// not keep it.
func rewrite(bind binder, change func(dst, text []byte) []byte) binder {
	var scratch []byte
	return func(a arrow.Array) appender {
		value := bind(a)
		return func(dst []byte, i int) []byte {
			scratch = value(scratch[:0], i)
			return change(dst, scratch)
		}
	}
}
