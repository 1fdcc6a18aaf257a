package container

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// A MessageIndexer is a [Reader] of a format that lists a chunk's messages behind the chunk.
type MessageIndexer interface {
	// WalkIndexes visits each entry of the message indexes among records. The offset counts
	// from the start of the chunk's decompressed records.
	WalkIndexes(records []byte, visit func(channel uint32, logTime, offset int64)) error
	// ParseHead reads the fields of a chunk from its first bytes.
	ParseHead(c *Chunk, start []byte) (Head, error)
	// ParseMessage reads the channel and the whole length of a message's record from its first
	// [Head.Framing] bytes. It reports false if they start no message.
	ParseMessage(start []byte) (channel uint32, length int64, ok bool)
}

// A Head is what a chunk record says before its data.
type Head struct {
	// Length is that of the head itself, and Size that of the records once decompressed.
	Length, Size int64
	// Plain is set if the records are stored as they are, with no checksum to verify.
	Plain bool
	// Compression is empty for none.
	Compression string
	// Framing is how much longer the record of a message is than its payload.
	Framing int64
}

// An Entry is what a message index says of one message. Nothing has confirmed it.
type Entry struct {
	Channel uint32
	LogTime int64
	// Offset is that of its record among the chunk's. Length is the distance to the next
	// message, and so includes the record's framing and any definitions after it.
	Offset, Length int64
}

// ReadHead reads the head of a chunk.
func (f File) ReadHead(ctx context.Context, c *Chunk, indexer MessageIndexer) (Head, error) {
	const maxHeadBytes = 256
	start := make([]byte, max(0, min(maxHeadBytes, c.Length)))
	if err := f.readPieces(ctx, []sdk.Piece{{Offset: c.Offset, Data: start}}); err != nil {
		return Head{}, err
	}
	return indexer.ParseHead(c, start)
}

// ReadEntries returns the messages of a chunk in stored order, from one read of its message
// indexes. Size is as in [Head].
func (f File) ReadEntries(ctx context.Context, c *Chunk, indexer MessageIndexer, size int64) ([]Entry, error) {
	entries, err := f.listed(ctx, c, indexer)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Offset, b.Offset) })
	for i, e := range slices.Backward(entries) {
		if e.Offset < 0 || e.Offset >= size {
			return nil, Damaged("its message indexes have an impossible offset")
		}
		entries[i].Length, size = size-e.Offset, e.Offset
	}
	return entries, nil
}

// listed returns the entries as the indexes have them, if they are as many as the chunk's counts.
func (f File) listed(ctx context.Context, c *Chunk, indexer MessageIndexer) ([]Entry, error) {
	if c.IndexLength <= 0 || c.IndexLength > min(f.Limits.ChunkBytes, f.Size) {
		return nil, Damaged("its message indexes cannot be found")
	}
	records := NewBuffer(c.IndexLength)
	defer records.Free()
	if err := f.readPieces(ctx, []sdk.Piece{{Offset: c.IndexOffset, Data: records.Data}}); err != nil {
		return nil, err
	}
	var total uint64
	unseen := make(map[uint32]uint64, len(c.Counts))
	for _, count := range c.Counts {
		unseen[count.Channel], total = count.Messages, total+count.Messages
	}
	const minEntryBytes = 12
	entries := make([]Entry, 0, min(total, uint64(c.IndexLength/minEntryBytes)))
	if err := indexer.WalkIndexes(records.Data, func(channel uint32, logTime, offset int64) {
		entries = append(entries, Entry{Channel: channel, LogTime: logTime, Offset: offset})
		unseen[channel]--
	}); err != nil {
		return nil, err
	}
	for _, n := range unseen {
		if n != 0 {
			return nil, Damaged("its message indexes disagree with its counts")
		}
	}
	return entries, nil
}

func (f File) readPieces(ctx context.Context, pieces []sdk.Piece) error {
	for _, p := range pieces {
		if p.Offset < 0 || int64(len(p.Data)) > f.Size-p.Offset {
			return Damaged("it runs past the end of the file")
		}
	}
	err := sdk.ReadPieces(ctx, f.Source, pieces)
	if errors.Is(err, fault.CorruptFile) {
		return Damaged("%v", err)
	}
	return err
}
