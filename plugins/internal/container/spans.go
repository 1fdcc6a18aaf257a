package container

import (
	"slices"

	"github.com/unspool/unspool/core/scan"
)

// A MessageIndexer is a [Reader] of a format that lists the times of a chunk's messages
// behind the chunk.
type MessageIndexer interface {
	// WalkIndexes visits each entry of the message indexes among records.
	WalkIndexes(records []byte, visit func(channel uint32, logTime int64)) error
}

// ReadSpans returns what [Chunk.Spans] would hold, from one read of the chunk's message indexes.
func (f File) ReadSpans(c *Chunk, indexer MessageIndexer) ([]scan.Window, error) {
	if c.IndexLength <= 0 || c.IndexLength > f.Limits.ChunkBytes {
		return nil, Damaged("its message indexes cannot be found")
	}
	records, err := f.read(c.IndexOffset, c.IndexLength)
	if err != nil {
		return nil, err
	}
	defer records.Free()
	var b Builder
	listed := b.AddChunk(Chunk{})
	for _, count := range c.Counts {
		b.count(count.Channel, 0)
	}
	listed.Spans = make([]scan.Window, len(listed.Counts))
	if err := indexer.WalkIndexes(records.Data, b.AddMessage); err != nil {
		return nil, err
	}
	if !slices.Equal(listed.Counts, c.Counts) {
		return nil, Damaged("its message indexes disagree with its counts")
	}
	return listed.Spans, nil
}
