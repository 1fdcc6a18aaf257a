package protobuf

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/unspool/unspool/sdk/codec/internal/enum"
)

// A field is one place in a message type's tree of columns. It never changes.
type field struct {
	name   string
	parent *field
	number uint64
	kind   protoreflect.Kind
	// wire is the wire type of one value that is not packed.
	wire protowire.Type
	// dtype is the type of the column, a list or a map if the field is repeated.
	dtype arrow.DataType

	repeated, isMap, hasPresence bool
	// oneof counts from 1 among the parent's oneofs; 0 is none.
	oneof int
	enum  *enum.Names
	// constants is the metadata of a column of enums, or of a list or map of them.
	constants arrow.Metadata

	// isStruct is false for a message that recurs, and so stays wire bytes.
	isStruct bool
	fields   []*field
	// dense has the index in fields of each small field number, or -1. sorted has
	// every index, by field number.
	dense, sorted []int32
}

func (f *field) isMessage() bool {
	return f.kind == protoreflect.MessageKind || f.kind == protoreflect.GroupKind
}

// isNumeric reports whether values of f can be packed.
func (f *field) isNumeric() bool {
	return f.wire != protowire.BytesType && f.wire != protowire.StartGroupType
}

// path returns the field's dotted name, which is empty for the root.
func (f *field) path() string {
	if f.parent == nil || f.parent.parent == nil {
		return f.name
	}
	return f.parent.path() + "." + f.name
}

// index prepares find, and reports whether the field numbers are distinct.
func (f *field) index() bool {
	f.dense = slices.Repeat([]int32{-1}, 16+2*len(f.fields))
	for i, child := range f.fields {
		f.sorted = append(f.sorted, int32(i))
		if child.number < uint64(len(f.dense)) {
			f.dense[child.number] = int32(i)
		}
	}
	byNumber := func(a, b int32) int { return cmp.Compare(f.fields[a].number, f.fields[b].number) }
	slices.SortFunc(f.sorted, byNumber)
	f.sorted = slices.CompactFunc(f.sorted, func(a, b int32) bool { return byNumber(a, b) == 0 })
	return len(f.sorted) == len(f.fields)
}

// find returns the index of the field with the given number, or -1.
func (f *field) find(number uint64) int32 {
	if number < uint64(len(f.dense)) {
		return f.dense[number]
	}
	return f.search(number)
}

func (f *field) search(number uint64) int32 {
	at, ok := slices.BinarySearchFunc(f.sorted, number, func(i int32, number uint64) int {
		return cmp.Compare(f.fields[i].number, number)
	})
	if !ok {
		return -1
	}
	return f.sorted[at]
}

// normalize turns a number as the wire has it into the bits of its Arrow value.
func (f *field) normalize(v uint64) uint64 {
	switch f.kind {
	case protoreflect.BoolKind:
		return min(v, 1)
	case protoreflect.Int32Kind, protoreflect.Uint32Kind:
		return uint64(uint32(v))
	case protoreflect.Sint32Kind:
		return uint64(uint32(protowire.DecodeZigZag(uint64(uint32(v)))))
	case protoreflect.Sint64Kind:
		return uint64(protowire.DecodeZigZag(v))
	}
	return v
}

// layoutOf returns the Arrow and wire types of one value, or nil for an unknown kind.
func layoutOf(kind protoreflect.Kind) (arrow.DataType, protowire.Type) {
	switch kind {
	case protoreflect.BoolKind:
		return arrow.FixedWidthTypes.Boolean, protowire.VarintType
	case protoreflect.EnumKind:
		return arrow.BinaryTypes.String, protowire.VarintType
	case protoreflect.Int32Kind, protoreflect.Sint32Kind:
		return arrow.PrimitiveTypes.Int32, protowire.VarintType
	case protoreflect.Uint32Kind:
		return arrow.PrimitiveTypes.Uint32, protowire.VarintType
	case protoreflect.Int64Kind, protoreflect.Sint64Kind:
		return arrow.PrimitiveTypes.Int64, protowire.VarintType
	case protoreflect.Uint64Kind:
		return arrow.PrimitiveTypes.Uint64, protowire.VarintType
	case protoreflect.Sfixed32Kind:
		return arrow.PrimitiveTypes.Int32, protowire.Fixed32Type
	case protoreflect.Fixed32Kind:
		return arrow.PrimitiveTypes.Uint32, protowire.Fixed32Type
	case protoreflect.FloatKind:
		return arrow.PrimitiveTypes.Float32, protowire.Fixed32Type
	case protoreflect.Sfixed64Kind:
		return arrow.PrimitiveTypes.Int64, protowire.Fixed64Type
	case protoreflect.Fixed64Kind:
		return arrow.PrimitiveTypes.Uint64, protowire.Fixed64Type
	case protoreflect.DoubleKind:
		return arrow.PrimitiveTypes.Float64, protowire.Fixed64Type
	case protoreflect.StringKind:
		return arrow.BinaryTypes.String, protowire.BytesType
	case protoreflect.BytesKind, protoreflect.MessageKind:
		return arrow.BinaryTypes.Binary, protowire.BytesType
	case protoreflect.GroupKind:
		return arrow.BinaryTypes.Binary, protowire.StartGroupType
	}
	return nil, 0
}
