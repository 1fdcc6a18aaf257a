package cstruct

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// A Struct is the [codec.Type] of payloads that each hold one C struct.
type Struct struct {
	name       string
	ctype      *ctype
	bigEndian  bool
	assumption error
}

// Assumption returns a warning if fields may be misplaced, and otherwise nil. The header may test a
// macro of an include that was not found, or declare the struct otherwise for C++.
func (s *Struct) Assumption() *fault.Error {
	if s.assumption == nil {
		return nil
	}
	return fault.New(fault.AssumedDefinition, "%v", s.assumption)
}

// Size returns what sizeof does, which is the length of each payload.
func (s *Struct) Size() int { return s.ctype.size }

// Schema returns a column for each field.
func (s *Struct) Schema() *arrow.Schema { return arrow.NewSchema(s.ctype.arrowFields(), nil) }

func (t *ctype) arrowFields() []arrow.Field {
	fields := make([]arrow.Field, len(t.fields))
	for i, f := range t.fields {
		fields[i] = arrow.Field{Name: strings.ToValidUTF8(f.name, "\uFFFD"), Type: f.arrowType(), Nullable: true}
		if len(f.constants) > 0 {
			fields[i] = column.Annotate(fields[i], column.Annotation{Constants: f.constants})
		}
	}
	return fields
}

func (t *ctype) arrowType() arrow.DataType {
	p := &arrow.PrimitiveTypes
	switch t.kind {
	case signedKind:
		return []arrow.DataType{1: p.Int8, 2: p.Int16, 4: p.Int32, 8: p.Int64}[t.size]
	case unsignedKind:
		return []arrow.DataType{1: p.Uint8, 2: p.Uint16, 4: p.Uint32, 8: p.Uint64}[t.size]
	case floatKind:
		return []arrow.DataType{4: p.Float32, 8: p.Float64}[t.size]
	case boolKind:
		return arrow.FixedWidthTypes.Boolean
	case textKind:
		return arrow.BinaryTypes.String
	case arrayKind:
		return arrow.FixedSizeListOf(int32(t.size/t.item.size), t.item.arrowType())
	}
	return arrow.StructOf(t.arrowFields()...)
}

// A Number reads one numeric field from the bytes of a struct, as a loop needs for a
// record's type, length or time.
type Number struct {
	// The field lies in size bytes, after shift bits, and is unused bits short of 64.
	offset, size, shift, unused int
	// above counts the higher bits of the word at its offset, and mask undoes the sign of an unsigned one.
	above     int
	mask      int64
	kind      kind
	bigEndian bool
}

// Number returns the numeric field at a path such as "stamp.seconds".
func (s *Struct) Number(path string) (*Number, error) {
	found := field{ctype: s.ctype}
	for name := range strings.SplitSeq(path, ".") {
		i := slices.IndexFunc(found.fields, func(f field) bool { return f.name == name })
		if i < 0 {
			var names []string
			for _, f := range s.ctype.fields {
				names = append(names, f.name)
			}
			return nil, fault.New(fault.FieldNotInFile, "%s has no field %q; it has %s", s.name, path, strings.Join(names, ", "))
		}
		base := found.offset
		found = found.fields[i]
		found.offset += base
	}
	if !found.isInteger() && found.kind != floatKind {
		return nil, fault.New(fault.InvalidRequest, "the field %s of %s is not a number", path, s.name)
	}
	n := found.number(s.bigEndian)
	if n.size > 8 {
		return nil, fault.New(fault.InvalidRequest, "the bit-field %s of %s spans more than eight bytes", path, s.name)
	}
	return &n, nil
}

func (f field) number(bigEndian bool) Number {
	width := cmp.Or(f.bits, 8*f.size)
	n := Number{
		offset: f.offset, size: (f.shift + width + 7) / 8, shift: f.shift, unused: 64 - width, above: 64 - width - f.shift,
		mask: -1, kind: f.kind, bigEndian: bigEndian,
	}
	if bigEndian {
		n.above = f.shift
	}
	if f.kind != signedKind {
		n.mask = int64(uint64(math.MaxUint64) >> n.unused)
	}
	return n
}

// Offset returns the first of the struct's bytes that hold the field.
func (n *Number) Offset() int { return n.offset }

// Bits returns the width of the field.
func (n *Number) Bits() int { return 64 - n.unused }

// IsSigned reports whether the field is a signed integer.
func (n *Number) IsSigned() bool { return n.kind == signedKind }

// IsFloat reports whether the field is read with Float, and not with Int.
func (n *Number) IsFloat() bool { return n.kind == floatKind }

// Float returns the value of a float or a double.
func (n *Number) Float(data []byte) float64 {
	if n.size == 4 {
		return float64(math.Float32frombits(uint32(n.Int(data))))
	}
	return math.Float64frombits(uint64(n.Int(data)))
}

// Int returns the value of an integer. A uint64_t above the range of int64 keeps its bits.
func (n *Number) Int(data []byte) int64 {
	if n.size <= 8 && len(data) >= n.offset+8 {
		return n.PaddedInt(data)
	}
	return int64(n.gather(data[n.offset:][:n.size])) << n.unused >> n.unused & n.mask
}

// PaddedInt is a faster Int, for data that goes on for eight bytes from the field's offset.
func (n *Number) PaddedInt(data []byte) int64 {
	word := binary.LittleEndian.Uint64(data[n.offset:])
	if n.bigEndian {
		word = bits.ReverseBytes64(word)
	}
	return int64(word) << (n.above & 63) >> (n.unused & 63) & n.mask
}

// gather returns the field in the lowest bits. It is given up to nine bytes, since a
// packed bit-field may start within one.
func (n *Number) gather(data []byte) (v uint64) {
	below := n.shift
	if n.bigEndian {
		below = 8*len(data) - n.shift - n.Bits()
	}
	for i, b := range data {
		if n.bigEndian {
			i = len(data) - 1 - i
		}
		if i == 0 {
			v |= uint64(b) >> below
		} else {
			v |= uint64(b) << (8*i - below)
		}
	}
	return v
}
