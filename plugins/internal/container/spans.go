package container

import (
	"context"

	"github.com/unspool/unspool/core/scan"
)

// ReadSpans returns what [Chunk.Spans] would hold, from one read of the chunk's message indexes.
func (f File) ReadSpans(ctx context.Context, c *Chunk, indexer MessageIndexer) ([]scan.Window, error) {
	entries, err := f.listed(ctx, c, indexer)
	if err != nil {
		return nil, err
	}
	var b Builder
	listed := b.AddChunk(Chunk{})
	for _, count := range c.Counts {
		b.count(count.Channel, 0)
	}
	if len(listed.Counts) != len(c.Counts) {
		return nil, Damaged("it has two counts for one channel")
	}
	listed.Spans = make([]scan.Window, len(listed.Counts))
	for _, e := range entries {
		b.AddMessage(e.Channel, e.LogTime)
	}
	return listed.Spans, nil
}
