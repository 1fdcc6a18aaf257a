package mcapwrite

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	half "github.com/x448/float16"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protodesc"
	pb "google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A value is a protobuf type, with a binder that writes what follows a tag.
type value struct {
	kind     pb.FieldDescriptorProto_Type
	typeName string // of a message
	bind     binder
}

func (v value) wireType() protowire.Type {
	switch v.kind {
	case pb.FieldDescriptorProto_TYPE_FLOAT:
		return protowire.Fixed32Type
	case pb.FieldDescriptorProto_TYPE_DOUBLE:
		return protowire.Fixed64Type
	case pb.FieldDescriptorProto_TYPE_STRING, pb.FieldDescriptorProto_TYPE_BYTES, pb.FieldDescriptorProto_TYPE_MESSAGE:
		return protowire.BytesType
	}
	return protowire.VarintType
}

// zero returns the encoding of the type's zero or empty value.
func (v value) zero() []byte {
	switch v.wireType() {
	case protowire.Fixed32Type:
		return make([]byte, 4)
	case protowire.Fixed64Type:
		return make([]byte, 8)
	}
	return []byte{0}
}

func messageValue(name string, content binder) value {
	return value{pb.FieldDescriptorProto_TYPE_MESSAGE, name, func(a arrow.Array) Appender { return delimited(content(a)) }}
}

func scalar(t arrow.DataType) (value, error) {
	switch t.ID() {
	case arrow.NULL:
		return value{kind: pb.FieldDescriptorProto_TYPE_BOOL, bind: func(arrow.Array) Appender {
			return func(dst []byte, _ int) []byte { return append(dst, 0) }
		}}, nil
	case arrow.BOOL:
		return plain(pb.FieldDescriptorProto_TYPE_BOOL, func(dst []byte, v bool) []byte { return append(dst, byte(protowire.EncodeBool(v))) }), nil
	case arrow.INT8:
		return plain(pb.FieldDescriptorProto_TYPE_SINT32, appendSigned[int8]), nil
	case arrow.INT16:
		return plain(pb.FieldDescriptorProto_TYPE_SINT32, appendSigned[int16]), nil
	case arrow.INT32:
		return plain(pb.FieldDescriptorProto_TYPE_SINT32, appendSigned[int32]), nil
	case arrow.INT64:
		return plain(pb.FieldDescriptorProto_TYPE_SINT64, appendSigned[int64]), nil
	case arrow.UINT8:
		return plain(pb.FieldDescriptorProto_TYPE_UINT32, appendUnsigned[uint8]), nil
	case arrow.UINT16:
		return plain(pb.FieldDescriptorProto_TYPE_UINT32, appendUnsigned[uint16]), nil
	case arrow.UINT32:
		return plain(pb.FieldDescriptorProto_TYPE_UINT32, appendUnsigned[uint32]), nil
	case arrow.UINT64:
		return plain(pb.FieldDescriptorProto_TYPE_UINT64, protowire.AppendVarint), nil
	case arrow.FLOAT16:
		return value{kind: pb.FieldDescriptorProto_TYPE_FLOAT, bind: func(a arrow.Array) Appender {
			halves := a.(*array.Float16)
			return func(dst []byte, row int) []byte {
				return appendFloat(dst, half.Frombits(halves.Value(row).Uint16()).Float32())
			}
		}}, nil
	case arrow.FLOAT32:
		return plain(pb.FieldDescriptorProto_TYPE_FLOAT, appendFloat), nil
	case arrow.FLOAT64:
		return plain(pb.FieldDescriptorProto_TYPE_DOUBLE, func(dst []byte, v float64) []byte { return protowire.AppendFixed64(dst, math.Float64bits(v)) }), nil
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW:
		return plain(pb.FieldDescriptorProto_TYPE_STRING, protowire.AppendString), nil
	case arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW, arrow.FIXED_SIZE_BINARY:
		return plain(pb.FieldDescriptorProto_TYPE_BYTES, protowire.AppendBytes), nil
	case arrow.DECIMAL32:
		return decimalText(t, func(v decimal.Decimal32) *big.Int { return big.NewInt(int64(v)) }), nil
	case arrow.DECIMAL64:
		return decimalText(t, func(v decimal.Decimal64) *big.Int { return big.NewInt(int64(v)) }), nil
	case arrow.DECIMAL128:
		return decimalText(t, decimal.Decimal128.BigInt), nil
	case arrow.DECIMAL256:
		return decimalText(t, decimal.Decimal256.BigInt), nil
	case arrow.INTERVAL_MONTHS, arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO:
		return value{kind: pb.FieldDescriptorProto_TYPE_STRING, bind: func(a arrow.Array) Appender {
			return func(dst []byte, row int) []byte { return protowire.AppendString(dst, a.ValueStr(row)) }
		}}, nil
	}
	return value{}, fmt.Errorf("it has the type %s", t)
}

