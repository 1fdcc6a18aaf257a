package protobuf

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/internal/enum"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// A name is copied to every column that has it, so its length needs a bound.
const longestName = 4096

// An expander unfolds a graph of message types into a tree of fields.
type expander struct {
	name   string
	limits scan.Limits
	root   *scope

	columns int
	above   []*scope
	enums   map[*scope]enumType
}

type enumType struct {
	names     *enum.Names
	constants arrow.Metadata
}

func expand(name string, files []*descriptorpb.FileDescriptorProto, limits scan.Limits) (*field, error) {
	e := expander{name: name, limits: limits, root: &scope{}, enums: map[*scope]enumType{}}
	for _, file := range files {
		if len(file.GetPackage()) > longestName {
			return nil, badSchema(name, "a package's name is longer than %d bytes", longestName)
		}
		e.root.addFile(file)
	}
	message, err := e.resolve(e.root, name)
	if err != nil {
		return nil, err
	}
	if message.message == nil {
		return nil, badSchema(name, "it is an enum, not a message")
	}
	root := &field{kind: protoreflect.MessageKind, wire: protowire.BytesType}
	return root, e.expandMessage(root, message, 1)
}

func (e *expander) resolve(from *scope, name string) (*scope, error) {
	found := from.resolve(name)
	if found == nil {
		if file := wellKnown(name).resolve(name); file != nil {
			e.root.addFile(file.file)
			found = e.root.resolve(name)
		}
	}
	if found == nil {
		return nil, badSchema(e.name, "it lacks the type %q (protoc adds imported files with --include_imports)", name)
	}
	for _, rival := range found.rivals {
		if !proto.Equal(layoutOnly(found), layoutOnly(rival)) {
			return nil, badSchema(e.name, "it defines %q in two ways", name)
		}
	}
	found.rivals = nil
	return found, nil
}

// layoutOnly returns what two declarations of a type must agree on.
func layoutOnly(s *scope) proto.Message {
	if s.message == nil {
		return &descriptorpb.EnumDescriptorProto{Value: s.enum.GetValue()}
	}
	layout := &descriptorpb.DescriptorProto{}
	for _, f := range s.message.GetField() {
		layout.Field = append(layout.Field, &descriptorpb.FieldDescriptorProto{
			Name: f.Name, Number: f.Number, Label: f.Label, Type: f.Type, TypeName: f.TypeName, OneofIndex: f.OneofIndex,
		})
	}
	return layout
}

// expandMessage makes f a struct, which lies depth levels down.
func (e *expander) expandMessage(f *field, message *scope, depth int) error {
	if depth > e.limits.Nesting {
		return rostype.TooDeep(e.name, e.limits)
	}
	e.above = append(e.above, message)
	defer func() { e.above = e.above[:len(e.above)-1] }()

	declared := message.message.GetField()
	if f.isMap {
		declared = slices.SortedFunc(slices.Values(declared), func(a, b *descriptorpb.FieldDescriptorProto) int {
			return cmp.Compare(a.GetNumber(), b.GetNumber())
		})
	}
	var columns []arrow.Field
	names := map[string]bool{}
	for _, d := range declared {
		child, err := e.expandField(f, message, d, depth)
		if err != nil {
			return err
		}
		if names[child.name] {
			return badSchema(e.name, "two fields are named %s", child.path())
		}
		names[child.name] = true
		f.fields = append(f.fields, child)
		columns = append(columns, arrow.Field{Name: child.name, Type: child.dtype, Nullable: true, Metadata: child.constants})
	}
	if !f.index() {
		return badSchema(e.name, "two fields of %s have the same number", message.message.GetName())
	}
	f.isStruct, f.dtype = true, arrow.StructOf(columns...)
	return nil
}

func (e *expander) expandField(parent *field, in *scope, d *descriptorpb.FieldDescriptorProto, depth int) (*field, error) {
	if e.columns++; e.columns > e.limits.Columns {
		return nil, rostype.TooWide(e.name, e.limits)
	}
	f, named, err := e.declare(parent, in, d)
	if err != nil {
		return nil, err
	}
	if f.repeated {
		if depth++; depth > e.limits.Nesting {
			return nil, rostype.TooDeep(e.name, e.limits)
		}
	}
	switch {
	case f.kind == protoreflect.EnumKind:
		err = e.expandEnum(f, named)
	case f.isMap, f.isMessage() && !slices.Contains(e.above, named):
		err = e.expandMessage(f, named, depth+1)
	}
	switch {
	case err != nil:
		return nil, err
	case f.isMap && !isEntry(f.fields):
		return nil, badSchema(e.name, "the entries of the map %s are not a key and a value", f.path())
	case f.isMap:
		f.dtype, f.constants = arrow.MapOf(f.fields[0].dtype, f.fields[1].dtype), f.fields[1].constants
	case f.repeated:
		f.dtype = arrow.ListOf(f.dtype)
	}
	return f, nil
}

