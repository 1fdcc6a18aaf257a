package catalog

import (
	"context"
	"math"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// warnOfUnits reports a start, an end or a tolerance that makes no sense in nanoseconds, and
// would in a larger unit.
func (c *Catalog) warnOfUnits(ctx context.Context, topicFiles []*topicFile, q Query) {
	bare := func(i *Instant) int64 {
		if i == nil || i.isRelative() {
			return 0
		}
		return i.Nanos
	}
	start, end, doubt := bare(q.Start), bare(q.End), q.toleranceInDoubt()
	// No larger number fits in nanoseconds once it is taken as microseconds.
	small := func(n int64) bool { return n > 0 && n < math.MaxInt64/1000 }
	if topicFiles[0].timestamp.Kind == scan.RowNumber || !small(start) && !small(end) && doubt == nil {
		return
	}
	span := c.roughSpan(ctx, topicFiles[0])
	if span == nil {
		return
	}
	times := scan.Window{Start: addClamped(span.Start, q.TimeOffset), End: addClamped(span.End, q.TimeOffset)}
	if times.End < int64(time.Second) {
		return
	}
	for i, n := range []int64{start, end} {
		if warning := mistakenUnit([]string{"--start", "--end"}[i], n, times); warning != nil {
			c.config.OnWarning(warning)
		}
	}
	if doubt != nil {
		c.config.OnWarning(doubt)
	}
}

// roughSpan shows the size of a file's times, or is nil. Only a clock that starts at zero
// needs more than its first row for that.
func (c *Catalog) roughSpan(ctx context.Context, p *topicFile) *scan.Window {
	span, _ := c.indexedSpan(ctx, p) // The read reports any fault.
	if span == nil {
		if span, _, _ = c.scanTimes(ctx, p, new(uint64(1))); span != nil && span.End < int64(time.Second) {
			span, _, _ = c.scanTimes(ctx, p, nil)
		}
	}
	return span
}

// mistakenUnit returns the warning for an instant that lies far before the times, or within
// the clock's first millisecond, and near them in another unit.
func mistakenUnit(flag string, n int64, times scan.Window) *fault.Error {
	if n <= 0 || n >= max(times.Start/500, int64(time.Millisecond)) {
		return nil
	}
	first, last := float64(times.Start), float64(times.End)
	earliest, latest := first/2, 2*last
	// A round number, such as 2s gives, is in another unit only if it then lies among the times.
	const day = 24 * time.Hour
	d := time.Duration(n)
	isRound := d <= day && d%(100*time.Millisecond) == 0
	if isRound {
		earliest, latest = max(earliest, first-float64(day)), min(latest, last+float64(day))
	}
	for _, unit := range []struct {
		name  string
		nanos int64
	}{{"seconds", 1e9}, {"milliseconds", 1e6}, {"microseconds", 1e3}} {
		if meant := float64(n) * float64(unit.nanos); meant >= earliest && meant <= latest && n <= math.MaxInt64/unit.nanos && (unit.nanos == 1e9 || first > 0) {
			return fault.New(fault.AssumedClock, "%s %d is in nanoseconds, and this clock starts at %d; if you meant %s, write %d, or count from the start as in +1.5s",
				flag, n, times.Start, unit.name, n*unit.nanos)
		}
	}
	if n <= int64(24*time.Hour/time.Second) {
		return fault.New(fault.AssumedClock, "%s %d is in nanoseconds, and this clock starts at %d; for seconds from the start, write +%[2]ds", flag, n, times.Start)
	}
	if isRound {
		return fault.New(fault.AssumedClock, "%s %v counts from the clock's zero, and this clock starts at %d; to count from the start, write +%[2]v", flag, d, times.Start)
	}
	return nil
}