func plain[T any](kind pb.FieldDescriptorProto_Type, put func([]byte, T) []byte) value {
	return value{kind: kind, bind: each(put)}
}

// each binds an array whose values are of type T.
func each[T any](put func([]byte, T) []byte) binder {
	return func(a arrow.Array) Appender {
		values := a.(interface{ Value(int) T })
		return func(dst []byte, row int) []byte { return put(dst, values.Value(row)) }
	}
}

func appendSigned[T int8 | int16 | int32 | int64](dst []byte, v T) []byte {
	return protowire.AppendVarint(dst, protowire.EncodeZigZag(int64(v)))
}

func appendUnsigned[T uint8 | uint16 | uint32](dst []byte, v T) []byte {
	return protowire.AppendVarint(dst, uint64(v))
}

func appendFloat(dst []byte, v float32) []byte {
	return protowire.AppendFixed32(dst, math.Float32bits(v))
}

// decimalText writes every digit of a decimal, which no number of protobuf's could hold.
func decimalText[T any](t arrow.DataType, unscaled func(T) *big.Int) value {
	scale := int(t.(arrow.DecimalType).GetScale())
	return plain(pb.FieldDescriptorProto_TYPE_STRING, func(dst []byte, v T) []byte {
		if scale <= 0 || scale > 76 { // more places than any decimal has digits
			return protowire.AppendString(dst, strings.TrimSuffix(fmt.Sprintf("%de%d", unscaled(v), -scale), "e0"))
		}
		n := unscaled(v)
		digits := fmt.Sprintf("%0*d", scale+1-min(n.Sign(), 0), n)
		point := len(digits) - scale
		return protowire.AppendString(dst, digits[:point]+"."+digits[point:])
	})
}

const timestampName = ".google.protobuf.Timestamp"

func timeFile(fullName string) *pb.FileDescriptorProto {
	if fullName == timestampName {
		return protodesc.ToFileDescriptorProto(timestamppb.File_google_protobuf_timestamp_proto)
	}
	return protodesc.ToFileDescriptorProto(durationpb.File_google_protobuf_duration_proto)
}

// seconds writes a Timestamp, whose nanoseconds count forward, or a Duration, where they
// have the sign of the whole.
func seconds[T ~int32 | ~int64](fullName string, unit arrow.TimeUnit) value {
	tick, forward := int64(unit.Multiplier()), fullName == timestampName
	perSecond := int64(time.Second) / tick
	return messageValue(fullName, each(func(dst []byte, v T) []byte {
		whole, nanos := int64(v)/perSecond, int64(v)%perSecond*tick
		if forward && nanos < 0 {
			whole, nanos = whole-1, nanos+int64(time.Second)
		}
		return appendTime(dst, whole, nanos)
	}))
}

func days(fullName string) value {
	return messageValue(fullName, each(func(dst []byte, v arrow.Date32) []byte { return appendTime(dst, int64(v)*24*60*60, 0) }))
}

func appendTime(dst []byte, whole, nanos int64) []byte {
	dst = protowire.AppendVarint(protowire.AppendTag(dst, 1, protowire.VarintType), uint64(whole))
	return protowire.AppendVarint(protowire.AppendTag(dst, 2, protowire.VarintType), uint64(nanos))
}
