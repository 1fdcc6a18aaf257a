// Package protobuf decodes Protocol Buffers, described by a FileDescriptorSet,
// straight from the wire format into Arrow columns.
//
// It reads proto2, proto3 and editions. A field with presence is null when unset,
// whatever default it declares. docs/protobuf-and-flatbuffers.md has the type mapping.
package protobuf

import (
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/annotation"
	"github.com/unspool/unspool/sdk/codec"
)

// Parse returns the type of the message with the given full name, from a
// serialized FileDescriptorSet. The files may come in any order, and those of
// google/protobuf, or that the message does not use, may be missing.
//
// A set that is malformed or incomplete is unsupported-encoding, and a type beyond
// the limits is limit-exceeded.
func Parse(messageName string, fileDescriptorSet []byte, limits scan.Limits) (codec.Type, error) {
	limits = limits.OrDefault()
	if int64(len(fileDescriptorSet)) > limits.RecordBytes {
		return nil, fault.New(fault.LimitExceeded,
			"the schema of %s is longer than %d bytes; raise --max-record-size", messageName, limits.RecordBytes)
	}
	var set descriptorpb.FileDescriptorSet
	options := proto.UnmarshalOptions{AllowPartial: true, DiscardUnknown: true}
	if err := options.Unmarshal(fileDescriptorSet, &set); err != nil {
		return nil, badSchema(messageName, "it is not a serialized FileDescriptorSet")
	}
	return newType(messageName, set.GetFile(), limits)
}

// FromDescriptor is [Parse] for a descriptor at hand, such as that of a generated
// type: (*pb.Pose)(nil).ProtoReflect().Descriptor().
func FromDescriptor(message protoreflect.MessageDescriptor, limits scan.Limits) (codec.Type, error) {
	if message == nil {
		return nil, badSchema("the message", "its descriptor is nil")
	}
	return newType(string(message.FullName()), withImports(message.ParentFile()), limits.OrDefault())
}

func badSchema(name, format string, args ...any) error {
	return fault.New(fault.UnsupportedEncoding,
		"the protobuf schema of %s: "+format+"; --option raw=true gives the payloads", append([]any{name}, args...)...)
}

type messageType struct {
	root   *field
	schema *arrow.Schema
	limits scan.Limits
}

func newType(name string, files []*descriptorpb.FileDescriptorProto, limits scan.Limits) (codec.Type, error) {
	root, err := expand(name, files, limits)
	if err != nil {
		return nil, err
	}
	return &messageType{root, arrow.NewSchema(annotation.Bound(root.dtype.(*arrow.StructType).Fields()), nil), limits}, nil
}

func (t *messageType) Schema() *arrow.Schema { return t.schema }

func (t *messageType) Compile(fields fieldpath.Selection) codec.Program {
	p := &program{schema: arrow.NewSchema(fields.Apply(t.schema.Fields()), nil), limits: t.limits}
	p.decoders.New = func() any { return &decoder{root: newSlot(t.root, fields), step: longestStep} }
	return p
}

type program struct {
	schema   *arrow.Schema
	limits   scan.Limits
	decoders sync.Pool
}

// A decoder is the scratch space of one call of Decode.
type decoder struct {
	root *slot
	// step is how many payloads to decode together. A failure does not say which of
	// them is at fault, so the step then starts again from one, and doubles.
	step int
	// room is how many more bytes of columns the step may fill.
	room int64
	keys []mapKey
}

const (
	longestStep = 256
	// A decoder that has had a larger step is not kept: one huge message should not
	// tie up memory for the rest of the read.
	maxPooledBytes = 16 << 20
)

func (p *program) Schema() *arrow.Schema { return p.schema }

func (p *program) Decode(dst *column.Table, payloads [][]byte) (done int, err error) {
	d := p.decoders.Get().(*decoder)
	var largest int64
	for done < len(payloads) && err == nil {
		step := payloads[done:min(done+d.step, len(payloads))]
		var size int64
		size, err = d.decode(dst.Root(), step, p.limits)
		largest = max(largest, size)
		if err == nil {
			done, d.step = done+len(step), min(2*d.step, longestStep)
		} else if d.step = 1; len(step) > 1 {
			err = nil
		}
	}
	if largest <= maxPooledBytes {
		p.decoders.Put(d)
	}
	return done, err
}

// decode appends all of the payloads or none, and returns their size.
func (d *decoder) decode(root *column.Builder, payloads [][]byte, limits scan.Limits) (size int64, err error) {
	for row, payload := range payloads {
		d.root.occurrences = append(d.root.occurrences, occurrence{payload, row})
		size += int64(len(payload))
	}
	d.room = limits.Expanded(size)
	before := root.Len()
	if err = d.spend(d.root, len(payloads)); err == nil {
		err = d.fillStructs(d.root, root, len(payloads), nil)
	}
	if err == nil && root.Size() > math.MaxInt32 {
		err = tooLarge()
	}
	if err != nil {
		root.Truncate(before)
	}
	d.root.forget()
	return size, err
}

// spend accounts for n values of s. Unset fields take no bytes of a payload, so a
// short list of empty messages can stand for very large columns.
func (d *decoder) spend(s *slot, n int) error {
	if int64(n) > d.room/s.weight {
		return fault.New(fault.LimitExceeded,
			"the message's columns would be too many times larger than its payload; raise --max-expansion")
	}
	d.room -= int64(n) * s.weight
	return nil
}

func tooLarge() error {
	return fault.New(fault.LimitExceeded,
		"one batch would hold more than %d bytes or items; leave out the largest field with --exclude", math.MaxInt32)
}
