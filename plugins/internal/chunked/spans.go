package chunked

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
)

// A spanSearch looks for the first and the last log time of each topic. The bounds of a chunk
// are those of all its topics, so it goes by the times of the messages themselves.
type spanSearch struct {
	*file
	readsLeft int
	// byChannel has the spans that a channel's messages count for.
	byChannel map[uint32][]*foundSpan
	taken     map[*container.Chunk]bool
}

// A foundSpan holds a topic's times in the chunks so far.
type foundSpan struct {
	// own is from its messages, and bounds also from the chunks whose times stayed unknown.
	own, bounds scan.Window
}

// narrowSpans replaces the topics' bounds with their own times, as far as a scan has seen
// those or the allowed reads reach.
func (f *file) narrowSpans(ctx context.Context, topics []*topic) error {
	wasScanned := slices.ContainsFunc(f.index.Chunks, func(c container.Chunk) bool { return c.Spans != nil })
	if f.state != nil || f.spanReads <= 0 && !wasScanned {
		return nil
	}
	s := &spanSearch{file: f, byChannel: map[uint32][]*foundSpan{}, taken: map[*container.Chunk]bool{}}
	none, spans := scan.Window{Start: math.MaxInt64, End: math.MinInt64}, map[*topic]*foundSpan{}
	for _, t := range topics {
		if t.LogSpan == nil {
			continue
		}
		spans[t] = &foundSpan{none, none}
		for id := range t.channels {
			s.byChannel[id] = append(s.byChannel[id], spans[t])
		}
	}
	if err := s.run(ctx); err != nil {
		return err
	}
	for t, found := range spans {
		t.LogSpan, t.ExactSpan = &found.bounds, found.own == found.bounds
	}
	return nil
}

// run goes through the chunks from the earliest start, and then from the latest end, since
// they may overlap in time. It reads only those that could widen some topic's span.
func (s *spanSearch) run(ctx context.Context) error {
	var chunks []*container.Chunk
	for i := range s.index.Chunks {
		if c := &s.index.Chunks[i]; c.LogSpan != nil {
			chunks = append(chunks, c)
		}
	}
	for pass, outwards := range []func(a, b *scan.Window) int{
		func(a, b *scan.Window) int { return cmp.Compare(a.Start, b.Start) },
		func(a, b *scan.Window) int { return cmp.Compare(b.End, a.End) },
	} {
		s.readsLeft += (s.spanReads + pass) / 2 // Neither end may use up the other's.
		slices.SortStableFunc(chunks, func(a, b *container.Chunk) int { return outwards(a.LogSpan, b.LogSpan) })
		for _, c := range chunks {
			// A span that is still empty ends before it starts.
			mayWiden := func(found *foundSpan) bool {
				return outwards(c.LogSpan, &found.bounds) < 0 || found.bounds.End < found.bounds.Start
			}
			if s.taken[c] || !slices.ContainsFunc(c.Counts, func(count container.Count) bool {
				return count.Messages > 0 && slices.ContainsFunc(s.byChannel[count.Channel], mayWiden)
			}) {
				continue
			}
			if err := s.take(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *spanSearch) take(ctx context.Context, c *container.Chunk) (err error) {
	s.taken[c] = true
	times := c.Spans
	if indexer, ok := s.reader.(container.MessageIndexer); ok && times == nil && s.readsLeft > 0 {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		s.readsLeft--
		// No row depends on a message index, so a broken one only leaves the bounds.
		if times, err = s.bytes.ReadSpans(ctx, c, indexer); err != nil && !container.IsDamage(err) {
			return err
		}
	}
	for i, count := range c.Counts {
		for _, found := range s.byChannel[count.Channel] {
			switch {
			case count.Messages == 0:
			case times == nil:
				found.bounds = found.bounds.Hull(*c.LogSpan)
			default:
				found.own, found.bounds = found.own.Hull(times[i]), found.bounds.Hull(times[i])
			}
		}
	}
	return nil
}
