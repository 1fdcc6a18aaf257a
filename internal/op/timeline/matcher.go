package timeline

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Matcher gives, for times in any order, the value of a sorted stream at each, by its
// [Mode]. It takes from the stream only as far as it is asked, and keeps only what it may
// be asked for again. After an error, a Matcher can only be closed.
type Matcher struct {
	history   history
	gatherer  *gatherer
	mode      Mode
	tolerance uint64
	// following has the next row for each of the blends, which apply to the gatherer's rows.
	following *gatherer
	blends    []blend
	// maxScattered is how many times are worth trying to look up in one sweep.
	maxScattered int

	// The last match was this row of this block, which holds those of all times before until.
	block *block
	row   int
	until int64
}

// NewMatcher returns a matcher, which the caller closes. It takes over what next returns:
// one or more rows, or nil at the end. A row more than tolerance from a time is not used.
func NewMatcher(config Config, mode Mode, tolerance uint64, next func() (*array.Struct, error)) *Matcher {
	m := &Matcher{gatherer: newGatherer(config.Type), following: newGatherer(config.Type), mode: mode, tolerance: tolerance, maxScattered: math.MaxInt32}
	m.history = history{
		config: config, next: next, overlaps: mode != Previous, complete: math.MinInt64, horizon: math.MinInt64,
		held: holding{report: config.OnHold}, packer: newGatherer(config.Type),
		beforeRelease: func() {
			m.gatherer.settle()
			m.following.settle()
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
	for i := 0; i < len(times) && m.bytes() < m.history.config.BatchBytes; i++ {
		switch err := m.match(ctx, times[i], watermarks[i], sorted); {
		case err == nil:
		case !errors.Is(err, errInFile):
			return nil, err
		case i == 0:
			return m.sweep(ctx, times, watermarks[0])
		default:
			return m.finish(), nil
		}
	}
	return m.finish(), nil
}

// sweep looks times up in their order, so that it reads no block of the file twice.
func (m *Matcher) sweep(ctx context.Context, times []int64, watermark int64) (*array.Struct, error) {
	order := timeOrder(times[:min(len(times), m.maxScattered)])
	inverse := make([]int32, len(order))
	for i, at := range order {
		if m.bytes() > 2*m.history.config.BatchBytes {
			m.discard()
			m.maxScattered = max(i/2, 1)
			return m.sweep(ctx, times, watermark)
		}
		if err := m.match(ctx, times[at], watermark, true); err != nil {
			return nil, err
		}
		inverse[at] = int32(i)
	}
	if m.bytes() < m.history.config.BatchBytes/2 {
		m.maxScattered = max(m.maxScattered, 2*len(order))
	}
	return m.gatherer.permuted(newBlock(m.finish()), inverse), nil
}

func (m *Matcher) match(ctx context.Context, t, watermark int64, mayRead bool) error {
	if m.block == nil || t < m.block.times[0] || t >= m.until {
		if err := m.seek(ctx, t, watermark, mayRead); err != nil {
			return err
		}
	}
	if m.block == nil || !m.take(t) {
		m.gatherer.addNull()
	}
	return nil
}

// take gathers the value at t from the block, and reports whether there is one.
func (m *Matcher) take(t int64) bool {
	times, next := m.block.times, 0
	if t < times[m.row] {
		m.row = 0
	}
	if t >= times[0] {
		next = m.block.after(m.row, t)
		m.row = next - 1
	}
	// As unsigned numbers, the distances cannot overflow.
	since, until := uint64(t-times[m.row]), uint64(times[min(next, len(times)-1)]-t)
	hasPrevious, hasNext := next > 0 && since <= m.tolerance, next < len(times) && until <= m.tolerance
	switch {
	case m.mode == Nearest && hasNext && (!hasPrevious || until < since):
		m.gatherer.add(m.block, next, next+1)
		return true
	case !hasPrevious:
		return false
	case m.mode == Linear && since > 0:
		if !hasNext {
			return false
		}
		m.blends = append(m.blends, blend{int32(m.gatherer.rows), int32(m.following.rows), 1, float64(since) / float64(since+until)})
		m.following.add(m.block, next, next+1)
	}
	m.gatherer.add(m.block, m.row, m.row+1)
	return true
}

func (m *Matcher) bytes() int { return m.gatherer.bytes + m.following.bytes }

// finish returns the values that have been gathered.
func (m *Matcher) finish() *array.Struct {
	rows := m.gatherer.finish()
	if len(m.blends) > 0 {
		next := m.following.finish()
		defer next.Release()
		interpolate("", rows, next, m.blends)
		m.blends = m.blends[:0]
	}
	return rows
}

func (m *Matcher) discard() {
	m.gatherer.discard()
	m.following.discard()
	m.blends = m.blends[:0]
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
	if i < 0 && m.mode == Nearest && len(h.entries) > 0 {
		i = 0
	}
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
	m.discard()
	m.history.close()
}
