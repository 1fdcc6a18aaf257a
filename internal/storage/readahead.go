package storage

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/unspool/unspool/core/scan"
)

const (
	// Ranges up to gapBytes apart are merged, since the gap costs less than another request.
	gapBytes = 128 << 10
	// A stream's read-ahead equals the bytes it has read so far, up to maxAhead. Within
	// announced ranges it is at least expectedAhead.
	expectedAhead = 2 << 20
	maxAhead      = 32 << 20
	// A stream ends after streamLife reads of the file that are not part of it.
	streamLife = 128
)

// A readAhead guesses from the reads of one file which bytes come next.
type readAhead struct {
	// allStreams counts the streams of all files, which share the cache.
	allStreams *atomic.Int64

	mu       sync.Mutex
	expected []span // in order, and apart
	streams  []*stream
	reads    int
	closed   bool
}

// A stream is a run of reads that move forward, such as those of one Parquet column.
type stream struct {
	// span is from a little before the latest read to the end of what has been asked for.
	span
	read int64
	// refillAt is the offset at which a read starts the next fetch.
	refillAt int64
	lastUse  int
	counted  bool // in allStreams
}

func (r *readAhead) expect(ranges []scan.Range, size int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := slices.Clone(ranges)
	for _, s := range r.expected {
		all = append(all, scan.Range{Start: uint64(s.start), End: uint64(s.end)})
	}
	r.expected = nil
	for _, next := range scan.MaskOf(all...).Ranges() {
		s := span{int64(min(next.Start, uint64(size))), int64(min(next.End, uint64(size)))}
		if last := len(r.expected) - 1; last >= 0 && s.start-r.expected[last].end <= gapBytes {
			r.expected[last].end = s.end
		} else if s.start < s.end {
			r.expected = append(r.expected, s)
		}
	}
}

// forgetExpected is for a decoder that turns out to want only parts of the announced ranges.
func (r *readAhead) forgetExpected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected = nil
}

// after notes a read, and returns what to fetch beside it.
func (r *readAhead) after(read span, size int64) (next []span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	s := r.streamOf(read)
	ahead, ranges := s.read, []span{{0, size}}
	s.read += read.end - read.start
	i := sort.Search(len(r.expected), func(i int) bool { return r.expected[i].end > read.start })
	if i < len(r.expected) && r.expected[i].start < read.end {
		ahead, ranges = max(ahead, expectedAhead), r.expected[i:]
	}
	if ahead < blockBytes || read.end < s.refillAt {
		return nil
	}
	if !s.counted {
		s.counted = true
		r.allStreams.Add(1)
	}
	ahead = min(ahead, maxAhead, cacheBytes/2/r.allStreams.Load())
	// Asking again only when half is used keeps the requests large.
	for left := ahead; left > 0 && len(ranges) > 0; ranges = ranges[1:] {
		start := max(ranges[0].start, read.end)
		length := min(ranges[0].end-start, left)
		if length <= 0 {
			continue
		}
		if left > ahead/2 {
			s.refillAt = start + min(length, left-ahead/2)
		}
		next, left, s.end = append(next, span{start, start + length}), left-length, max(s.end, start+length)
	}
	return next
}

// streamOf finds or starts a read's stream. Workers may read neighbouring ranges slightly out of order.
func (r *readAhead) streamOf(read span) *stream {
	r.reads++
	r.drop(func(s *stream) bool { return r.reads-s.lastUse > streamLife })
	i := slices.IndexFunc(r.streams, func(s *stream) bool { return s.start <= read.start && read.start-gapBytes <= s.end })
	if i < 0 {
		i, r.streams = len(r.streams), append(r.streams, &stream{span: read})
	}
	s := r.streams[i]
	s.span, s.lastUse = span{max(s.start, read.start-requestBytes), max(s.end, read.end)}, r.reads
	return s
}

func (r *readAhead) drop(ended func(*stream) bool) {
	r.streams = slices.DeleteFunc(r.streams, func(s *stream) bool {
		if ended(s) && s.counted {
			r.allStreams.Add(-1)
		}
		return ended(s)
	})
}

func (r *readAhead) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.drop(func(*stream) bool { return true })
}
