package every

import (
	"math"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A gap may have maxTicks, and a recording that many and maxTicksPerRow for each row so far.
const maxTicks, maxTicksPerRow = 10_000_000, 1000

// A grid is the multiples of a period, its ticks, that lie in a window and among the rows of
// one recording. Ticks are counted in periods, where no sum overflows.
type grid struct {
	period int64
	window scan.Window
	// next is the tick to give next, unless ended is set, and last the latest that is sure to exist.
	next, last int64
	ended      bool

	rows, ticks uint64
	// seen spans the rows so far, and widest is the gap with the most ticks.
	seen, widest scan.Window
	widestTicks  uint64
}

func floorDiv(t, period int64) int64 {
	if t%period < 0 {
		return t/period - 1
	}
	return t / period
}

func ceilDiv(t, period int64) int64 {
	if t%period > 0 {
		return t/period + 1
	}
	return t / period
}

// extend takes the times of the recording's next rows, which are in order.
func (g *grid) extend(times []int64) *fault.Error {
	if g.rows == 0 {
		g.seen = scan.Window{Start: times[0], End: times[0]}
		g.next = ceilDiv(max(times[0], g.window.Start), g.period)
	}
	for _, t := range times {
		gap := scan.Window{Start: g.seen.End, End: t}
		ticks := g.ticksIn(gap)
		if ticks > g.widestTicks {
			g.widest, g.widestTicks = gap, ticks
		}
		g.rows, g.ticks, g.seen.End = g.rows+1, g.ticks+ticks, t
		if ticks > maxTicks || g.ticks > maxTicks+maxTicksPerRow*g.rows {
			return g.tooMany()
		}
	}
	g.last = floorDiv(min(g.seen.End, g.window.End), g.period)
	return nil
}

// ticksIn counts those after the gap's start, up to its end.
func (g *grid) ticksIn(gap scan.Window) uint64 {
	from, to := max(gap.Start, g.window.Start), min(gap.End, g.window.End)
	if from >= to {
		return 0
	}
	return uint64(floorDiv(to, g.period) - floorDiv(from, g.period))
}

func (g *grid) tooMany() *fault.Error {
	date := func(t int64) string { return time.Unix(0, t).UTC().Format(time.RFC3339Nano) }
	return fault.New(fault.LimitExceeded,
		"--every %s would make %d rows of %d, and %d of them in the gap from %d (%s) to %d (%s); "+
			"use a longer period, or leave the gap out with --start or --end",
		time.Duration(g.period), g.ticks, g.rows, g.widestTicks, g.widest.Start, date(g.widest.Start), g.widest.End, date(g.widest.End))
}

// due appends the times of the next ticks, as many as there is room for.
func (g *grid) due(times []int64) []int64 {
	if g.rows == 0 || g.ended {
		return times
	}
	for tick := g.next; tick <= g.last && len(times) < cap(times); tick++ {
		if times = append(times, tick*g.period); tick == g.last {
			break
		}
	}
	return times
}

// pass moves on by n ticks that were due.
func (g *grid) pass(n int) {
	g.ended = g.next+int64(n-1) == math.MaxInt64
	g.next += int64(n)
}

// hasPassed reports whether no tick that is yet to be given comes before t.
func (g *grid) hasPassed(t int64) bool {
	return g.ended || g.next >= ceilDiv(t, g.period) || g.next > floorDiv(g.window.End, g.period)
}
