// Package container holds what the readers of MCAP files and of ROS bags share:
// the index that both produce, bounded reading, and decompression. It deals in
// bytes and knows nothing of message encodings or columns.
package container

import (
	"context"
	"errors"
	"fmt"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A Reader knows the framing of one file. It is safe for concurrent use.
type Reader interface {
	// Index reads the file's own index or, where that will not do, all its records.
	Index(ctx context.Context) (*Index, error)
	// Records returns the decompressed and verified content of a chunk.
	Records(chunk *Chunk) (Buffer, error)
	// Walk visits the messages among records, up to the first broken record.
	Walk(records []byte, visit func(channel, sequence uint32, logTime, publishTime int64, data []byte)) error
}

// A Selector is a [Reader] that can load some of a chunk's channels for less than all.
type Selector interface {
	RecordsOf(chunk *Chunk, isWanted func(channel uint32) bool) (Buffer, error)
}

// An Index says what a file holds and where.
type Index struct {
	// Channels and Chunks are in stored order.
	Channels []Channel
	Chunks   []Chunk
	// Warnings concern the whole file.
	Warnings []*fault.Error

	// scanned is set if it took a pass over the records.
	scanned bool
}

// A Channel is an MCAP channel or a bag's connection.
type Channel struct {
	ID     uint32
	Topic  string
	Schema Schema
	// SchemaLost is set if the channel names a schema that the file lacks.
	SchemaLost bool
	Metadata   Metadata
}

// A Schema says how a channel's messages are encoded. Only MessageEncoding is set
// if the channel has no definition.
type Schema struct {
	TypeName, Definition      string
	Encoding, MessageEncoding string
	// MD5 is the sum of a ROS 1 type, as the file states it.
	MD5 string
}

// A Chunk is a part of the file whose messages can be read without the rest.
type Chunk struct {
	Form Form
	// Offset and Length say which bytes reading it takes.
	Offset, Length int64
	// FirstID and LastID bound the rows of a chunk in a database, whose Offset is [Nowhere].
	FirstID, LastID int64
	// Size is the length of its records once decompressed, or zero if unknown.
	Size int64
	// LogSpan bounds the log times; nil is unknown.
	LogSpan *scan.Window
	// Counts has at most one entry for each channel.
	Counts []Count
	// Spans has the first and last log time for each of Counts, if the messages were scanned.
	Spans []scan.Window
	// IndexOffset and IndexLength say where its message indexes lie; zero is unknown.
	IndexOffset, IndexLength int64
	// Damage, if set, says why these bytes cannot be read. Without Counts nobody
	// knows whose messages they held.
	Damage error
}

// Nowhere is the offset of a chunk whose bytes are scattered.
const Nowhere = -1

// Bytes returns where the chunk lies, if that is known.
func (c *Chunk) Bytes() []scan.Range {
	if c.Offset == Nowhere {
		return nil
	}
	return []scan.Range{{Start: uint64(c.Offset), End: uint64(c.Offset + c.Length)}}
}

// A Form is the way in which a chunk is stored.
type Form uint8

const (
	// Whole is a chunk record.
	Whole Form = iota
	// Loose is a run of plain records.
	Loose
	// Cut is the start of a compressed chunk record. Its content may end anywhere.
	Cut
	// Passed stands for the messages before a position in a growing file. It has no bytes.
	Passed
)

// A Count is the number of one channel's messages in a chunk.
type Count struct {
	Channel  uint32
	Messages uint64
}

// Span returns the bounds that an index states, or nil if they cannot be used.
// Zeros are what a writer leaves when it does not keep track.
func Span(start, end int64) *scan.Window {
	if start < 0 || end < start || end == 0 {
		return nil
	}
	return &scan.Window{Start: start, End: end}
}

type damage string

func (d damage) Error() string { return string(d) }

// Damaged returns an error for bytes that break the format's rules.
func Damaged(format string, args ...any) error { return damage(fmt.Sprintf(format, args...)) }

// IsDamage reports whether err comes from [Damaged], so that reading may go on
// elsewhere in the file. Any other error ends the read.
func IsDamage(err error) bool {
	_, ok := errors.AsType[damage](err)
	return ok
}