// declare returns a field without its children, and the message or enum it holds.
func (e *expander) declare(parent *field, in *scope, d *descriptorpb.FieldDescriptorProto) (f *field, named *scope, err error) {
	if d.GetName() == "" || max(len(d.GetName()), len(d.GetTypeName())) > longestName || !utf8.ValidString(d.GetName()) {
		return nil, nil, badSchema(e.name, "field %d of %q has no usable name", d.GetNumber(), in.message.GetName())
	}
	f = &field{
		name: d.GetName(), parent: parent, number: uint64(d.GetNumber()),
		repeated: d.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REPEATED,
	}
	if !protowire.Number(d.GetNumber()).IsValid() {
		return nil, nil, badSchema(e.name, "%s has the field number %d", f.path(), d.GetNumber())
	}
	if f.kind, named, err = e.kindOf(in, d); err != nil {
		return nil, nil, err
	}
	f.isMap = f.repeated && f.kind == protoreflect.MessageKind && named.message.GetOptions().GetMapEntry()

	own, inherited := d.GetOptions().GetFeatures(), in.file.GetOptions().GetFeatures()
	encoding := cmp.Or(own.GetMessageEncoding(), inherited.GetMessageEncoding())
	if f.kind == protoreflect.MessageKind && encoding == descriptorpb.FeatureSet_DELIMITED && !f.isMap && !parent.isMap {
		f.kind = protoreflect.GroupKind
	}
	if f.dtype, f.wire = layoutOf(f.kind); f.dtype == nil {
		return nil, nil, badSchema(e.name, "%s has no type", f.path())
	}
	if d.OneofIndex != nil {
		if f.oneof = int(d.GetOneofIndex()) + 1; f.repeated || f.oneof < 1 || f.oneof > len(in.message.GetOneofDecl()) {
			return nil, nil, badSchema(e.name, "%s cannot be in the oneof that it names", f.path())
		}
	}
	implicit := in.file.GetSyntax() == "proto3" ||
		cmp.Or(own.GetFieldPresence(), inherited.GetFieldPresence()) == descriptorpb.FeatureSet_IMPLICIT
	f.hasPresence = !f.repeated && !parent.isMap && (!implicit || f.isMessage() || f.oneof > 0 || d.GetProto3Optional())
	return f, named, nil
}

func (e *expander) kindOf(in *scope, d *descriptorpb.FieldDescriptorProto) (protoreflect.Kind, *scope, error) {
	kind := protoreflect.Kind(d.GetType())
	switch {
	case d.Type == nil && d.GetTypeName() == "":
		return 0, nil, nil
	case d.Type != nil && kind != protoreflect.EnumKind && kind != protoreflect.MessageKind && kind != protoreflect.GroupKind:
		return kind, nil, nil
	}
	named, err := e.resolve(in, d.GetTypeName())
	switch {
	case err != nil:
		return 0, nil, err
	case d.Type != nil && (kind == protoreflect.EnumKind) != (named.enum != nil):
		return 0, nil, badSchema(e.name, "%q is not the %s that the field %s takes it for", d.GetTypeName(), kind, d.GetName())
	case d.Type != nil:
		return kind, named, nil
	case named.enum != nil:
		return protoreflect.EnumKind, named, nil
	}
	return protoreflect.MessageKind, named, nil
}

func isEntry(fields []*field) bool {
	if len(fields) != 2 {
		return false
	}
	key, value := fields[0], fields[1]
	return key.number == 1 && value.number == 2 && !key.repeated && !value.repeated && key.oneof+value.oneof == 0 &&
		!key.isMessage() && key.enum == nil
}

func (e *expander) expandEnum(f *field, s *scope) error {
	if e.enums[s].names == nil {
		var constants []column.Constant
		var values []enum.Value
		for _, v := range s.enum.GetValue() {
			if !utf8.ValidString(v.GetName()) {
				return badSchema(e.name, "a name in the enum %q is not UTF-8", s.enum.GetName())
			}
			values = append(values, enum.Value{Number: int64(v.GetNumber()), Name: []byte(v.GetName())})
			constants = append(constants, column.Constant{Name: v.GetName(), Value: v.GetNumber()})
		}
		e.enums[s] = enumType{enum.New(values, false), column.Annotate(arrow.Field{}, column.Annotation{Constants: constants}).Metadata}
	}
	f.enum, f.constants = e.enums[s].names, e.enums[s].constants
	return nil
}
