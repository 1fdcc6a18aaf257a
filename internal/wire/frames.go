package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"github.com/unspool/unspool/core/column"
)

// On a data connection, each message is its length in 4 little-endian bytes and
// then its protobuf encoding.
const maxMessageBytes = 256 << 20

func appendMessage(b []byte, m proto.Message) ([]byte, error) {
	b = binary.LittleEndian.AppendUint32(b, uint32(proto.Size(m)))
	return proto.MarshalOptions{}.MarshalAppend(b, m)
}

// WriteMessage sends one message on a data connection.
func WriteMessage(w io.Writer, m proto.Message) error {
	b, err := appendMessage(nil, m)
	if err != nil {
		return err
	}
	_, err = w.Write(b)
	return err
}

// ReadMessage receives one message. It returns the reader's errors as they are,
// and a [Malformed] for bytes that are no message.
func ReadMessage(r io.Reader, m proto.Message) error {
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return err
	}
	size := binary.LittleEndian.Uint32(prefix[:])
	if size > maxMessageBytes {
		return Malformed(fmt.Sprintf("a message claims %d bytes", size))
	}
	b, err := readClaimed(r, int(size))
	if err != nil {
		return err
	}
	defer column.Free(b)
	if err := proto.Unmarshal(b, m); err != nil {
		return Malformed("a message is not protobuf: " + err.Error())
	}
	return nil
}

// readClaimed reads as many bytes as the other side has announced, into a buffer
// from column.Alloc. A large one grows as they come, in case they never do.
func readClaimed(r io.Reader, size int) ([]byte, error) {
	const trusted, growth = 16 << 20, 8
	b := column.Alloc(0)
	for len(b) < size {
		grown := column.Alloc(min(size, max(trusted, growth*len(b))))
		_, err := io.ReadFull(r, grown[copy(grown, b):])
		column.Free(b)
		if b = grown; err != nil {
			column.Free(b)
			return nil, err
		}
	}
	return b, nil
}

// Malformed says how bytes from the other side break the protocol.
type Malformed string

func (m Malformed) Error() string { return string(m) }

// MarshalSchema returns the schema as an Arrow IPC stream with no batches.
func MarshalSchema(schema *arrow.Schema) ([]byte, error) {
	var b bytes.Buffer
	err := ipc.NewWriter(&b, ipc.WithSchema(schema)).Close()
	return b.Bytes(), err
}

// UnmarshalSchema reads the schema message at the start of b.
func UnmarshalSchema(b []byte) (*arrow.Schema, error) {
	message, err := splitMessage(memory.NewBufferBytes(b), nil, 0)
	if err != nil {
		return nil, err
	}
	r, err := ipc.NewReaderFromMessageReader(&messageQueue{waiting: []*ipc.Message{message}})
	if err != nil {
		return nil, err
	}
	defer r.Release()
	return r.Schema(), nil
}

// A payloadFramer sends each message of one topic's Arrow stream behind a frame,
// in one system call and without copying the large buffers.
type payloadFramer struct {
	conn  io.Writer
	topic uint32
	// lender may be nil.
	lender *Lender
	// bytesRead goes with the next frame.
	bytesRead int64
	// first is a frame and its message that go before the next.
	first []byte

	parts net.Buffers
	// small collects writes that are cheaper to copy than to send as buffers of their own.
	// Its bytes from listed on are not yet in parts.
	small  []byte
	listed int
	size   int
}

func (*payloadFramer) Start() error { return nil }
func (*payloadFramer) Close() error { return nil }

// sendFirst queues an encapsulated message, which saves waking the host for it alone.
func (f *payloadFramer) sendFirst(message []byte) error {
	frame, err := appendMessage(nil, &Frame{Topic: f.topic, Content: &Frame_ArrowBytes{uint64(len(message))}})
	f.first = slices.Concat(frame, message)
	return err
}

func (f *payloadFramer) WritePayload(p ipc.Payload) error {
	// The frame goes first, but its content is known last.
	f.parts, f.small, f.listed, f.size = append(f.parts[:0], nil), f.small[:0], 0, 0
	message, ticket := f.lender.lend(p)
	if ticket != 0 {
		f.small, f.size = append(f.small, message...), len(message)
	} else if _, err := p.WritePayload(f); err != nil {
		return err
	}
	frame, err := appendMessage(f.first, &Frame{Topic: f.topic, BytesRead: f.bytesRead, Ticket: ticket, Content: &Frame_ArrowBytes{uint64(f.size)}})
	if err != nil {
		return err
	}
	f.parts[0], f.first, f.bytesRead = frame, nil, 0
	f.parts = append(f.parts, f.small[f.listed:])
	unsent := f.parts
	if _, err = unsent.WriteTo(f.conn); err == nil && ticket != 0 {
		f.lender.await(aheadBytes)
	}
	return err
}

// Write keeps a large b until WritePayload returns, as long as the payload does.
func (f *payloadFramer) Write(b []byte) (int, error) {
	const worthListing = 2 << 10
	f.size += len(b)
	if len(b) < worthListing {
		f.small = append(f.small, b...)
	} else {
		f.parts, f.listed = append(f.parts, f.small[f.listed:], b), len(f.small)
	}
	return len(b), nil
}
