package mcapwrite

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"
)

const magic = "\x89MCAP0\r\n"

const (
	opHeader          = 0x01
	opFooter          = 0x02
	opSchema          = 0x03
	opChannel         = 0x04
	opMessage         = 0x05
	opChunk           = 0x06
	opMessageIndex    = 0x07
	opChunkIndex      = 0x08
	opAttachment      = 0x09
	opAttachmentIndex = 0x0a
	opStatistics      = 0x0b
	opMetadata        = 0x0c
	opMetadataIndex   = 0x0d
	opSummaryOffset   = 0x0e
	opDataEnd         = 0x0f
)

// A Schema describes the messages of channels.
type Schema struct {
	Name, Encoding string
	Data           []byte
}

// A Channel is one publisher's messages on a topic.
type Channel struct {
	// SchemaID is from [Writer.AddSchema], or 0 for none.
	SchemaID               uint16
	Topic, MessageEncoding string
	Metadata               map[string]string
}

// A Message is a payload with its times, in nanoseconds.
type Message struct {
	ChannelID            uint16
	Sequence             uint32
	LogTime, PublishTime uint64
	Data                 []byte
}

// SecondsToZero returns the fewest whole seconds that lift a time to zero, below which MCAP has none.
func SecondsToZero(nanos int64) int64 {
	seconds := -(nanos / 1e9)
	if nanos%1e9 < 0 {
		seconds++
	}
	return seconds
}

// An Attachment is a file within the file. Data must yield exactly Size bytes.
type Attachment struct {
	Name, MediaType     string
	LogTime, CreateTime uint64
	Size                int64
	Data                io.Reader
}

// fields are bytes in MCAP's serialization. Each method appends.
type fields []byte

func (f fields) u16(v uint16) fields   { return binary.LittleEndian.AppendUint16(f, v) }
func (f fields) u32(v uint32) fields   { return binary.LittleEndian.AppendUint32(f, v) }
func (f fields) u64(v uint64) fields   { return binary.LittleEndian.AppendUint64(f, v) }
func (f fields) text(s string) fields  { return append(f.u32(uint32(len(s))), s...) }
func (f fields) sized(p []byte) fields { return append(f.u32(uint32(len(p))), p...) }

func (f fields) pairs(m map[string]string) fields {
	var all fields
	for _, key := range slices.Sorted(maps.Keys(m)) {
		all = all.text(key).text(m[key])
	}
	return f.sized(all)
}

// begin starts a record whose content has that length.
func (f fields) begin(op byte, length uint64) fields { return append(f, op).u64(length) }

func (f fields) record(op byte, content fields) fields {
	return append(f.begin(op, uint64(len(content))), content...)
}
