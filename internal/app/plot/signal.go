package plot

import "slices"

const (
	// signalBins is a power of two. At least half of them span the data, which is more
	// than a picture has columns of pixels.
	signalBins = 4096
	// gapFactor is how many times the usual wait between rows is a gap.
	gapFactor = 5
)

// A signal reduces values over time to the first, least, greatest and last in each bin of
// time, which draw the same pixels as all of them. Rows may come in any order.
type signal struct {
	bins       []bin // a ring, indexed by time >> shift
	shift      uint
	start, end int64
	latest     *bin
}

type sample struct {
	t int64
	y float64
}

type bin struct {
	first, low, high, last sample
	count                  int64
	interrupted            bool // after last
}

func (b *bin) merge(other *bin) {
	if b.count == 0 {
		*b = *other
		return
	}
	b.count += other.count
	if other.first.t < b.first.t {
		b.first = other.first
	}
	if other.last.t >= b.last.t {
		b.last, b.interrupted = other.last, other.interrupted
	}
	if other.low.y < b.low.y {
		b.low = other.low
	}
	if other.high.y > b.high.y {
		b.high = other.high
	}
}

func (s *signal) binAt(t int64) *bin { return &s.bins[(t>>s.shift)&(signalBins-1)] }

func (s *signal) add(t int64, _, y float64) {
	if s.bins == nil {
		s.bins, s.start, s.end = make([]bin, signalBins), t, t
	}
	s.start, s.end = min(s.start, t), max(s.end, t)
	if !s.fits() {
		s.widenBins()
	}
	v := sample{t, y}
	s.latest = s.binAt(t)
	s.latest.merge(&bin{first: v, low: v, high: v, last: v, count: 1})
}

func (s *signal) fits() bool { return uint64(s.end>>s.shift-s.start>>s.shift) < signalBins }

func (s *signal) widenBins() {
	for !s.fits() {
		s.shift++
	}
	narrow := s.bins
	s.bins = make([]bin, signalBins)
	for i := range narrow {
		if b := &narrow[i]; b.count > 0 {
			s.binAt(b.first.t).merge(b)
		}
	}
}

func (s *signal) interrupt() {
	if s.latest != nil {
		s.latest.interrupted = true
	}
}

func (s *signal) strokes(axis timeAxis) (strokes [][]point) {
	var bins []*bin
	for i := range int64(len(s.bins)) {
		if b := &s.bins[(s.start>>s.shift+i)&(signalBins-1)]; b.count > 0 {
			bins = append(bins, b)
		}
	}
	longest := gapFactor * usualWait(bins)
	for i, b := range bins {
		if i == 0 || bins[i-1].interrupted || wait(bins[i-1].last, b.first) > longest {
			strokes = append(strokes, nil)
		}
		samples := []sample{b.first, b.low, b.high, b.last}
		if b.high.t < b.low.t {
			samples[1], samples[2] = b.high, b.low
		}
		stroke := &strokes[len(strokes)-1]
		for _, v := range slices.Compact(samples) {
			*stroke = append(*stroke, point{axis.at(v.t), v.y})
		}
	}
	return strokes
}

func wait(from, to sample) float64 { return float64(uint64(to.t - from.t)) }

// usualWait is the median wait from one bin to the next, so that rows which come in bursts
// are joined. A few bins are rather recordings far apart, and the waits inside them count too.
func usualWait(bins []*bin) float64 {
	const few = 16
	var waits []float64
	for i, b := range bins {
		if i > 0 {
			waits = append(waits, wait(bins[i-1].last, b.first))
		}
		if len(bins) < few && b.last.t > b.first.t {
			waits = append(waits, wait(b.first, b.last)/float64(b.count-1))
		}
	}
	if waits == nil {
		return 0
	}
	slices.Sort(waits)
	return waits[(len(waits)-1)/2]
}
