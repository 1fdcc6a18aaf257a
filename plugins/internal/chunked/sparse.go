package chunked

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

// maxAheadBytes bounds the chunks whose messages a job fetches before their turn.
const maxAheadBytes = 32 << 20

// VerifyOption is for the descriptor of a format whose chunks may have checksums.
func VerifyOption() sdk.Option {
	return sdk.Option{Name: "verify", Kind: sdk.SettingOption, Help: "false ignores the checksums of chunks, so that uncompressed ones need not be read whole"}
}

// planSparse prepares to read messages and not chunks, if any chunk may gain by that.
func (r *read) planSparse(ctx context.Context, chunkReads []chunkRead) (err error) {
	f := r.file
	if !slices.ContainsFunc(chunkReads, func(s chunkRead) bool { return s.IndexLength > 0 }) {
		return nil
	}
	r.wants = map[uint32]container.Want{}
	for i, t := range r.topics {
		skippers := r.skippers(i)
		for channel, variant := range t.channels {
			r.wants[channel] = container.Want{Skipper: skippers[variant]}
		}
	}
	if slices.ContainsFunc(chunkReads, func(s chunkRead) bool { return f.bytes.MayBeSparse(s.Chunk, r.wants) }) {
		r.sparse, err = f.bytes.NewSparseReader(ctx, f.reader, &f.index.Chunks[0])
	}
	return err
}

// skippers has nil for each variant of a topic whose payloads are needed whole.
func (r *read) skippers(topic int) []codec.Skipper {
	skippers := make([]codec.Skipper, len(r.topics[topic].variants))
	if r.reqs[topic].Payloads {
		return skippers
	}
	for i, program := range r.programs[topic]() {
		if skipper, ok := program.(codec.Skipper); ok && skipper.CanSkip() {
			skippers[i] = skipper
		}
	}
	return skippers
}

// A fetcher reads the wanted messages of a job's chunks. Where reads have latency, it has those
// of many chunks in flight.
type fetcher struct {
	*read
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	maxAhead   int
	rest       []chunkRead // not yet started
	started    []*fetch
	aheadBytes int64
}

type fetch struct {
	chunk   *container.Chunk
	done    chan struct{}
	records container.Buffer
	err     error
}

func (r *read) newFetcher(ctx context.Context, chunkReads []chunkRead) *fetcher {
	const readsPerChunk = 4
	f := &fetcher{read: r, rest: chunkReads, maxAhead: sdk.Sparse(r.file.bytes.Source).ReadCost().InFlight / readsPerChunk}
	f.ctx, f.cancel = context.WithCancel(ctx)
	return f
}

// next returns the records of the next chunk's wanted messages, or [container.ErrReadWhole].
func (f *fetcher) next() (container.Buffer, error) {
	if f.sparse == nil || f.maxAhead == 0 {
		c := f.rest[0].Chunk
		f.rest = f.rest[1:]
		return f.messages(c)
	}
	for len(f.rest) > 0 && len(f.started) < f.maxAhead && f.aheadBytes < maxAheadBytes {
		next := &fetch{chunk: f.rest[0].Chunk, done: make(chan struct{})}
		f.rest, f.started, f.aheadBytes = f.rest[1:], append(f.started, next), f.aheadBytes+next.chunk.Length
		f.running.Go(func() {
			defer close(next.done)
			next.records, next.err = f.messages(next.chunk)
		})
	}
	first := f.started[0]
	f.started, f.aheadBytes = f.started[1:], f.aheadBytes-first.chunk.Length
	<-first.done
	return first.records, first.err
}

func (f *fetcher) messages(c *container.Chunk) (container.Buffer, error) {
	if f.sparse == nil || !f.file.bytes.MayBeSparse(c, f.wants) {
		return container.Buffer{}, container.ErrReadWhole
	}
	return f.sparse.Records(f.ctx, c, f.wants)
}

// load returns the records of s, which is the job's next chunk.
func (f *fetcher) load(g *gatherer, s chunkRead) (container.Buffer, error) {
	records, err := f.next()
	if errors.Is(err, container.ErrReadWhole) {
		return g.load(s)
	}
	return records, err
}

func (f *fetcher) close() {
	f.cancel()
	f.running.Wait()
	for _, unused := range f.started {
		unused.records.Free()
	}
}
