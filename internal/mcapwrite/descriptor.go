package mcapwrite

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/encoding/protowire"
	pb "google.golang.org/protobuf/types/descriptorpb"
)

const protoPackage = "unspool"

// A compiler makes the protobuf types of one Arrow schema, along with their binders.
type compiler struct {
	root    string // the name of the first type, and the prefix of the others
	types   []*pb.DescriptorProto
	imports []*pb.FileDescriptorProto
	nulls   value // once a list has needed it
}

func (c *compiler) newType() (t *pb.DescriptorProto, fullName string) {
	name := c.root
	if len(c.types) > 0 {
		name += "_" + strconv.Itoa(len(c.types))
	}
	t = &pb.DescriptorProto{Name: &name}
	c.types = append(c.types, t)
	return t, "." + protoPackage + "." + name
}

func (c *compiler) message(columns []arrow.Field) (message, error) {
	t, name := c.newType()
	m := message{name: name}
	names, scope := fieldNames(columns)
	var lists []int
	for i, f := range columns {
		dataType, add := f.Type, addOptional
		if list, ok := f.Type.(arrow.ListLikeType); ok {
			dataType, add, lists = list.Elem(), addRepeated, append(lists, i)
		}
		v, err := c.value(dataType)
		if err != nil {
			return m, fmt.Errorf("field %q: %w", f.Name, err)
		}
		m.fields = append(m.fields, add(t, names[i], v))
	}
	for _, i := range lists {
		m.fields[i] = withNulls(addField(t, scope.claim(names[i]+"_nulls"), c.nullsType(), false), m.fields[i])
	}
	return m, nil
}

func (c *compiler) value(dataType arrow.DataType) (value, error) {
	switch t := dataType.(type) {
	case *arrow.StructType:
		m, err := c.message(t.Fields())
		return messageValue(m.name, func(a arrow.Array) Appender { return m.bind(a.(*array.Struct).Field) }), err
	case arrow.ListLikeType: // within a list, which protobuf allows only through a message
		m, err := c.message([]arrow.Field{{Name: "values", Type: t}})
		return messageValue(m.name, func(a arrow.Array) Appender { return m.fields[0](a) }), err
	case *arrow.TimestampType:
		return seconds[arrow.Timestamp](c.wellKnown("Timestamp"), t.Unit), nil
	case *arrow.Date64Type:
		return seconds[arrow.Date64](c.wellKnown("Timestamp"), arrow.Millisecond), nil
	case *arrow.Date32Type:
		return days(c.wellKnown("Timestamp")), nil
	case *arrow.DurationType:
		return seconds[arrow.Duration](c.wellKnown("Duration"), t.Unit), nil
	case *arrow.Time32Type:
		return seconds[arrow.Time32](c.wellKnown("Duration"), t.Unit), nil
	case *arrow.Time64Type:
		return seconds[arrow.Time64](c.wellKnown("Duration"), t.Unit), nil
	}
	return scalar(dataType)
}

// nullsType returns the type of the field that withNulls writes.
func (c *compiler) nullsType() value {
	if c.nulls.typeName == "" {
		t, name := c.newType()
		addField(t, "list", value{kind: pb.FieldDescriptorProto_TYPE_BOOL}, false)
		addField(t, "items", value{kind: pb.FieldDescriptorProto_TYPE_UINT32}, true)
		t.Field[1].Options = nil // not packed
		c.nulls = value{kind: pb.FieldDescriptorProto_TYPE_MESSAGE, typeName: name}
	}
	return c.nulls
}

// wellKnown imports Timestamp or Duration, and returns its full name.
func (c *compiler) wellKnown(name string) string {
	fullName := ".google.protobuf." + name
	file := timeFile(fullName)
	if !slices.ContainsFunc(c.imports, func(f *pb.FileDescriptorProto) bool { return f.GetName() == file.GetName() }) {
		c.imports = append(c.imports, file)
	}
	return fullName
}

func addOptional(t *pb.DescriptorProto, name string, v value) binder {
	return optional(addField(t, name, v, false), v)
}

func addRepeated(t *pb.DescriptorProto, name string, v value) binder {
	return repeated(addField(t, name, v, true), v)
}

func addField(t *pb.DescriptorProto, name string, v value, isRepeated bool) protowire.Number {
	number := protowire.Number(len(t.Field) + 1)
	if number >= protowire.FirstReservedNumber {
		number += protowire.LastReservedNumber - protowire.FirstReservedNumber + 1
	}
	// The default JSON names of a_b and aB would collide.
	f := &pb.FieldDescriptorProto{Name: &name, JsonName: &name, Number: new(int32(number)), Type: &v.kind, Label: pb.FieldDescriptorProto_LABEL_OPTIONAL.Enum()}
	if v.typeName != "" {
		f.TypeName = &v.typeName
	}
	if isRepeated {
		f.Label = pb.FieldDescriptorProto_LABEL_REPEATED.Enum()
		if v.wireType() != protowire.BytesType {
			f.Options = &pb.FieldOptions{Packed: new(true)}
		}
	}
	t.Field = append(t.Field, f)
	return number
}
