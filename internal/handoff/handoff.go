// Package handoff gives an Arrow stream to the Python client with its large bodies in shared
// memory, where the client uses them in place. python/src/unspool/_arena.py is the other end.
//
// The client offers a memory file and a socket in the variable [Variable]. A host that accepts
// starts stdout with a greeting, and any other writes a plain stream, so the two need not be of
// one version. After the greeting the stream is cut into pieces. Each has a header of its size
// and its offset in the memory file; if the offset is -1, its bytes follow the header.
//
// The client answers each shared piece on the socket, with a count and then the offsets of that
// many pieces which it no longer uses. It closes the socket to get the rest on stdout. All
// numbers are little-endian int64.
package handoff

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// Variable holds "descriptor:inode" of the memory file and, after a comma, of the socket.
const Variable = "UNSPOOL_HANDOFF_V1"

const (
	greeting = "unspool1"
	inline   = -1
	// continuation starts each message of an IPC stream.
	continuation = 0xffffffff
)

// Stream returns the destination for an IPC writer, whose pieces go to out and to the arena.
// The caller flushes out after each batch, since the next may wait for the client to read it.
func (a *Arena) Stream(out io.Writer) ipc.PayloadWriter { return &stream{out: out, arena: a} }

type stream struct {
	out     io.Writer
	arena   *Arena
	greeted bool
}

// Start does nothing, since only writers of the file format call it.
func (s *stream) Start() error { return nil }

func (s *stream) WritePayload(p ipc.Payload) error {
	if !s.greeted {
		s.greeted = true
		if _, err := io.WriteString(s.out, greeting); err != nil {
			return err
		}
	}
	meta := p.Meta()
	defer meta.Release()
	if err := s.writeMetadata(meta.Bytes()); err != nil {
		return err
	}
	var size counter
	if err := p.SerializeBody(&size); err != nil || size == 0 {
		return err
	}
	if offset, ok := s.arena.put(int64(size), p.SerializeBody); ok {
		return s.writeHeader(int64(size), offset)
	}
	if err := s.writeHeader(int64(size), inline); err != nil {
		return err
	}
	return p.SerializeBody(s.out)
}

// Close writes the end marker, which is a message without metadata.
func (s *stream) Close() error { return s.writeMetadata(nil) }

func (s *stream) writeMetadata(meta []byte) error {
	padding := make([]byte, -len(meta)&7)
	prefix := binary.LittleEndian.AppendUint32(nil, continuation)
	prefix = binary.LittleEndian.AppendUint32(prefix, uint32(len(meta)+len(padding)))
	piece := bytes.Join([][]byte{prefix, meta, padding}, nil)
	if err := s.writeHeader(int64(len(piece)), inline); err != nil {
		return err
	}
	_, err := s.out.Write(piece)
	return err
}

func (s *stream) writeHeader(size, offset int64) error {
	return binary.Write(s.out, binary.LittleEndian, []int64{size, offset})
}

// A counter is a writer that only measures.
type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
