package serve

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// A message is a FlightData that is not yet encoded. Arrow's own Flight writer copies each body
// twice, and tells its size only once it is sent.
type message struct {
	// head is all before the body's bytes.
	head      []byte
	payload   *ipc.Payload
	bodyBytes int
}

// FlightData's field numbers.
const dataHeaderField, appMetadataField, dataBodyField = 2, 3, 1000

// newMessage borrows the payload.
func newMessage(payload *ipc.Payload, metadata []byte) message {
	var body byteCounter
	_ = payload.SerializeBody(&body) // Counting cannot fail.
	header := payload.Meta()
	defer header.Release()
	head := protowire.AppendBytes(protowire.AppendTag(nil, dataHeaderField, protowire.BytesType), header.Bytes())
	if metadata != nil {
		head = protowire.AppendBytes(protowire.AppendTag(head, appMetadataField, protowire.BytesType), metadata)
	}
	if body > 0 {
		head = protowire.AppendVarint(protowire.AppendTag(head, dataBodyField, protowire.BytesType), uint64(body))
	}
	return message{head, payload, int(body)}
}

func (m message) size() int { return len(m.head) + m.bodyBytes }

// encode makes the one copy, which gRPC returns to its pool once it is written.
func (m message) encode() encoded {
	pool := mem.DefaultBufferPool()
	data := pool.Get(m.size())
	out := bytes.NewBuffer((*data)[:0])
	out.Write(m.head)
	_ = m.payload.SerializeBody(out) // The buffer has room.
	return encoded{mem.NewBuffer(data, pool)}
}

// lend encodes a large message without a copy of its largest buffer. It holds the batch until
// gRPC is done with that, and then closes written.
func (m message) lend(batch arrow.RecordBatch) (_ encoded, written <-chan struct{}) {
	parts := pieces{m.head}
	_ = m.payload.SerializeBody(&parts) // Collecting cannot fail.
	largest := 0
	for i, part := range parts {
		if len(part) > len(parts[largest]) {
			largest = i
		}
	}
	if mem.IsBelowBufferPoolingThreshold(len(parts[largest])) {
		return m.encode(), nil
	}
	batch.Retain()
	l := loan{batch, make(chan struct{})}
	return encoded{
		mem.SliceBuffer(slices.Concat(parts[:largest]...)), mem.NewBuffer(&parts[largest], l), mem.SliceBuffer(slices.Concat(parts[largest+1:]...)),
	}, l.ended
}

// pieces keeps what is written to it, which for a payload is its own buffers.
type pieces [][]byte

func (p *pieces) Write(b []byte) (int, error) {
	*p = append(*p, b)
	return len(b), nil
}

// A loan is the pool to which gRPC returns a batch's buffer.
type loan struct {
	batch arrow.RecordBatch
	ended chan struct{}
}

func (loan) Get(length int) *[]byte { return new(make([]byte, length)) }

func (l loan) Put(*[]byte) {
	l.batch.Release()
	close(l.ended)
}

type byteCounter int

func (n *byteCounter) Write(p []byte) (int, error) {
	*n += byteCounter(len(p))
	return len(p), nil
}

// encoded is a message that the codec passes on as it is.
type encoded mem.BufferSlice

type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if data, ok := v.(encoded); ok {
		return mem.BufferSlice(data), nil
	}
	return c.CodecV2.Marshal(v)
}
