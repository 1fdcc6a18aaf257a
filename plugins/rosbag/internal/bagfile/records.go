// Package bagfile reads the framing of ROS 1 bags, as
// https://wiki.ros.org/Bags/Format/2.0 describes it. It finds connections, chunks
// and messages, and decodes none.
package bagfile

import (
	"bytes"
	"encoding/binary"

	"github.com/unspool/unspool/plugins/internal/container"
)

const (
	opMessage    = 0x02
	opBagHeader  = 0x03
	opIndexData  = 0x04
	opChunk      = 0x05
	opChunkInfo  = 0x06
	opConnection = 0x07
)

// A record is a header and data, each after its length. A header is a list of
// fields, each its length and then name=value.
const lengthBytes = 4

// split takes a length and that many bytes off the front of b.
func split(b []byte) (first, rest []byte, ok bool) {
	if len(b) < lengthBytes {
		return nil, nil, false
	}
	n := uint64(binary.LittleEndian.Uint32(b))
	if b = b[lengthBytes:]; n > uint64(len(b)) {
		return nil, nil, false
	}
	return b[:n], b[n:], true
}

func errRecord() error {
	return container.Damaged("a record has a broken header or an impossible length")
}

// A record has the header fields that every message needs. They are read in one
// pass, and the others on demand.
type record struct {
	op           byte
	connection   uint32
	time         int64
	header, data []byte
}

// next parses the first record of b and returns the rest.
func (r *record) next(b []byte) (rest []byte, ok bool) {
	header, rest, ok := split(b)
	if ok {
		r.data, rest, ok = split(rest)
	}
	return rest, ok && r.setHeader(header)
}

func (r *record) setHeader(header []byte) bool {
	var hasOp, hasConnection, hasTime bool
	for rest := header; len(rest) > 0; {
		field, after, ok := split(rest)
		switch rest = after; {
		case !ok:
			return false
		case len(field) == 3+1 && string(field[:3]) == "op=":
			r.op, hasOp = field[3], true
		case len(field) == 5+4 && string(field[:5]) == "conn=":
			r.connection, hasConnection = binary.LittleEndian.Uint32(field[5:]), true
		case len(field) == 5+8 && string(field[:5]) == "time=":
			r.time, hasTime = nanoseconds(binary.LittleEndian.Uint64(field[5:])), true
		}
	}
	switch r.header = header; r.op {
	case opMessage:
		return hasOp && hasConnection && hasTime
	case opConnection, opIndexData:
		return hasOp && hasConnection
	}
	return hasOp
}

// nanoseconds converts a stored time: seconds, and then nanoseconds.
func nanoseconds(stored uint64) int64 { return int64(uint32(stored))*1e9 + int64(stored>>32) }

// fields looks up a header's values, and remembers if one is missing.
type fields struct {
	list    []byte
	missing bool
}

func (f *fields) optional(name string) ([]byte, bool) {
	for field, rest, ok := split(f.list); ok; field, rest, ok = split(rest) {
		if len(field) > len(name) && string(field[:len(name)]) == name && field[len(name)] == '=' {
			return field[len(name)+1:], true
		}
	}
	return nil, false
}

func (f *fields) string(name string) string {
	value, ok := f.optional(name)
	f.missing = f.missing || !ok
	return string(value)
}

func (f *fields) integer(name string, size int) uint64 {
	value, _ := f.optional(name)
	f.missing = f.missing || len(value) != size
	var b [8]byte
	copy(b[:], value)
	return binary.LittleEndian.Uint64(b[:])
}

func (f *fields) err(record string) error {
	if f.missing {
		return container.Damaged("a %s record lacks one of its fields", record)
	}
	return nil
}

// channel reads a connection record.
func (r *record) channel() (container.Channel, error) {
	header, data := fields{list: r.header}, fields{list: r.data}
	// The data may name a topic too, but that is its name before any remapping.
	c := container.Channel{ID: r.connection, Topic: header.string("topic")}
	definition, _ := data.optional("message_definition")
	md5, _ := data.optional("md5sum")
	c.Schema = container.Schema{
		TypeName: data.string("type"), Definition: string(definition), MD5: string(md5), Encoding: "ros1msg", MessageEncoding: "ros1",
	}
	c.Metadata = data.metadata()
	header.missing = header.missing || data.missing
	return c, header.err("connection")
}

// metadata returns a connection's fields, such as callerid and latching, but for its schema.
func (f *fields) metadata() container.Metadata {
	var pairs []string
	for field, rest, ok := split(f.list); ok; field, rest, ok = split(rest) {
		if name, value, _ := bytes.Cut(field, []byte("=")); string(name) != "message_definition" && string(name) != "type" {
			pairs = append(pairs, string(name), string(value))
		}
	}
	return container.Pack(pairs...)
}

// A placed record is one in the file, whose data has not been read.
type placed struct {
	record
	offset, dataOffset, end int64
}

// place reads the header of the record at offset. It is valid until the cursor
// moves. The record's end may lie past that of the file.
func place(cursor *container.Cursor, offset int64) (p placed, _ error) {
	b, err := cursor.Peek(offset, lengthBytes)
	if err != nil {
		return p, err
	}
	if len(b) < lengthBytes {
		return p, container.ErrCut
	}
	length := int64(binary.LittleEndian.Uint32(b))
	p.offset, p.dataOffset = offset, offset+lengthBytes+length+lengthBytes
	if p.dataOffset > cursor.Size {
		return p, container.ErrCut
	}
	// A real header has a few short fields, so a length above this is junk.
	const maxHeaderBytes = 1 << 20
	if length > maxHeaderBytes {
		return p, errRecord()
	}
	if b, err = cursor.Peek(offset+lengthBytes, length+lengthBytes); err != nil {
		return p, err
	}
	if !p.setHeader(b[:length]) {
		return p, errRecord()
	}
	p.end = p.dataOffset + int64(binary.LittleEndian.Uint32(b[length:]))
	return p, nil
}

// load reads the record's data. It is valid until the cursor moves.
func (p *placed) load(cursor *container.Cursor) error {
	if p.end > cursor.Size {
		return container.ErrCut
	}
	b, err := cursor.Record(p.offset, p.end-p.offset)
	if err != nil {
		return err
	}
	if _, ok := p.next(b); !ok {
		return errRecord()
	}
	return nil
}
