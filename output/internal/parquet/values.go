package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
)

// A copier appends a range of an array to a page in PLAIN form, but with a byte for each boolean.
type copier func(page *[]byte, a arrow.Array, from, to int) error

// copierOf returns the copier for a storage type, whose values take width bytes in Parquet.
func copierOf(t arrow.DataType, width int) copier {
	switch t := t.(type) {
	case *arrow.BooleanType:
		return copyBooleans
	case *arrow.Int8Type:
		return widen[int8]
	case *arrow.Uint8Type:
		return widen[uint8]
	case *arrow.Int16Type:
		return widen[int16]
	case *arrow.Uint16Type:
		return widen[uint16]
	case *arrow.Date64Type:
		return copyDays
	case *arrow.TimestampType:
		if t.Unit == arrow.Second {
			return copyMilliseconds[int64]
		}
	case *arrow.Time32Type:
		if t.Unit == arrow.Second {
			return copyMilliseconds[int32]
		}
	case arrow.BinaryDataType:
		return copyByteArrays
	case arrow.DecimalType:
		return decimalCopier(t.BitWidth()/8, width)
	}
	return func(page *[]byte, a arrow.Array, from, to int) error {
		copy(extend(page, (to-from)*width), fixedBytes(a, from, to, width))
		return nil
	}
}

// layoutOf returns the bytes that a column's values take in a page, apart from the
// content of byte arrays, and their order.
func layoutOf(t arrow.DataType, c *pqschema.Column) (width int, o order) {
	unsigned := arrow.IsUnsignedInteger(t.ID())
	switch physical := c.PhysicalType(); {
	case physical == parquet.Types.Boolean:
		return 1, numberOrder[uint8]()
	case physical == parquet.Types.Int32 && unsigned:
		return 4, numberOrder[uint32]()
	case physical == parquet.Types.Int32:
		return 4, numberOrder[int32]()
	case physical == parquet.Types.Int64 && unsigned:
		return 8, numberOrder[uint64]()
	case physical == parquet.Types.Int64:
		return 8, numberOrder[int64]()
	case physical == parquet.Types.Float:
		return 4, numberOrder[float32]()
	case physical == parquet.Types.Double:
		return 8, numberOrder[float64]()
	case t.ID() == arrow.STRING:
		return 4, order{stringBounds, bytes.Compare}
	case t.ID() == arrow.BINARY:
		return 4, order{}
	case t.ID() == arrow.FLOAT16:
		return 2, order{halfBounds, compareHalves}
	case arrow.IsDecimal(t.ID()):
		return c.TypeLength(), fixedOrder(c.TypeLength(), compareDecimals)
	}
	return c.TypeLength(), fixedOrder(c.TypeLength(), bytes.Compare)
}

func fixedBytes(a arrow.Array, from, to, width int) []byte {
	d := a.Data()
	return d.Buffers()[1].Bytes()[(d.Offset()+from)*width : (d.Offset()+to)*width]
}

func copyBooleans(page *[]byte, a arrow.Array, from, to int) error {
	values, out := a.(*array.Boolean), extend(page, to-from)
	clear(out)
	for i := range out {
		if values.Value(from + i) {
			out[i] = 1
		}
	}
	return nil
}

func widen[T int8 | uint8 | int16 | uint16](page *[]byte, a arrow.Array, from, to int) error {
	out := arrow.GetData[int32](extend(page, 4*(to-from)))
	for i, v := range arrow.GetValues[T](a.Data(), 1)[from:to] {
		out[i] = int32(v)
	}
	return nil
}

func copyDays(page *[]byte, a arrow.Array, from, to int) error {
	out := arrow.GetData[int32](extend(page, 4*(to-from)))
	for i, v := range arrow.GetValues[int64](a.Data(), 1)[from:to] {
		days := v / 86_400_000
		if out[i] = int32(days); int64(out[i]) != days {
			return fmt.Errorf("a date is %d days from 1970, which is too far", days)
		}
	}
	return nil
}

func copyMilliseconds[T int32 | int64](page *[]byte, a arrow.Array, from, to int) error {
	seconds := arrow.GetValues[T](a.Data(), 1)[from:to]
	out := arrow.GetData[T](extend(page, len(arrow.GetBytes(seconds))))
	for i, v := range seconds {
		if out[i] = v * 1000; out[i]/1000 != v {
			return fmt.Errorf("a time of %d seconds is too large to store in milliseconds", v)
		}
	}
	return nil
}

func copyByteArrays(page *[]byte, a arrow.Array, from, to int) error {
	offsets := a.(byteOffsets).ValueOffsets()[from : to+1]
	out := extend(page, 4*(to-from)+int(offsets[to-from]-offsets[0]))
	var data []byte
	if buffer := a.Data().Buffers()[2]; buffer != nil {
		data = buffer.Bytes()
	}
	for i, end := range offsets[1:] {
		binary.LittleEndian.PutUint32(out, uint32(end-offsets[i]))
		out = out[4+copy(out[4:], data[offsets[i]:end]):]
	}
	return nil
}

// byteOffsets is an array of strings or blobs.
type byteOffsets interface{ ValueOffsets() []int32 }

// decimalCopier keeps the low bytes of each decimal, in big-endian order.
func decimalCopier(arrowWidth, width int) copier {
	return func(page *[]byte, a arrow.Array, from, to int) error {
		in, out := fixedBytes(a, from, to, arrowWidth), extend(page, (to-from)*width)
		for ; len(in) > 0; in, out = in[arrowWidth:], out[width:] {
			sign := byte(int8(in[arrowWidth-1]) >> 7)
			for i := range width {
				out[width-1-i] = sign
				if i < arrowWidth {
					out[width-1-i] = in[i]
				}
			}
		}
		return nil
	}
}
