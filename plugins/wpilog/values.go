package wpilog

import (
	"bytes"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
)

// A value is a type that takes a fixed number of bytes in the log.
type value struct {
	arrow arrow.DataType
	size  int
	// columns counts the fields within it, and weight bounds its bytes as Arrow.
	columns, weight int
	// append is given exactly size bytes.
	append func(dst *column.Builder, data []byte)
}

// maxWeight keeps a batch within the 32-bit offsets of Arrow.
const maxWeight = 1 << 30

// primitive returns nil if name is not that of a built-in type of struct schemas.
func primitive(name string) *value {
	p := &arrow.PrimitiveTypes
	switch name {
	case "bool":
		return &value{arrow: arrow.FixedWidthTypes.Boolean, size: 1, weight: 1, append: appendAsItIs}
	case "char":
		return characters(1)
	case "float":
		name = "float32"
	case "double":
		name = "float64"
	}
	for _, t := range []arrow.DataType{p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64, p.Float32, p.Float64} {
		if t.Name() == name {
			size := t.(arrow.FixedWidthDataType).Bytes()
			return &value{arrow: t, size: size, weight: size, append: appendAsItIs}
		}
	}
	return nil
}

func appendAsItIs(dst *column.Builder, data []byte) { copy(dst.Extend(1), data) }

// characters returns text that is padded with zeros.
func characters(length int) *value {
	weight := 4 + 3*min(length, maxWeight/3) // An invalid byte becomes three.
	return &value{arrow: arrow.BinaryTypes.String, size: length, weight: weight, append: func(dst *column.Builder, data []byte) {
		text, _, _ := bytes.Cut(data, []byte{0})
		dst.AppendText(text)
	}}
}

func arrayOf(item *value, length int) *value {
	return &value{
		arrow: arrow.FixedSizeListOf(int32(length), item.arrow), size: length * item.size, columns: item.columns, weight: length * item.weight,
		append: func(dst *column.Builder, data []byte) {
			item.appendEach(dst.Child(0), data)
			dst.Advance(1)
		},
	}
}

func (v *value) appendEach(dst *column.Builder, data []byte) {
	for ; len(data) > 0; data = data[v.size:] {
		v.append(dst, data[:v.size])
	}
}

// integer returns a number of the declared type that is some bits of size bytes. With
// names it is text: a number's name, or else its digits.
func integer(declared *value, size, shift, bits int, names map[string]string) *value {
	signed := arrow.IsSignedInteger(declared.arrow.ID())
	read := func(data []byte) uint64 {
		top := unsigned(data) << (64 - shift - bits)
		if signed {
			return uint64(int64(top) >> (64 - bits))
		}
		return top >> (64 - bits)
	}
	if len(names) == 0 {
		return &value{arrow: declared.arrow, size: size, weight: size, append: func(dst *column.Builder, data []byte) {
			out, n := dst.Extend(1), read(data)
			for i := range out {
				out[i] = byte(n >> (8 * i))
			}
		}}
	}
	longest := len("-9223372036854775808")
	for _, name := range names {
		longest = max(longest, len(name))
	}
	return &value{arrow: arrow.BinaryTypes.String, size: size, weight: 4 + longest, append: func(dst *column.Builder, data []byte) {
		var digits [20]byte
		text := strconv.AppendUint(digits[:0], read(data), 10)
		if signed {
			text = strconv.AppendInt(digits[:0], int64(read(data)), 10)
		}
		if name, ok := names[string(text)]; ok {
			dst.AppendBytes([]byte(name))
		} else {
			dst.AppendBytes(text)
		}
	}}
}
