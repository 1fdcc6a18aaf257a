package bagfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/unspool/unspool/plugins/internal/container"
)

const (
	indexAhead = 4 << 20

	// A chunk is followed by an index record for each of its connections: a header
	// of the usual four fields, and an entry per message.
	indexDataBytes  = 55
	indexEntryBytes = 12
	// An estimate of a chunk's length stays below this, in case junk follows it.
	maxEstimate = 16 << 20
)

// readIndex reads the connections and chunk infos at the end of a bag. It returns
// ErrCut if the file lacks some.
func readIndex(cursor *container.Cursor, header bagHeader) (*container.Index, error) {
	if header.indexOffset < header.end {
		return nil, container.Damaged("the header does not point to it")
	}
	if header.indexOffset > cursor.Size {
		return nil, container.ErrCut
	}
	cursor.Ahead = indexAhead
	index := &container.Index{}
	offset := header.indexOffset
	// A header that counts too few must not hide the others.
	for offset < cursor.Size {
		end, err := addIndexRecord(index, cursor, offset)
		if err != nil && isComplete(index, header) && isJunk(err) {
			break
		} else if err != nil {
			return nil, err
		}
		offset = end
	}
	if !isComplete(index, header) || len(index.Chunks) == 0 && header.indexOffset > header.end {
		return nil, container.ErrCut
	}
	// Zeros in place of its last bytes can leave an index that parses, and lacks counts.
	if last, err := cursor.Peek(max(header.indexOffset, cursor.Size-maxIndexZeros-1), maxIndexZeros+1); err != nil {
		return nil, err
	} else if string(last) == string(make([]byte, maxIndexZeros+1)) {
		return nil, container.ErrCut
	}
	if err := checkCounts(index); err != nil {
		return nil, err
	}
	return index, placeChunks(index.Chunks, header)
}

func isComplete(index *container.Index, header bagHeader) bool {
	return uint64(len(index.Channels)) >= header.connections && uint64(len(index.Chunks)) >= header.chunks
}

func isJunk(err error) bool { return container.IsDamage(err) || errors.Is(err, container.ErrCut) }

func addIndexRecord(index *container.Index, cursor *container.Cursor, offset int64) (end int64, _ error) {
	p, err := place(cursor, offset)
	if err != nil {
		return 0, err
	}
	if p.op != opConnection && p.op != opChunkInfo {
		return p.end, nil
	}
	if err := p.load(cursor); err != nil {
		return 0, err
	}
	if p.op == opConnection {
		c, err := p.channel()
		if err == nil {
			index.Channels = append(index.Channels, c)
		}
		return p.end, err
	}
	c, err := p.chunkInfo()
	if err == nil {
		index.Chunks = append(index.Chunks, c)
	}
	return p.end, err
}

func (r *record) chunkInfo() (container.Chunk, error) {
	f := fields{list: r.header}
	c := container.Chunk{
		Offset:  int64(f.integer("chunk_pos", 8)),
		LogSpan: container.Span(nanoseconds(f.integer("start_time", 8)), nanoseconds(f.integer("end_time", 8))),
	}
	const entryBytes = 4 + 4
	if f.integer("ver", 4) != 1 || f.integer("count", 4)*entryBytes != uint64(len(r.data)) {
		return c, container.Damaged("a chunk info record has an unknown version or a wrong length")
	}
	for entry := range slices.Chunk(r.data, entryBytes) {
		c.Counts = append(c.Counts, container.Count{
			Channel: binary.LittleEndian.Uint32(entry), Messages: uint64(binary.LittleEndian.Uint32(entry[4:])),
		})
	}
	return c, f.err("chunk info")
}

// checkCounts looks for counts that no writer makes. A bag's index has no checksum,
// and a chunk that seems not to hold a topic would never be read to find out.
func checkCounts(index *container.Index) error {
	lastSeen := make(map[uint32]int, len(index.Channels))
	for _, c := range index.Channels {
		if _, repeated := lastSeen[c.ID]; repeated {
			return container.Damaged("it has connection %d twice", c.ID)
		}
		lastSeen[c.ID] = -1
	}
	for i, c := range index.Chunks {
		for _, count := range c.Counts {
			if last, known := lastSeen[count.Channel]; !known || last == i || count.Messages == 0 {
				return container.Damaged("it has an impossible count for the chunk at byte %d", c.Offset)
			}
			lastSeen[count.Channel] = i
		}
	}
	return nil
}

// placeChunks sorts the chunks and estimates their lengths, which the index leaves
// out: the distance to the next, less the index records between them.
func placeChunks(chunks []container.Chunk, header bagHeader) error {
	slices.SortFunc(chunks, func(a, b container.Chunk) int { return cmp.Compare(a.Offset, b.Offset) })
	next := header.indexOffset
	for i := range slices.Backward(chunks) {
		c := &chunks[i]
		if c.Offset < header.end || c.Offset >= next {
			return container.Damaged("it has a chunk at byte %d, where none can be", c.Offset)
		}
		room := next - c.Offset
		c.Length, next = room, c.Offset
		for _, count := range c.Counts {
			c.Length -= indexDataBytes + indexEntryBytes*int64(count.Messages)
		}
		c.IndexOffset, c.IndexLength = c.Offset+c.Length, room-c.Length
		c.Length = min(max(c.Length, headBytes), room, maxEstimate)
	}
	return nil
}
