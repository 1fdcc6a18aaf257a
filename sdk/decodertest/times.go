package decodertest

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const noTimes skip = "no topic with rows has a log or publish time"

// clocks returns the message times that the topic has.
func (t *topic) clocks() (kinds []scan.ClockKind) {
	if t.HasLogTime {
		kinds = append(kinds, scan.LogTime)
	}
	if t.HasPublishTime {
		kinds = append(kinds, scan.PublishTime)
	}
	return kinds
}

// onClock returns the host's request for everything on a message time.
func onClock(kind scan.ClockKind) sdk.Request {
	return sdk.Request{Clock: scan.Clock{Kind: kind}, LogTime: kind == scan.LogTime, PublishTime: kind == scan.PublishTime}
}

func timesOf(b scan.Batch, kind scan.ClockKind) []int64 {
	if kind == scan.LogTime {
		return b.LogTime.Values()
	}
	return b.PublishTime.Values()
}

func clockName(kind scan.ClockKind) string {
	if kind == scan.LogTime {
		return "log time"
	}
	return "publish time"
}

// someTimes returns, sorted, the least and the greatest time of a topic with rows, and
// some from between them.
func (c *checker) someTimes(ctx context.Context, t *topic, kind scan.ClockKind) ([]int64, error) {
	times, seen := []int64{math.MaxInt64, math.MinInt64}, uint64(0)
	r := &read{Request: onClock(kind)}
	r.onBatch = func(b scan.Batch) error {
		for _, time := range timesOf(b, kind) {
			times[0], times[1] = min(times[0], time), max(times[1], time)
			if seen++; seen%(t.rows/64+1) == 0 {
				times = append(times, time)
			}
		}
		return nil
	}
	err := r.run(ctx, c.file, t.Name)
	slices.Sort(times)
	return times, t.failed("with its "+clockName(kind), err)
}

func (c *checker) checkTimes(ctx context.Context) error {
	for _, t := range c.topics {
		if t.rows == 0 || !t.HasLogTime || t.LogSpan == nil {
			continue
		}
		times, err := c.someTimes(ctx, t, scan.LogTime)
		if err != nil {
			return err
		}
		first, last := times[0], times[len(times)-1]
		if first < t.LogSpan.Start || last > t.LogSpan.End || t.ExactSpan && *t.LogSpan != (scan.Window{Start: first, End: last}) {
			return broke(listingRule, "%s is listed with log times from %d to %d, and has them from %d to %d", t.Name, t.LogSpan.Start, t.LogSpan.End, first, last)
		}
	}
	return c.eachChosen(func(t *topic) error {
		var probes []probe
		for _, kind := range t.clocks() {
			bare := onClock(kind)
			bare.Fields = fieldpath.Select()
			probes = append(probes, probe{how: "with its " + clockName(kind), request: onClock(kind)},
				probe{how: "with its " + clockName(kind) + " and no field", request: bare})
		}
		if probes == nil {
			return noTimes
		}
		return c.compare(ctx, t, probes...)
	})
}

func (c *checker) checkWindows(ctx context.Context) error {
	return c.eachChosen(func(t *topic) error {
		var probes []probe
		for _, kind := range t.clocks() {
			times, err := c.someTimes(ctx, t, kind)
			if err != nil {
				return err
			}
			probes = append(probes, t.windowProbes(kind, times)...)
		}
		if probes == nil {
			return noTimes
		}
		return c.compare(ctx, t, probes...)
	})
}

// windowProbes puts the ends of windows on the times of rows, where mistakes show.
func (t *topic) windowProbes(kind scan.ClockKind, times []int64) (probes []probe) {
	n := len(times)
	for _, window := range []scan.Window{
		{Start: math.MinInt64, End: times[0]},
		{Start: times[n-1], End: math.MaxInt64},
		{Start: times[n/2], End: times[n/2]},
		{Start: times[n/4], End: times[n*3/4]},
	} {
		request := onClock(kind)
		request.Window = &window
		probes = append(probes, probe{how: fmt.Sprintf("with a window on %s from %d to %d", clockName(kind), window.Start, window.End), request: request})
	}
	masked := probes[len(probes)-1]
	masked.how, masked.request.Rows = fmt.Sprintf("%s, from row %d on", masked.how, t.end/2), scan.MaskOf(rowsFrom(t.end/2))
	return append(probes, masked)
}

// checkFieldClock reads on the clock of a float column, for which a decoder may send
// exact decimals.
func (c *checker) checkFieldClock(ctx context.Context) error {
	return c.eachChosen(func(t *topic) error {
		i := slices.IndexFunc(t.fields, func(f arrow.Field) bool { return f.Type.ID() == arrow.FLOAT64 })
		if i < 0 {
			return skip("no topic with rows has a float64 column")
		}
		name := t.fields[i].Name
		request := sdk.Request{Clock: scan.Clock{Kind: scan.FieldTime, Field: []string{name}, Unit: "s"}}
		expected, err := c.expect(ctx, t, request)
		if err != nil {
			return err
		}
		r := &read{Request: request, onBatch: func(b scan.Batch) error { return checkExactClock(b, name) }}
		return t.failed("on the clock "+name, t.verify(ctx, c.file, r, expected[0]))
	})
}

func checkExactClock(b scan.Batch, field string) error {
	if b.ExactClock == nil {
		return nil
	}
	floats := asPlain(columnNamed(b.Values, field), arrow.PrimitiveTypes.Float64).(*array.Float64)
	defer floats.Release()
	scale := b.ExactClock.DataType().(*arrow.Decimal128Type).Scale
	for i, value := range floats.Values() {
		exact := b.ExactClock.Value(i).ToFloat64(scale)
		agree := floats.IsValid(i) && math.Abs(exact-value) <= math.Abs(exact)*1e-14+math.Pow10(-int(scale))
		if b.ExactClock.IsValid(i) && !agree {
			return fmt.Errorf("row %d has the value %s and the exact time %v", b.RowNumbers.Value(i), floats.ValueStr(i), exact)
		}
	}
	return nil
}
