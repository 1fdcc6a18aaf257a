package plot

import (
	"math"
	"strconv"
)

// minSpan is the least that an axis or a grid can divide.
const minSpan = 1e-290

type box struct{ min, max point }

func (b *box) width() float64  { return b.max.x - b.min.x }
func (b *box) height() float64 { return b.max.y - b.min.y }

func (b *box) include(p point) {
	b.min.x, b.min.y = min(b.min.x, p.x), min(b.min.y, p.y)
	b.max.x, b.max.y = max(b.max.x, p.x), max(b.max.y, p.y)
}

func boundsOf(lines ...line) box {
	b := box{point{math.Inf(1), math.Inf(1)}, point{math.Inf(-1), math.Inf(-1)}}
	for _, l := range lines {
		for _, stroke := range l.strokes {
			for _, p := range stroke {
				b.include(p)
			}
		}
	}
	return b
}

// An axis is the range of values that a plot shows in one direction.
type axis struct{ low, high float64 }

// newAxis adds a margin, which is a fraction of the range, and gives a constant some room.
func newAxis(low, high, margin float64) axis {
	room, size := (high-low)*margin, max(math.Abs(low), math.Abs(high))
	if high-low <= max(size*1e-14, minSpan) {
		if room = size / 10; room < minSpan {
			room = 1
		}
	}
	return axis{low - room, high + room}
}

func (a axis) span() float64              { return a.high - a.low }
func (a axis) fraction(v float64) float64 { return (v - a.low) / a.span() }

// axes returns the ranges for an area whose width is aspect times its height.
func (f *Figure) axes(aspect float64) (x, y axis) {
	// The margin of time keeps a spike in the first row off the axis.
	const margin, timeMargin = 0.04, 0.008
	b := boundsOf(f.lines...)
	if !f.oneScale {
		return newAxis(b.min.x, b.max.x, timeMargin), newAxis(b.min.y, b.max.y, margin)
	}
	half := max(b.width()/aspect, b.height()) / 2
	centre := point{b.min.x + b.width()/2, b.min.y + b.height()/2}
	if size := max(math.Abs(centre.x), math.Abs(centre.y)); half <= max(size*1e-13, minSpan) {
		half = max(size/10, 1)
	}
	return newAxis(centre.x-half*aspect, centre.x+half*aspect, margin), newAxis(centre.y-half, centre.y+half, margin)
}

type tick struct {
	fraction float64
	label    string
}

// ticks returns round values that divide the axis into at most that many steps.
func (a axis) ticks(steps float64) (ticks []tick) {
	least := a.span() / max(steps, 2)
	exponent := int(math.Floor(math.Log10(least)))
	step := math.Pow10(exponent)
	switch {
	case least > 5*step:
		step, exponent = 10*step, exponent+1
	case least > 2*step:
		step *= 5
	case least > step:
		step *= 2
	}
	format, digits := byte('f'), max(0, -exponent)
	if magnitude := int(math.Floor(math.Log10(max(math.Abs(a.low), math.Abs(a.high))))); magnitude < -4 || exponent > 5 {
		format, digits = 'e', max(0, magnitude-exponent)
	}
	first := math.Ceil(a.low / step)
	for i := range int(math.Floor(a.high/step)-first) + 1 {
		v, label := (first+float64(i))*step, "0"
		if v != 0 {
			label = strconv.FormatFloat(v, format, digits, 64)
		}
		ticks = append(ticks, tick{a.fraction(v), label})
	}
	return ticks
}

// spacedTicks is ticks for labels that stand side by side along a length.
func (a axis) spacedTicks(length, spacing float64, width func(string) float64) []tick {
	ticks := a.ticks(length / spacing)
	return a.ticks(length / max(spacing, 1.5*widest(ticks, width)))
}

func widest(ticks []tick, width func(string) float64) (most float64) {
	for _, t := range ticks {
		most = max(most, width(t.label))
	}
	return most
}
