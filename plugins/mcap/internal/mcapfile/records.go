// Package mcapfile reads the framing of MCAP files, as https://mcap.dev/spec
// describes it. It finds channels, chunks and messages, and decodes none.
package mcapfile

import (
	"encoding/binary"

	"github.com/unspool/unspool/plugins/internal/container"
)

// Magic starts and ends every file.
const Magic = "\x89MCAP0\r\n"

const (
	opFooter       = 0x02
	opSchema       = 0x03
	opChannel      = 0x04
	opMessage      = 0x05
	opChunk        = 0x06
	opMessageIndex = 0x07
	opChunkIndex   = 0x08
	opStatistics   = 0x0b
	opDataEnd      = 0x0f
)

const (
	magicBytes = int64(len(Magic))
	// A record starts with its opcode and the length of its body.
	prefixBytes = 1 + 8
	// A message's body: channel, sequence, log time, publish time, and then data.
	messageHeaderBytes = 2 + 4 + 8 + 8
	// A message index's body: channel, length of entries, and then the entries.
	indexHeadBytes  = 2 + 4
	indexEntryBytes = 8 + 8
	// The footer's body: start of the summary, start of its offsets, checksum.
	footerBytes = prefixBytes + 8 + 8 + 4
)

// nextRecord splits off the first record of b.
func nextRecord(b []byte) (op byte, body, rest []byte, err error) {
	if len(b) >= prefixBytes && b[0] != 0 {
		if n := binary.LittleEndian.Uint64(b[1:]); n <= uint64(len(b)-prefixBytes) {
			return b[0], b[prefixBytes:][:n], b[prefixBytes:][n:], nil
		}
	}
	return 0, nil, nil, errRecord()
}

func errRecord() error { return container.Damaged("a record has an impossible type or length") }

// fields reads a record's body from the front. Once it runs out, it gives zeros
// and err says so. What is left over belongs to later versions of the format.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) take(n uint64) []byte {
	if f.short || n > uint64(len(f.rest)) {
		f.rest, f.short = nil, true
		return nil
	}
	b := f.rest[:n]
	f.rest = f.rest[n:]
	return b
}

func (f *fields) integer(size uint64) uint64 {
	var b [8]byte
	copy(b[:], f.take(size))
	return binary.LittleEndian.Uint64(b[:])
}

func (f *fields) id() uint32     { return uint32(f.integer(2)) }
func (f *fields) uint32() uint32 { return uint32(f.integer(4)) }
func (f *fields) uint64() uint64 { return f.integer(8) }
func (f *fields) bytes() []byte  { return f.take(f.integer(4)) }
func (f *fields) string() string { return string(f.bytes()) }

func (f *fields) err(record string) error {
	if f.short {
		return container.Damaged("a %s record is too short for its fields", record)
	}
	return nil
}

// definitions collects schemas and channels, which may come in any order.
type definitions struct {
	schemas  map[uint32]container.Schema
	channels []channel
	places   map[uint32]int // in channels
	// The last id that was given two meanings, and what it is the id of.
	redefined     uint32
	redefinedKind string
}

type channel struct {
	id, schema      uint32
	topic, encoding string
	// md5 is that of a ROS 1 type, from the metadata.
	md5      string
	metadata container.Metadata
}

func newDefinitions() definitions {
	return definitions{schemas: map[uint32]container.Schema{}, places: map[uint32]int{}}
}

// add indexes a schema or channel record.
func (d *definitions) add(op byte, body []byte) error {
	f := fields{rest: body}
	if op == opSchema {
		id, s := f.id(), container.Schema{TypeName: f.string(), Encoding: f.string(), Definition: f.string()}
		if first, known := d.schemas[id]; f.short || id == 0 {
			return f.err("schema")
		} else if !known {
			d.schemas[id] = s
		} else if first != s {
			d.redefined, d.redefinedKind = id, "schema"
		}
		return nil
	}
	c := channel{id: f.id(), schema: f.id(), topic: f.string(), encoding: f.string()}
	if i, known := d.places[c.id]; f.short {
		return f.err("channel")
	} else if !known {
		if c.metadata = container.Metadata(f.bytes()); c.encoding == "ros1" {
			c.md5 = c.metadata.Map()["md5sum"]
		}
		d.places[c.id] = len(d.channels)
		d.channels = append(d.channels, c)
	} else if c.md5, c.metadata = d.channels[i].md5, d.channels[i].metadata; d.channels[i] != c {
		d.redefined, d.redefinedKind = c.id, "channel"
	}
	return nil
}

// resolve returns the channels, each with its schema.
func (d *definitions) resolve() []container.Channel {
	channels := make([]container.Channel, len(d.channels))
	for i, c := range d.channels {
		schema, found := d.schemas[c.schema]
		schema.MessageEncoding, schema.MD5 = c.encoding, c.md5
		channels[i] = container.Channel{ID: c.id, Topic: c.topic, Schema: schema, SchemaLost: !found && c.schema != 0, Metadata: c.metadata}
	}
	return channels
}

// A chunkHead is the fields of a chunk record that come before its data.
type chunkHead struct {
	size, storedSize uint64
	checksum         uint32
	compression      string
}

func (f *fields) chunkHead() chunkHead {
	f.take(8 + 8) // The time bounds come from the index, or from the messages.
	return chunkHead{size: f.uint64(), checksum: f.uint32(), compression: f.string(), storedSize: f.uint64()}
}
