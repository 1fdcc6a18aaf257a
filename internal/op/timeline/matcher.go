package timeline

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Matcher finds, for times in any order, the last row of a sorted stream at or before
// each. It takes from the stream only as far as it is asked, and keeps only what it may
// be asked for again. After an error, a Matcher can only be closed.
type Matcher struct {
	history   history
	gatherer  *gatherer
	mode      Mode
	tolerance uint64
	// maxScattered is how many times are worth trying to look up in one sweep.
	maxScattered int

	// The last match was this row of this block, which holds those of all times before until.
	block *block
	row   int
	until int64
}

// NewMatcher returns a matcher, which the caller closes. It takes over what next returns:
// one or more rows, or nil at the end. A row more than tolerance before a time is no match.
func NewMatcher(config Config, mode Mode, tolerance uint64, next func() (*array.Struct, error)) *Matcher {
	m := &Matcher{gatherer: newGatherer(config.Type), mode: mode, tolerance: tolerance, maxScattered: math.MaxInt32}
	m.history = history{
		config: config, next: next, complete: math.MinInt64, horizon: math.MinInt64,
		held: holding{report: config.OnHold}, packer: newGatherer(config.Type),
		beforeRelease: func() {
			m.gatherer.settle()
			m.block = nil
		},
	}
	return m
}

// errInFile stops a lookup that would have to read a block.
var errInFile = errors.New("the block is not in memory")

// Match returns a row or a null for each of the first times: at least one, and as many as
// make a batch. No time from times[i] on, in this call or a later one, is below watermarks[i].
// The caller releases the result.
func (m *Matcher) Match(ctx context.Context, times, watermarks []int64) (*array.Struct, error) {
	sorted := slices.IsSorted(times)
	for i := 0; i < len(times) && m.gatherer.bytes < m.history.config.BatchBytes; i++ {
		switch err := m.match(ctx, times[i], watermarks[i], sorted); {
		case err == nil:
		case !errors.Is(err, errInFile):
			return nil, err
		case i == 0:
			return m.sweep(ctx, times, watermarks[0])
		default:
			return m.gatherer.finish(), nil
		}
	}
	return m.gatherer.finish(), nil
}

// sweep looks times up in their order, so that it reads no block of the file twice.
func (m *Matcher) sweep(ctx context.Context, times []int64, watermark int64) (*array.Struct, error) {
	order := timeOrder(times[:min(len(times), m.maxScattered)])
	inverse := make([]int32, len(order))
	for i, at := range order {
		if m.gatherer.bytes > 2*m.history.config.BatchBytes {
			m.gatherer.discard()
			m.maxScattered = max(i/2, 1)
			return m.sweep(ctx, times, watermark)
		}
		if err := m.match(ctx, times[at], watermark, true); err != nil {
			return nil, err
		}
		inverse[at] = int32(i)
	}
	if m.gatherer.bytes < m.history.config.BatchBytes/2 {
		m.maxScattered = max(m.maxScattered, 2*len(order))
	}
	return m.gatherer.permuted(newBlock(m.gatherer.finish()), inverse), nil
}

func (m *Matcher) match(ctx context.Context, t, watermark int64, mayRead bool) error {
	if m.block == nil || t < m.block.times[0] || t >= m.until {
		if err := m.seek(ctx, t, watermark, mayRead); err != nil {
			return err
		}
	}
	if m.block != nil {
		if t < m.block.times[m.row] {
			m.row = 0
		}
		if m.row = m.block.after(m.row, t) - 1; uint64(t-m.block.times[m.row]) <= m.tolerance {
			m.gatherer.add(m.block, m.row, m.row+1)
			return nil
		}
	}
	m.gatherer.addNull()
	return nil
}

// seek sets the block that holds the match of t, or nil if there is none.
func (m *Matcher) seek(ctx context.Context, t, watermark int64, mayRead bool) error {
	h := &m.history
	if t < h.horizon {
		return ErrTooEarly
	}
	if err := h.reach(ctx, t, watermark); err != nil {
		return err
	}
	i := h.find(t)
	if m.block = nil; i < 0 {
		return nil
	}
	b := h.inMemory(i)
	if b == nil && !mayRead {
		return errInFile
	}
	var err error
	if b == nil {
		b, err = h.load(ctx, i)
	}
	m.block, m.row, m.until = b, 0, h.until(i)
	return err
}

// Close releases the rows that are kept, and their file.
func (m *Matcher) Close() {
	m.gatherer.discard()
	m.history.close()
}
