package mcapfile

import (
	"cmp"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/unspool/unspool/plugins/internal/container"
)

// errIncomplete means that a valid summary does not account for every message.
// Most of a summary is optional, so this is no fault of the file.
var errIncomplete = errors.New("the summary is incomplete")

const (
	summaryAhead      = 4 << 20
	messageIndexAhead = 512
)

type footer struct {
	offset       int64
	summaryStart uint64
	checksum     uint32
}

// readFooter returns nil if the file does not end as a closed one does.
func readFooter(cursor *container.Cursor) (*footer, error) {
	offset := cursor.Size - magicBytes - footerBytes
	if offset < magicBytes {
		return nil, nil
	}
	start := max(0, cursor.Size-tailBytes)
	tail, err := cursor.Peek(start, tailBytes)
	if err != nil {
		return nil, err
	}
	op, body, rest, err := nextRecord(tail[offset-start:])
	if err != nil || op != opFooter || string(rest) != Magic {
		return nil, nil //nolint:nilerr // These bytes are something else, not a broken footer.
	}
	f := fields{rest: body}
	summaryStart, _, checksum := f.uint64(), f.uint64(), f.uint32()
	return &footer{offset, summaryStart, checksum}, nil
}

type summary struct {
	definitions
	start  int64
	chunks []indexedChunk

	hasStatistics bool
	messages      uint64
	perChannel    map[uint32]uint64 // empty if the writer did not count them
}

type indexedChunk struct {
	container.Chunk
	// messageIndexes has the offset of each message index, in the order of Counts.
	messageIndexes []int64
}

func readSummary(cursor *container.Cursor, footer *footer) (*container.Index, error) {
	if footer.summaryStart < uint64(magicBytes) || footer.summaryStart > uint64(footer.offset) {
		return nil, container.Damaged("the footer points outside the file")
	}
	s := &summary{definitions: newDefinitions(), start: int64(footer.summaryStart), perChannel: map[uint32]uint64{}}
	cursor.Ahead = summaryAhead
	if footer.checksum != 0 {
		if sum, err := checksum(cursor, s.start, footer.offset+footerBytes-4); err != nil {
			return nil, err
		} else if sum != footer.checksum {
			return nil, container.Damaged("its checksum is wrong")
		}
	}
	if err := s.parse(cursor, footer.offset); err != nil {
		return nil, err
	}
	index := &container.Index{Channels: s.resolve()}
	lacksSchema := slices.ContainsFunc(index.Channels, func(c container.Channel) bool { return c.SchemaLost })
	if !s.hasStatistics || lacksSchema || s.redefinedKind != "" || !s.sortChunks() {
		return nil, errIncomplete
	}
	if !s.countsAddUp() {
		if err := s.recount(cursor); err != nil {
			return nil, err
		}
	}
	index.Chunks = make([]container.Chunk, len(s.chunks))
	for i, c := range s.chunks {
		index.Chunks[i] = c.Chunk
	}
	return index, nil
}

func checksum(cursor *container.Cursor, start, end int64) (sum uint32, err error) {
	err = cursor.Each(start, end, func(piece []byte) bool {
		sum = crc32.Update(sum, crc32.IEEETable, piece)
		return true
	})
	return sum, err
}

func (s *summary) parse(cursor *container.Cursor, end int64) error {
	for offset := s.start; offset < end; {
		prefix, err := cursor.Peek(offset, prefixBytes)
		if err != nil {
			return err
		}
		f := fields{rest: prefix}
		op, length := byte(f.integer(1)), f.uint64()
		if offset += prefixBytes; op == 0 || offset > end || length > uint64(end-offset) {
			return errRecord()
		}
		if op == opSchema || op == opChannel || op == opChunkIndex || op == opStatistics {
			body, err := cursor.Record(offset, int64(length))
			if err != nil {
				return err
			}
			if err := s.addRecord(op, body); err != nil {
				return err
			}
		}
		offset += int64(length)
	}
	return nil
}

