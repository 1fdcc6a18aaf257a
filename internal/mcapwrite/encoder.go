package mcapwrite

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	pb "google.golang.org/protobuf/types/descriptorpb"

	"github.com/unspool/unspool/core/fault"
)

// Protobuf is the encoding of an [Encoder]'s schema and of its messages.
const Protobuf = "protobuf"

// An Encoder turns the rows of one Arrow schema into protobuf messages; docs/outputs.md has
// the mapping. It is safe for concurrent use.
type Encoder struct {
	schema  Schema
	columns []int // those that are encoded
	row     message
}

// An Appender appends the encoding of one row to dst.
type Appender func(dst []byte, row int) []byte

// A binder prepares to encode the values of one array.
type binder func(arrow.Array) Appender

// NewEncoder returns an encoder of every column but those at the positions in omit.
// The message type is named after the topic.
func NewEncoder(topic string, schema *arrow.Schema, omit ...int) (*Encoder, error) {
	e := new(Encoder)
	var kept []arrow.Field
	for i, f := range schema.Fields() {
		if !slices.Contains(omit, i) {
			e.columns, kept = append(e.columns, i), append(kept, f)
		}
	}
	// Viewers know a type by its name alone, so different types must not share one.
	sum := crc32.ChecksumIEEE([]byte(arrow.StructOf(kept...).String()))
	c := &compiler{root: fmt.Sprintf("%s_%08x", typeName(topic), sum)}
	var err error
	if e.row, err = c.message(kept); err != nil {
		return nil, fault.New(fault.OutputError, "topic %q cannot be written as protobuf: %w; cast it to a plain type", topic, err)
	}
	// Version 2 of the syntax tells an absent field from a zero, as nulls need.
	file := &pb.FileDescriptorProto{Name: new(c.root + ".proto"), Package: new(protoPackage), Syntax: new("proto2"), MessageType: c.types}
	for _, imported := range c.imports {
		file.Dependency = append(file.Dependency, imported.GetName())
	}
	e.schema = Schema{Name: protoPackage + "." + c.root, Encoding: Protobuf}
	e.schema.Data, err = proto.Marshal(&pb.FileDescriptorSet{File: append(c.imports, file)})
	return e, err
}

// Schema returns the messages' schema, whose data is a FileDescriptorSet.
func (e *Encoder) Schema() Schema { return e.schema }

// Bind returns the appender of a batch's payloads, which is valid as long as the batch.
func (e *Encoder) Bind(batch arrow.RecordBatch) Appender {
	return e.row.bind(func(i int) arrow.Array { return batch.Column(e.columns[i]) })
}

// A message is a protobuf type, with a binder that writes the tags and value of each Arrow field.
type message struct {
	name   string
	fields []binder
}

func (m message) bind(column func(int) arrow.Array) Appender {
	parts := make([]Appender, len(m.fields))
	for i, bind := range m.fields {
		parts[i] = bind(column(i))
	}
	return func(dst []byte, row int) []byte {
		for _, part := range parts {
			dst = part(dst, row)
		}
		return dst
	}
}

// optional writes a field, unless it is null.
func optional(number protowire.Number, v value) binder {
	tag := protowire.EncodeTag(number, v.wireType())
	return func(a arrow.Array) Appender {
		if a.NullN() == a.Len() {
			return func(dst []byte, _ int) []byte { return dst }
		}
		put, hasNulls := v.bind(a), a.NullN() > 0
		return func(dst []byte, row int) []byte {
			if hasNulls && a.IsNull(row) {
				return dst
			}
			return put(protowire.AppendVarint(dst, tag), row)
		}
	}
}

// repeated writes a list's items. A null item holds its place with a zero.
func repeated(number protowire.Number, item value) binder {
	tag, packed, zero := protowire.EncodeTag(number, protowire.BytesType), item.wireType() != protowire.BytesType, item.zero()
	return func(a arrow.Array) Appender {
		list := a.(array.ListLike)
		items := list.ListValues()
		put, hasNulls := item.bind(items), items.NullN() > 0
		all := func(dst []byte, row int) []byte {
			start, end := list.ValueOffsets(row)
			for i := int(start); i < int(end); i++ {
				if !packed {
					dst = protowire.AppendVarint(dst, tag)
				}
				if hasNulls && items.IsNull(i) {
					dst = append(dst, zero...)
				} else {
					dst = put(dst, i)
				}
			}
			return dst
		}
		if packed {
			all = tagged(tag, delimited(all))
		}
		return func(dst []byte, row int) []byte {
			if start, end := list.ValueOffsets(row); start == end || list.IsNull(row) {
				return dst
			}
			return all(dst, row)
		}
	}
}

// withNulls follows a list with what a repeated field cannot say: that it is null, or which
// of its items are.
func withNulls(number protowire.Number, bindItems binder) binder {
	return func(a arrow.Array) Appender {
		list, putItems := a.(array.ListLike), bindItems(a)
		items := list.ListValues()
		if list.NullN() == 0 && items.NullN() == 0 {
			return putItems
		}
		allNull := items.NullN() == items.Len() // The null type has no bitmap to ask.
		putNulls := delimited(func(dst []byte, row int) []byte {
			if list.IsNull(row) {
				return append(protowire.AppendTag(dst, 1, protowire.VarintType), 1)
			}
			start, end := list.ValueOffsets(row)
			for i := start; i < end; i++ {
				if allNull || items.IsNull(int(i)) {
					dst = protowire.AppendVarint(protowire.AppendTag(dst, 2, protowire.VarintType), uint64(i-start))
				}
			}
			return dst
		})
		return func(dst []byte, row int) []byte {
			dst = putItems(dst, row)
			without := len(dst)
			dst = putNulls(protowire.AppendTag(dst, number, protowire.BytesType), row)
			if len(dst)-without == protowire.SizeTag(number)+1 {
				return dst[:without]
			}
			return dst
		}
	}
}

func tagged(tag uint64, put Appender) Appender {
	return func(dst []byte, row int) []byte { return put(protowire.AppendVarint(dst, tag), row) }
}

// delimited puts the length before what put appends. One byte is kept for it, and the
// content moves where that is too little.
func delimited(put Appender) Appender {
	return func(dst []byte, row int) []byte {
		at := len(dst)
		dst = put(append(dst, 0), row)
		length := len(dst) - at - 1
		if more := protowire.SizeVarint(uint64(length)) - 1; more > 0 {
			dst = append(dst, make([]byte, more)...)
			copy(dst[at+1+more:], dst[at+1:])
		}
		protowire.AppendVarint(dst[:at], uint64(length))
		return dst
	}
}
