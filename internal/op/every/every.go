// Package every is the operator of --every. It gives a row at each whole multiple of a period,
// from the first row of a recording to its last; see docs/resampling.md.
package every

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/timeline"
)

const name = "every"

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: name, Placeholder: "period", Help: "give a row at each multiple of a period, as 100ms; --match says how values are taken",
		Parse: parsePeriod,
	}},
	New:       func() op.Operator { return new(Period) },
	FromFlags: fromFlags,
}

func parsePeriod(text string) (any, error) {
	nanos, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		var d time.Duration
		d, err = time.ParseDuration(text)
		nanos = int64(d)
	}
	if err != nil || nanos <= 0 {
		return nil, errors.New("it must be integer nanoseconds or a duration, and above zero; 10 Hz is 100ms")
	}
	return nanos, nil
}

func fromFlags(v op.Values) ([]op.Operator, error) {
	nanos := op.Last[int64](v, name)
	if nanos == nil {
		return nil, nil
	}
	p := Period{Nanos: *nanos, Mode: op.ModeOf(v, ""), Tolerance: op.Last[int64](v, op.ToleranceFlag)}
	return []op.Operator{p}, p.Check()
}

// A Period is the operator.
type Period struct {
	Nanos int64         `json:"period_ns"`
	Mode  timeline.Mode `json:"match,omitempty"`
	// Tolerance, unless it is nil, is how many nanoseconds away a row that is used may be.
	Tolerance *int64 `json:"tolerance_ns,omitempty"`
}

// Name implements [op.Operator].
func (Period) Name() string { return name }

// Check implements [op.Operator].
func (p Period) Check() error {
	switch {
	case p.Nanos <= 0:
		return errors.New("period_ns must be above zero")
	case p.Tolerance != nil && *p.Tolerance < 0:
		return errors.New("tolerance_ns is negative")
	}
	return nil
}

// Traits implements [op.Operator].
func (Period) Traits() op.Traits { return op.Traits{NeedsWatermarks: true} }

// Needs implements [op.Operator]. Whatever the tolerance, only a row on each side of a time
// shows that it lies within the recording.
func (p Period) Needs() op.Needs {
	return op.Needs{Reach: &op.Reach{Before: op.Unbounded, After: op.Unbounded, Nearest: true}, Interpolates: p.Mode == timeline.Linear}
}

// Schema implements [op.Operator].
func (Period) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) { return in, nil }

// Start implements [op.Operator].
func (p Period) Start(ctx context.Context, env op.Env, in op.Stream) op.Stream {
	return &resampler{Period: p, ctx: ctx, env: env, in: in, times: make([]int64, 0, ticksAtOnce)}
}