func (s *summary) addRecord(op byte, body []byte) error {
	switch op {
	case opChunkIndex:
		return s.addChunk(fields{rest: body})
	case opStatistics:
		return s.addStatistics(fields{rest: body})
	}
	return s.add(op, body)
}

func (s *summary) addStatistics(f fields) error {
	s.hasStatistics, s.messages = true, f.uint64()
	f.take(2 + 4*4 + 8 + 8) // counts of other records, and time bounds
	for entries := (fields{rest: f.bytes()}); len(entries.rest) > 0; {
		id := entries.id()
		s.perChannel[id] = entries.uint64()
	}
	return f.err("statistics")
}

// addChunk indexes a chunk index. The message indexes lie back to back, with
// entries of one size, so the distances between them give the counts unread.
func (s *summary) addChunk(f fields) error {
	var c indexedChunk
	c.LogSpan = container.Span(int64(f.uint64()), int64(f.uint64()))
	c.Offset, c.Length = int64(f.uint64()), int64(f.uint64())
	type entry struct {
		channel uint32
		offset  int64
	}
	var entries []entry
	for list := (fields{rest: f.bytes()}); len(list.rest) > 0; {
		entries = append(entries, entry{list.id(), int64(list.uint64())})
	}
	c.IndexOffset, c.IndexLength = c.Offset+c.Length, int64(f.uint64())
	end := c.IndexOffset + c.IndexLength
	_, _, c.Size = f.bytes(), f.uint64(), int64(f.uint64())

	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.offset, b.offset) })
	c.Counts, c.messageIndexes = make([]container.Count, len(entries)), make([]int64, len(entries))
	for i, e := range slices.Backward(entries) {
		length := min(max(0, end-e.offset-prefixBytes-indexHeadBytes), s.start)
		c.Counts[i] = container.Count{Channel: e.channel, Messages: uint64(length / indexEntryBytes)}
		c.messageIndexes[i], end = e.offset, e.offset
	}
	s.chunks = append(s.chunks, c)
	return f.err("chunk index")
}

// sortChunks puts the chunks in stored order, and reports whether there are some
// and they lie apart, in the data section.
func (s *summary) sortChunks() bool {
	slices.SortFunc(s.chunks, func(a, b indexedChunk) int { return cmp.Compare(a.Offset, b.Offset) })
	end := magicBytes
	for _, c := range s.chunks {
		if c.Offset < end || c.Length <= 0 || c.Length > s.start-c.Offset {
			return false
		}
		end = c.Offset + c.Length
	}
	return len(s.chunks) > 0
}

// countsAddUp reports whether the chunks hold just the messages that the statistics
// count. Padding can only raise a count, so agreeing sums confirm every term.
func (s *summary) countsAddUp() bool {
	var total uint64
	sums := make([]uint64, len(s.channels))
	for _, c := range s.chunks {
		for _, count := range c.Counts {
			i, known := s.places[count.Channel]
			if known {
				sums[i] += count.Messages
				total += count.Messages
			} else if count.Messages > 0 {
				return false
			}
		}
	}
	for i, c := range s.channels {
		if len(s.perChannel) > 0 && sums[i] != s.perChannel[c.id] {
			return false
		}
	}
	return total == s.messages
}

// recount takes the counts from the first bytes of each message index.
func (s *summary) recount(cursor *container.Cursor) error {
	cursor.Ahead = messageIndexAhead
	for _, c := range s.chunks {
		for i, offset := range c.messageIndexes {
			if offset < 0 {
				return errIncomplete
			}
			head, err := cursor.Peek(offset, prefixBytes+indexHeadBytes)
			if err != nil {
				return err
			}
			f := fields{rest: head}
			op, _, channel, length := f.integer(1), f.uint64(), f.id(), f.uint32()
			if op != opMessageIndex || channel != c.Counts[i].Channel {
				return errIncomplete
			}
			c.Counts[i].Messages = uint64(length / indexEntryBytes)
		}
	}
	if !s.countsAddUp() {
		return errIncomplete
	}
	return nil
}
