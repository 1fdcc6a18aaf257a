package dataflash

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk/codec"
)

// An encoding is what a letter of a format means.
type encoding struct {
	size int
	typ  arrow.DataType
	// divisor is set for the integers that stand for fractions.
	divisor float64
}

const arrayItems = 32

// encodingOf returns the zero encoding for an unknown letter.
func encodingOf(letter byte) encoding {
	switch types := &arrow.PrimitiveTypes; letter {
	case 'b', 'M':
		return encoding{1, types.Int8, 0}
	case 'B':
		return encoding{1, types.Uint8, 0}
	case 'h':
		return encoding{2, types.Int16, 0}
	case 'H':
		return encoding{2, types.Uint16, 0}
	case 'i':
		return encoding{4, types.Int32, 0}
	case 'I':
		return encoding{4, types.Uint32, 0}
	case 'q':
		return encoding{8, types.Int64, 0}
	case 'Q':
		return encoding{8, types.Uint64, 0}
	case 'g':
		return encoding{2, types.Float32, 0}
	case 'f':
		return encoding{4, types.Float32, 0}
	case 'd':
		return encoding{8, types.Float64, 0}
	case 'c', 'C':
		return encoding{2, types.Float64, 100}
	case 'e', 'E':
		return encoding{4, types.Float64, 100}
	case 'L':
		return encoding{4, types.Float64, 1e7}
	case 'n':
		return encoding{4, arrow.BinaryTypes.String, 0}
	case 'N':
		return encoding{16, arrow.BinaryTypes.String, 0}
	case 'Z':
		return encoding{64, arrow.BinaryTypes.String, 0}
	case 'a':
		return encoding{2 * arrayItems, arrow.FixedSizeListOf(arrayItems, types.Int16), 0}
	}
	return encoding{}
}

// describeTopics gives each topic its codec, with the units that are known by now.
func (r *reader) describeTopics() {
	if !r.log.Listing() {
		return
	}
	timed := r.Clock != clock{} || slices.ContainsFunc(r.byType[:], func(l *layout) bool { return l != nil && l.stamp.unit != 0 })
	for _, name := range slices.Sorted(maps.Keys(r.topics)) {
		l, topic := r.topics[name], r.log.Payloads(name)
		topic.Describe(l.Definition.Name, "dataflash")
		topic.SetCodec(r.codecOf(l), l.err)
		// FMT has rows before it is known whether any type has a time.
		if !timed && l.Definition != fmtDefinition {
			topic.OmitLogTime()
		}
	}
}

// A messageCodec decodes message bodies. It is a codec.Type, and with fewer fields its own program.
type messageCodec struct {
	fields []field
	schema *arrow.Schema
}

func (s *state) codecOf(l *layout) *messageCodec {
	fields, columns := slices.Clone(l.fields), make([]arrow.Field, len(l.fields))
	for i := range fields {
		f := &fields[i]
		if f.letter == 'Z' && l.Definition.Name == "FILE" {
			f.typ = arrow.BinaryTypes.Binary
		}
		columns[i] = column.Annotate(arrow.Field{Name: f.name, Type: f.typ, Nullable: true}, column.Annotation{Unit: s.unitOf(l, i)})
	}
	return &messageCodec{fields, arrow.NewSchema(columns, nil)}
}

func (c *messageCodec) Schema() *arrow.Schema { return c.schema }

func (c *messageCodec) Compile(selection fieldpath.Selection) codec.Program {
	fields := slices.DeleteFunc(slices.Clone(c.fields), func(f field) bool {
		_, selected := selection.Child(f.name)
		return !selected
	})
	return &messageCodec{fields, arrow.NewSchema(selection.Apply(c.schema.Fields()), nil)}
}

// Decode cannot fail: every body has its layout's length.
func (c *messageCodec) Decode(dst *column.Table, bodies [][]byte) (int, error) {
	root := dst.Root()
	for i := range c.fields {
		c.fields[i].appendTo(root.Child(i), bodies)
	}
	root.Advance(len(bodies))
	return len(bodies), nil
}

func (f *field) appendTo(dst *column.Builder, bodies [][]byte) {
	switch {
	case f.divisor != 0:
		out := dst.Extend(len(bodies))
		for i, body := range bodies {
			binary.LittleEndian.PutUint64(out[8*i:], math.Float64bits(f.integer(body[f.offset:])/f.divisor))
		}
	case f.letter == 'g':
		out := dst.Extend(len(bodies))
		for i, body := range bodies {
			binary.LittleEndian.PutUint32(out[4*i:], widenHalf(binary.LittleEndian.Uint16(body[f.offset:])))
		}
	case f.letter == 'a':
		f.gather(dst.Child(0).Extend(arrayItems*len(bodies)), bodies)
		dst.Advance(len(bodies))
	case f.typ.ID() == arrow.BINARY:
		for _, body := range bodies {
			dst.AppendBytes(f.in(body))
		}
	case f.typ.ID() == arrow.STRING:
		var scratch []byte
		for _, body := range bodies {
			scratch = appendText(scratch[:0], f.in(body))
			dst.AppendText(scratch)
		}
	default:
		f.gather(dst.Extend(len(bodies)), bodies)
	}
}

// gather copies the field out of each body. The common sizes are spared a call of memmove.
func (f *field) gather(out []byte, bodies [][]byte) {
	switch offset := f.offset; f.size {
	case 4:
		for i, body := range bodies {
			binary.LittleEndian.PutUint32(out[4*i:], binary.LittleEndian.Uint32(body[offset:]))
		}
	case 8:
		for i, body := range bodies {
			binary.LittleEndian.PutUint64(out[8*i:], binary.LittleEndian.Uint64(body[offset:]))
		}
	default:
		for i, body := range bodies {
			copy(out[f.size*i:], f.in(body))
		}
	}
}

// integer returns what a scaled field stores.
func (f *field) integer(b []byte) float64 {
	switch f.letter {
	case 'c':
		return float64(int16(binary.LittleEndian.Uint16(b)))
	case 'C':
		return float64(binary.LittleEndian.Uint16(b))
	case 'E':
		return float64(binary.LittleEndian.Uint32(b))
	}
	return float64(int32(binary.LittleEndian.Uint32(b)))
}

// widenHalf returns the bits of the float32 that equals a float16, subnormal ones included.
func widenHalf(half uint16) uint32 {
	sign, rest := uint32(half&0x8000)<<16, uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 { // Infinite, or not a number.
		return sign | 0x7f800000 | rest
	}
	return sign | math.Float32bits(math.Float32frombits(rest)*0x1p112)
}
