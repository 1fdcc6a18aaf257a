package wire

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// splitMessage takes an encapsulated message apart: a marker of four 0xff bytes,
// the length of the metadata, the metadata, and the body. A record batch has to have
// that many arrays of a view type. A lent body, if there is one, stands in for the message's own.
func splitMessage(buffer, lent *memory.Buffer, views int) (*ipc.Message, error) {
	const prefix = 8
	b := buffer.Bytes()
	if len(b) < prefix || binary.LittleEndian.Uint32(b) != 0xffffffff {
		return nil, Malformed("it does not start with the continuation marker")
	}
	size := uint64(binary.LittleEndian.Uint32(b[4:]))
	if size > uint64(len(b)-prefix) || size%8 != 0 {
		return nil, Malformed("its metadata is cut short or not padded to 8 bytes")
	}
	// Names in the schema keep pointing into the metadata, so it is not pooled.
	metadata := make([]byte, size)
	bodyAt := prefix + copy(metadata, b[prefix:])
	body := lent
	if lent == nil {
		body = memory.SliceBuffer(buffer, bodyAt, len(b)-bodyAt)
		defer body.Release()
	}
	if err := checkMetadata(metadata, int64(body.Len()), views); err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(metadata), body), nil
}

// The positions, in their FlatBuffers tables, of fields of Arrow's Message.fbs and
// Schema.fbs.
const (
	messageType, messageHeader, messageMetadata = 6, 8, 12
	schemaFields, schemaMetadata                = 6, 8
	fieldChildren, fieldMetadata                = 14, 16
	dictionaryData                              = 6
	batchNodes, batchBuffers                    = 6, 8
	batchCompression, batchVariadicCounts       = 10, 12
)

// checkMetadata refuses what Arrow's reader would trust, at the cost of the host's
// memory or stack: counts and lengths that the message cannot back, fields that
// contain themselves, and compression, for which it allocates any size claimed.
func checkMetadata(metadata []byte, bodySize int64, views int) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Malformed(fmt.Sprint("its metadata cannot be followed: ", cause))
		}
	}()
	c := checker{entries: len(metadata) / flatbuffers.SizeUOffsetT}
	message := table{flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}}
	c.vector(message, messageMetadata)
	header := message.child(messageHeader)
	switch ipc.MessageType(message.GetByteSlot(messageType, 0)) {
	case ipc.MessageSchema:
		c.vector(header, schemaMetadata)
		c.fields(header, schemaFields, 0)
		return nil
	case ipc.MessageDictionaryBatch:
		return c.batch(header.child(dictionaryData), bodySize, 0)
	case ipc.MessageRecordBatch:
		return c.batch(header, bodySize, views)
	default:
		return Malformed("it is not a schema, a dictionary or a record batch")
	}
}

type table struct{ flatbuffers.Table }

func (t table) at(reference flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(reference)}}
}

func (t table) child(field flatbuffers.VOffsetT) table {
	offset := t.Offset(field)
	if offset == 0 {
		panic("a table is missing")
	}
	return t.at(t.Pos + flatbuffers.UOffsetT(offset))
}

// A checker panics where it cannot go on, as the FlatBuffers accessors do.
type checker struct {
	// entries is how many more entries of vectors the metadata has room for.
	entries int
}

func (c *checker) vector(t table, field flatbuffers.VOffsetT) (first flatbuffers.UOffsetT, n int) {
	offset := flatbuffers.UOffsetT(t.Offset(field))
	if offset == 0 {
		return 0, 0
	}
	if n = t.VectorLen(offset); n < 0 || n > c.entries {
		panic("it claims more entries than it has room for")
	}
	c.entries -= n
	return t.Vector(offset), n
}

func (c *checker) fields(parent table, field flatbuffers.VOffsetT, depth int) {
	// This protects the stack. A topic is refused for far less nesting.
	const deepest = 1 << 12
	if depth > deepest {
		panic("its fields nest without end")
	}
	first, n := c.vector(parent, field)
	for i := range flatbuffers.UOffsetT(n) {
		f := parent.at(first + i*flatbuffers.SizeUOffsetT)
		c.vector(f, fieldMetadata)
		c.fields(f, fieldChildren, depth+1)
	}
}

func (c *checker) batch(batch table, bodySize int64, views int) error {
	if batch.Offset(batchCompression) != 0 {
		return Malformed("it is compressed")
	}
	first, buffers := c.vector(batch, batchBuffers)
	for i := range flatbuffers.UOffsetT(buffers) {
		offset, length := batch.GetInt64(first+16*i), batch.GetInt64(first+16*i+8)
		if offset < 0 || offset%8 != 0 || length < 0 || length > bodySize-offset {
			return Malformed("a buffer is misaligned or lies outside the body")
		}
	}
	first, n := c.vector(batch, batchNodes)
	for i := range flatbuffers.UOffsetT(n) {
		if batch.GetUint64(first+16*i) > math.MaxInt32 {
			return Malformed("an array claims more than 2,147,483,647 values")
		}
	}
	if first, n = c.vector(batch, batchVariadicCounts); n < views {
		return Malformed("a view column has no count of its buffers")
	}
	for i := range flatbuffers.UOffsetT(n) {
		if batch.GetUint64(first+8*i) > uint64(buffers) {
			return Malformed("a view column claims more buffers than there are")
		}
	}
	return nil
}
