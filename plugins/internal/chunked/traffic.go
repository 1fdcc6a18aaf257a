package chunked

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
)

// Extras implements [sdk.ExtrasLister].
func (f *file) Extras(ctx context.Context) (sdk.Extras, error) {
	if lister, ok := f.reader.(sdk.ExtrasLister); ok {
		return lister.Extras(ctx)
	}
	return sdk.Extras{}, nil
}

// A tally sums up one topic's messages.
type tally struct {
	rows, bytes uint64
	gaps        sdk.GapFinder
}

// A chunkTraffic is what one chunk holds. The Length of an entry is that of its payload.
type chunkTraffic struct {
	entries     []container.Entry
	compression string
	damage      error
	// wrapped is set if a message is compressed by itself, so that no index has its size.
	wrapped bool
}

// Traffic implements [sdk.TrafficMeter].
func (f *file) Traffic(ctx context.Context) (traffic sdk.Traffic, _ error) {
	topics, err := f.allTopics(ctx)
	if err != nil {
		return traffic, err
	}
	tallies, byChannel := make([]tally, len(topics)), map[uint32][]*tally{}
	for i, t := range topics {
		for id := range t.channels {
			byChannel[id] = append(byChannel[id], &tallies[i])
		}
	}
	methods := map[string]bool{}
	err = f.eachChunkTraffic(ctx, func(c *container.Chunk, found chunkTraffic) {
		if found.compression != "" {
			methods[found.compression] = true
		}
		if found.damage != nil {
			warning := fault.New(fault.CorruptFile, "a chunk is broken: %v; its messages are not counted", found.damage)
			traffic.Warnings = append(traffic.Warnings, warning.AtOffset(c.Offset))
		}
		for _, e := range found.entries {
			for _, t := range byChannel[e.Channel] {
				t.rows, t.bytes = t.rows+1, t.bytes+uint64(e.Length)
				t.gaps.Add(e.LogTime)
			}
		}
	})
	traffic.Compression = slices.Sorted(maps.Keys(methods))
	for i, t := range topics {
		measured := sdk.TopicTraffic{Topic: t.Name, Rows: tallies[i].rows, Bytes: tallies[i].bytes}
		if span, gap, exact := tallies[i].gaps.Result(); exact {
			measured.Span, measured.LargestGap = span, gap
		}
		traffic.Topics = append(traffic.Topics, measured)
	}
	return traffic, err
}

// eachChunkTraffic visits the chunks in stored order. It reads several indexes at once, for
// the sake of remote files, and loads one chunk at a time.
func (f *file) eachChunkTraffic(ctx context.Context, visit func(*container.Chunk, chunkTraffic)) error {
	const atOnce = 8
	var loading sync.Mutex
	seen, wrapped := map[uint32]bool{}, false
	for rest := f.index.Chunks; len(rest) > 0; {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		var group errgroup.Group
		chunks := rest[:min(len(rest), atOnce)]
		found := make([]chunkTraffic, len(chunks))
		for i := range chunks {
			c := &chunks[i]
			load := wrapped || i == len(rest)-1
			for _, count := range c.Counts {
				if count.Messages > 0 && !seen[count.Channel] {
					seen[count.Channel], load = true, true
				}
			}
			group.Go(func() (err error) {
				found[i], err = f.chunkTraffic(ctx, c, load, &loading)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if !wrapped && slices.ContainsFunc(found, func(c chunkTraffic) bool { return c.wrapped }) {
			wrapped = true
			continue // These chunks too are loaded.
		}
		for i := range chunks {
			visit(&chunks[i], found[i])
		}
		rest = rest[len(chunks):]
	}
	return nil
}

// chunkTraffic goes by the chunk's message indexes where it can. One that may hold definitions
// is loaded instead, since they would count as payload. Writers put them before a channel's first
// message, and some repeat them in the last chunk.
func (f *file) chunkTraffic(ctx context.Context, c *container.Chunk, load bool, loading *sync.Mutex) (found chunkTraffic, err error) {
	if found.damage = c.Damage; c.Damage != nil {
		return found, nil
	}
	if indexer, ok := f.reader.(container.MessageIndexer); ok && c.Form != container.Loose {
		head, err := f.bytes.ReadHead(ctx, c, indexer)
		if found.compression = head.Compression; err == nil && !load {
			if found.entries, err = f.payloadEntries(ctx, c, indexer, head); err == nil {
				return found, nil
			}
		}
		if err != nil && !container.IsDamage(err) {
			return found, err
		}
	}
	loading.Lock()
	defer loading.Unlock()
	records, err := f.reader.Records(c)
	if err == nil {
		err = f.reader.Walk(records.Data, func(channel, _ uint32, logTime, _ int64, data []byte) {
			size, wrapped := f.payloadSize(c, channel, data)
			found.entries, found.wrapped = append(found.entries, container.Entry{Channel: channel, LogTime: logTime, Length: size}), found.wrapped || wrapped
		})
		records.Free()
	}
	switch {
	case !container.IsDamage(err):
		return found, err
	case c.Form != container.Cut: // The file's own warning tells of a cut.
		found.damage = err
	}
	return found, nil
}

// payloadSize decompresses a message that rosbag2 compressed by itself. One that is broken counts as stored.
func (f *file) payloadSize(c *container.Chunk, channel uint32, data []byte) (size int64, wrapped bool) {
	if !container.IsZstd(data) || f.raw || f.stored()[channel] == nil || f.stored()[channel].Schema.MessageEncoding != "cdr" {
		return int64(len(data)), false
	}
	payload, err := f.bytes.UnpackMessage(c.Offset, data)
	if err != nil {
		return int64(len(data)), true
	}
	defer payload.Free()
	return int64(len(payload.Data)), true
}

func (f *file) payloadEntries(ctx context.Context, c *container.Chunk, indexer container.MessageIndexer, head container.Head) ([]container.Entry, error) {
	entries, err := f.bytes.ReadEntries(ctx, c, indexer, head.Size)
	for i := range entries {
		e := &entries[i]
		if e.Length -= head.Framing; e.Length < 0 || c.LogSpan != nil && !c.LogSpan.Contains(e.LogTime) {
			return nil, container.Damaged("its message indexes do not fit it")
		}
	}
	return entries, err
}
