package container

import (
	"errors"
	"fmt"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// ScanAhead is how many bytes a scan fetches at a time.
const ScanAhead = 128 << 10

const (
	// Plain records are cut into chunks of about this size.
	maxLooseRunBytes = 1 << 20
	// A run of loose messages continues across other records up to this size, and stops at larger
	// ones, such as attachments.
	maxLooseRunGap = 4 << 10
)

// The reasons, besides damage, for which a pass over the records stops.
var (
	ErrEnd = errors.New("there are no more records")
	ErrCut = errors.New("a record runs past the end of the file")
)

// errAgain asks a pass to read the same record once more.
var errAgain = errors.New("the record turns out to be torn")

// A Builder makes the index of a file from a pass over its records.
type Builder struct {
	// Tail is set before the pass.
	Tail Tail

	index      Index
	channels   map[uint32]int // place in index.Channels
	counts     map[uint32]int // place in the last chunk's Counts
	inLooseRun bool
	redefined  bool
}

// AddChannel defines a channel. A file may repeat a definition but not change it.
func (b *Builder) AddChannel(c Channel) {
	if i, known := b.channels[c.ID]; known {
		// A stored position need not have the sum or the metadata.
		first := b.index.Channels[i]
		if c.Schema.MD5, c.Metadata = first.Schema.MD5, first.Metadata; first != c {
			b.Redefined("channel", c.ID)
		}
		return
	}
	if b.channels == nil {
		b.channels = map[uint32]int{}
	}
	b.channels[c.ID] = len(b.index.Channels)
	b.index.Channels = append(b.index.Channels, c)
}

// Redefined reports that an id has two meanings.
func (b *Builder) Redefined(what string, id uint32) {
	if !b.redefined {
		b.Warn(fault.New(fault.CorruptFile, "%s %d has two different definitions, and only the first is used", what, id))
	}
	b.redefined = true
}

// Warn adds a warning about the whole file.
func (b *Builder) Warn(warning *fault.Error) { b.index.Warnings = append(b.index.Warnings, warning) }

// Scan calls step, which indexes the record at *offset and advances it, until the records
// end or break off. Damage and truncation are recorded in the index, and any other error
// is returned. A file is closed if it ends as a finished one does.
func (b *Builder) Scan(offset *int64, closed bool, step func() error) error {
	b.index.scanned = true
	for {
		if err := step(); err != nil && !errors.Is(err, errAgain) {
			return b.recordEnd(*offset, closed, err)
		}
	}
}

func (b *Builder) recordEnd(offset int64, closed bool, cause error) error {
	switch isCut := errors.Is(cause, ErrCut); {
	case errors.Is(cause, ErrEnd), isCut && !closed:
	case isCut, IsDamage(cause):
		if offset < b.Tail.Start {
			b.AddChunk(Chunk{Offset: offset, Length: b.Tail.End - offset, Damage: Damaged("%v", cause)})
		}
	default:
		return cause
	}
	if !closed {
		b.Warn(fault.New(fault.TruncatedFile, "the file was never closed or is cut short; %s", b.whatIsRead(offset)).AtOffset(offset))
	}
	return nil
}

func (b *Builder) whatIsRead(stop int64) string {
	switch t := b.Tail; {
	case stop >= t.End:
		return "every whole message is read"
	case stop < t.Start && t.Len() > 0:
		return fmt.Sprintf("the last %d bytes are unfinished, and from byte %d on they are zeros, which may stand for lost data: "+
			"a message that runs into them is left out, and the whole ones before it are read", t.End-stop, t.Start)
	default:
		return fmt.Sprintf("every whole message is read, and the last %d bytes are unfinished", t.End-stop)
	}
}

// ScanChunk adds a chunk, and passes its decompressed records to addRecords. A damaged
// chunk is marked as such, except that a [Cut] one keeps the messages before the damage.
func (b *Builder) ScanChunk(r Reader, chunk Chunk, addRecords func([]byte) error) error {
	c := b.AddChunk(chunk)
	records, err := r.Records(c)
	if err == nil {
		c.Size = int64(len(records.Data))
		err = addRecords(records.Data)
		records.Free()
	}
	if !IsDamage(err) {
		return err
	}
	if c.Form == Cut {
		return nil
	}
	return b.breakChunk(err)
}

// AddChunk starts a chunk, to which the next calls of AddMessage apply. The result
// is valid until another is added.
func (b *Builder) AddChunk(c Chunk) *Chunk {
	b.inLooseRun = false
	if b.counts == nil {
		b.counts = map[uint32]int{}
	}
	clear(b.counts)
	b.index.Chunks = append(b.index.Chunks, c)
	return b.last()
}

func (b *Builder) last() *Chunk { return &b.index.Chunks[len(b.index.Chunks)-1] }

// AddMessage counts a message of the last chunk.
func (b *Builder) AddMessage(channel uint32, logTime int64) {
	c := b.last()
	if c.LogSpan == nil {
		c.LogSpan = &scan.Window{Start: logTime, End: logTime}
	}
	c.LogSpan.Start, c.LogSpan.End = min(c.LogSpan.Start, logTime), max(c.LogSpan.End, logTime)
	i := b.count(channel, 1)
	if i == len(c.Spans) {
		c.Spans = append(c.Spans, scan.Window{})
	}
	span := &c.Spans[i]
	if c.Counts[i].Messages == 1 {
		*span = scan.Window{Start: logTime, End: logTime}
	}
	span.Start, span.End = min(span.Start, logTime), max(span.End, logTime)
}

// count returns the channel's place in the last chunk's Counts.
func (b *Builder) count(channel uint32, messages uint64) int {
	c := b.last()
	i, known := b.counts[channel]
	if !known {
		i, b.counts[channel] = len(c.Counts), len(c.Counts)
		c.Counts = append(c.Counts, Count{Channel: channel})
	}
	c.Counts[i].Messages += messages
	return i
}

// breakChunk gives up on the last chunk, and forgets what was counted in it. If the
// zeros of the tail explain the damage, the chunk never reached the disk whole: it is
// taken back, and the result is errAgain.
func (b *Builder) breakChunk(damage error) error {
	c := b.last()
	c.Counts, c.Spans, c.LogSpan = nil, nil, nil
	clear(b.counts)
	if !b.Tail.suspect && c.Offset+c.Length == b.Tail.End && b.Tail.Len() >= longerThanChance {
		b.Tail.suspect, b.index.Chunks = true, b.index.Chunks[:len(b.index.Chunks)-1]
		return errAgain
	}
	c.Damage = damage
	return nil
}

// AddIndexed takes note of an index record that follows a chunk. If that chunk is
// broken, this tells which rows were lost, so later ones keep their numbers.
func (b *Builder) AddIndexed(channel uint32, messages uint64) {
	if len(b.index.Chunks) > 0 && b.last().Damage != nil {
		b.count(channel, messages)
	}
}

// AddLoose counts a message whose record lies, uncompressed, from offset to end.
func (b *Builder) AddLoose(offset, end int64, channel uint32, logTime int64) {
	if !b.inLooseRun || end-b.last().Offset > maxLooseRunBytes || offset-b.last().Offset-b.last().Length > maxLooseRunGap {
		b.AddChunk(Chunk{Form: Loose, Offset: offset})
		b.inLooseRun = true
	}
	c := b.last()
	c.Length, c.Size = end-c.Offset, end-c.Offset
	b.AddMessage(channel, logTime)
}

// EndLooseRun makes the next loose message start a new chunk.
func (b *Builder) EndLooseRun() { b.inLooseRun = false }

// Finish returns the index.
func (b *Builder) Finish() *Index {
	var orphans uint64
	var first int64
	for _, c := range b.index.Chunks {
		for _, count := range c.Counts {
			if _, known := b.channels[count.Channel]; !known {
				if orphans == 0 {
					first = c.Offset
				}
				orphans += count.Messages
			}
		}
	}
	if orphans > 0 {
		b.Warn(fault.New(fault.CorruptFile, "%d messages are lost, because the file does not say which topic they belong to",
			orphans).AtOffset(first))
	}
	return &b.index
}
