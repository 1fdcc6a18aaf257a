package union

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/unspool/unspool/core/column"
)

func isNumber(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) }

// widths are the bits of the widest number of each family, or 0.
type widths struct{ signed, unsigned, float int }

func (w widths) with(t arrow.DataType) widths {
	switch bits := t.(arrow.FixedWidthDataType).BitWidth(); {
	case arrow.IsFloating(t.ID()):
		w.float = max(w.float, bits)
	case arrow.IsSignedInteger(t.ID()):
		w.signed = max(w.signed, bits)
	default:
		w.unsigned = max(w.unsigned, bits)
	}
	return w
}

var (
	types         = arrow.PrimitiveTypes
	signedTypes   = map[int]arrow.DataType{8: types.Int8, 16: types.Int16, 32: types.Int32, 64: types.Int64}
	unsignedTypes = map[int]arrow.DataType{8: types.Uint8, 16: types.Uint16, 32: types.Uint32, 64: types.Uint64}
	floatTypes    = map[int]arrow.DataType{16: arrow.FixedWidthTypes.Float16, 32: types.Float32, 64: types.Float64}
)

// commonType returns the narrowest type that holds all their values, or nil. An integer
// fits a signed integer or a float of twice its width.
func (w widths) commonType() arrow.DataType {
	switch {
	case w.float > 0:
		return floatTypes[max(w.float, 2*w.signed, 2*w.unsigned)]
	case w.signed > 0:
		return signedTypes[max(w.signed, 2*w.unsigned)]
	}
	return unsignedTypes[w.unsigned]
}

func widenNumbers(data arrow.ArrayData, want arrow.DataType) arrow.ArrayData {
	b, n := column.NewBuilder(want), data.Len()
	// An unsigned type holds only unsigned ones, whose bits are the same either way.
	switch want.ID() {
	case arrow.INT16, arrow.UINT16:
		castInto(column.Extend[int16](b, n), data)
	case arrow.INT32, arrow.UINT32:
		castInto(column.Extend[int32](b, n), data)
	case arrow.INT64, arrow.UINT64:
		castInto(column.Extend[int64](b, n), data)
	case arrow.FLOAT32:
		castInto(column.Extend[float32](b, n), data)
	case arrow.FLOAT64:
		castInto(column.Extend[float64](b, n), data)
	default:
		whole, halves := make([]float32, n), column.Extend[uint16](b, n)
		castInto(whole, data)
		for i, v := range whole {
			halves[i] = float16.New(v).Uint16()
		}
	}
	values := array.MakeFromData(data)
	defer values.Release()
	if values.NullN() > 0 {
		for i := range n {
			if values.IsNull(i) {
				b.SetNull(i)
			}
		}
	}
	return finish(b)
}

type wide interface {
	int16 | int32 | int64 | float32 | float64
}

func castInto[To wide](out []To, data arrow.ArrayData) {
	if len(out) == 0 {
		return
	}
	switch data.DataType().ID() {
	case arrow.INT8:
		cast[int8](out, data)
	case arrow.INT16:
		cast[int16](out, data)
	case arrow.INT32:
		cast[int32](out, data)
	case arrow.UINT8:
		cast[uint8](out, data)
	case arrow.UINT16:
		cast[uint16](out, data)
	case arrow.UINT32:
		cast[uint32](out, data)
	case arrow.FLOAT32:
		cast[float32](out, data)
	default:
		for i, bits := range arrow.GetValues[uint16](data, 1) {
			out[i] = To(fromHalf(bits))
		}
	}
}

func cast[From int8 | int16 | int32 | uint8 | uint16 | uint32 | float32, To wide](out []To, data arrow.ArrayData) {
	for i, v := range arrow.GetValues[From](data, 1) {
		out[i] = To(v)
	}
}

// fromHalf works out subnormal numbers itself, since float16 does not scale them.
func fromHalf(bits uint16) float32 {
	const sign, exponent = 0x8000, 0x7c00
	if bits&exponent != 0 {
		return float16.FromBits(bits).Float32()
	}
	v := float32(bits&^sign) / (1 << 24)
	if bits&sign != 0 {
		return -v
	}
	return v
}
