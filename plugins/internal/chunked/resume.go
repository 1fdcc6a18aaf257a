package chunked

import (
	"context"
	"maps"
	"slices"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
)

const stateVersion = 1

// A state is what a position holds.
type state struct {
	container.Progress
	// Passed has a chunk for each channel, which stands for its messages so far.
	Passed []container.Chunk
	// Samples has the chunks from which a type was inferred, by the first channel that has
	// it. Inferring it from others could change the columns.
	Samples map[uint32][]container.Chunk
}

// resume indexes what a growing file has gained.
func (f *file) resume(ctx context.Context, from []byte) (*container.Index, error) {
	f.state = &state{Samples: map[uint32][]container.Chunk{}}
	if err := sdk.UnmarshalState(stateVersion, from, f.state); err != nil {
		return nil, err
	}
	index, err := f.reader.(container.Resumer).Resume(ctx, &f.state.Progress)
	if err == nil {
		index.Chunks = slices.Concat(f.state.Passed, index.Chunks)
	}
	return index, err
}

func (f *file) Position(ctx context.Context) (sdk.Position, error) {
	// Listing the topics takes the samples.
	if _, err := f.allTopics(ctx); err != nil || f.state == nil {
		return sdk.Position{}, err
	}
	next := *f.state
	p := sdk.Position{Offset: next.Offset, Closed: next.Closed}
	if next.Closed || next.Offset == 0 {
		return p, nil
	}
	next.Passed = nil
	totals := totalsByChannel(f.index.Chunks)
	for _, channel := range slices.Sorted(maps.Keys(totals)) {
		t := totals[channel]
		c := container.Chunk{Form: container.Passed, Counts: []container.Count{{Channel: channel, Messages: t.rows}}}
		if !t.unbounded {
			c.LogSpan = &t.span
		}
		next.Passed = append(next.Passed, c)
	}
	if next.First.Len() > 0 {
		p.Witness = []scan.Range{next.First, next.Last}
	}
	var err error
	p.State, err = sdk.MarshalState(stateVersion, next)
	return p, err
}

// sampleChunks returns the chunks to take a sample from, and a function to call with each
// that was used.
func (f *file) sampleChunks(channels channelSet) ([]topicChunk, func(topicChunk)) {
	if f.state == nil {
		return slices.Collect(topicChunks(f.index.Chunks, channels)), func(topicChunk) {}
	}
	key := slices.Min(slices.Collect(maps.Keys(channels)))
	if chunks := f.state.Samples[key]; chunks != nil {
		// Channels that have joined since have no messages there.
		return slices.Collect(topicChunks(chunks, channels)), func(topicChunk) {}
	}
	candidates := slices.DeleteFunc(slices.Collect(topicChunks(f.index.Chunks, channels)), func(p topicChunk) bool { return p.Form == container.Passed })
	return candidates, func(p topicChunk) { f.state.Samples[key] = append(f.state.Samples[key], *p.Chunk) }
}
