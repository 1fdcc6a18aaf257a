// Package rostype is the model of a ROS or IDL message type: what the definition
// parsers produce and the compiler reads, with its mapping to Arrow.
//
// Types form a graph in which one type may be used many times. Each carries its
// totals, so that limits are checked without unfolding the graph.
package rostype

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// A Kind is the shape of a type.
type Kind uint8

// The kinds of type.
const (
	Scalar Kind = iota
	String
	WideString
	Struct
	Array
	Sequence
)

// Extensibility is how a struct may evolve, which decides its layout in XCDR2.
type Extensibility uint8

// The kinds of extensibility. Where it is unstated, the writer's default applies.
const (
	Unstated Extensibility = iota
	Final
	Appendable
	Mutable
)

// A Type is one node of a message type. It never changes once it is in use.
type Type struct {
	Kind  Kind
	Arrow arrow.DataType

	// Width is the bytes of a scalar.
	Width int
	// Enumerated marks a scalar that IDL declares as an enum or a bitmask.
	Enumerated bool
	// HoldsUnsigned marks an int32 that has the bits of a uint32.
	HoldsUnsigned bool
	// Members is the metadata of a field of such a type.
	Members arrow.Metadata

	// Elem is the item type of an array or a sequence, and Len an array's length.
	Elem *Type
	Len  int

	// Name and Fields describe a struct.
	Name          string
	Fields        []Field
	Extensibility Extensibility
	// Placeholder marks a struct without fields that takes one byte all the same.
	Placeholder bool
	// IsUnion marks a struct whose first field is a discriminator, which selects at
	// most one of the others.
	IsUnion bool

	// Totals over the unfolded type. They stop growing at [unbounded].
	depth   int
	columns int64
	// bytes is the least that a value takes, with an empty struct counted as one.
	bytes int64
}

// A Field is a member of a struct.
type Field struct {
	Name string
	Type *Type
	// Constants are its share of the message's; see [Share].
	Constants []column.Constant
	// ID names the member in a payload, if it is optional or its struct is mutable.
	ID       uint32
	Optional bool
	// Labels are the discriminators, as unsigned bits, that select a union's branch.
	// The default branch also has all those that no other has.
	Labels    []uint64
	IsDefault bool
}

// unbounded is above every limit, and small enough to be multiplied by itself.
const unbounded = math.MaxInt32 + 1

// placeholderName is the member that ROS 2 adds to a message that has none.
const placeholderName = "structure_needs_at_least_one_member"

// Primitive returns the type with the given name in a ROS 2 definition, or nil.
func Primitive(name string) *Type {
	p := &arrow.PrimitiveTypes
	switch name {
	case "string":
		return &Type{Kind: String, Arrow: arrow.BinaryTypes.String, bytes: 4}
	case "wstring":
		return &Type{Kind: WideString, Arrow: arrow.BinaryTypes.String, bytes: 4}
	case "bool":
		return scalar(arrow.FixedWidthTypes.Boolean, 1)
	case "int8":
		return scalar(p.Int8, 1)
	case "uint8", "byte", "char":
		return scalar(p.Uint8, 1)
	case "int16":
		return scalar(p.Int16, 2)
	case "uint16":
		return scalar(p.Uint16, 2)
	case "int32":
		return scalar(p.Int32, 4)
	case "uint32":
		return scalar(p.Uint32, 4)
	case "int64":
		return scalar(p.Int64, 8)
	case "uint64":
		return scalar(p.Uint64, 8)
	case "float32":
		return scalar(p.Float32, 4)
	case "float64":
		return scalar(p.Float64, 8)
	}
	return nil
}

func scalar(t arrow.DataType, width int) *Type {
	return &Type{Kind: Scalar, Arrow: t, Width: width, bytes: int64(width)}
}

// ArrayOf returns the type of exactly n items. One that is too long fails
// [Type.Check].
func ArrayOf(elem *Type, n uint64) *Type {
	length := min(n, math.MaxInt32)
	return &Type{
		Kind: Array, Arrow: arrow.FixedSizeListOf(int32(length), elem.Arrow), Elem: elem, Len: int(length),
		depth: elem.depth + 1, columns: elem.columns,
		bytes: min(int64(min(n, unbounded))*max(elem.bytes, 1), unbounded),
	}
}

// SequenceOf returns the type of any number of items.
func SequenceOf(elem *Type) *Type {
	t := &Type{Kind: Sequence, Arrow: arrow.BinaryTypes.Binary, Elem: elem, columns: elem.columns, bytes: 4}
	if elem.Arrow.ID() != arrow.UINT8 || elem.Enumerated {
		t.Arrow, t.depth = arrow.ListOf(elem.Arrow), elem.depth+1
	}
	return t
}

// StructOf returns a struct. ROS 2's placeholder member is not one of its fields.
func StructOf(name string, fields []Field) (*Type, error) {
	t := &Type{Kind: Struct, Name: name, depth: 1}
	if len(fields) == 1 && fields[0].Name == placeholderName && fields[0].Type.Arrow.ID() == arrow.UINT8 {
		t.Placeholder, fields = true, nil
	}
	columns, seen := make([]arrow.Field, len(fields)), make(map[string]bool, len(fields))
	for i, f := range fields {
		if seen[f.Name] {
			return nil, fault.New(fault.UnsupportedEncoding, "the definition of %s has two fields named %q", name, f.Name)
		}
		seen[f.Name] = true
		columns[i] = f.column()
		t.depth = max(t.depth, f.Type.depth+1)
		t.columns = min(t.columns+1+f.Type.columns, unbounded)
		t.bytes = min(t.bytes+f.Type.bytes, unbounded)
	}
	t.Fields, t.Arrow, t.bytes = fields, arrow.StructOf(columns...), max(t.bytes, 1)
	return t, nil
}

// MinBytes returns the least that a value takes, with an empty struct counted as one.
func (t *Type) MinBytes() int64 { return t.bytes }

// IsBinary reports whether t is a sequence of bytes, which Arrow holds as one value.
func (t *Type) IsBinary() bool { return t.Arrow.ID() == arrow.BINARY }
