// Package order is the operator of --order time. It sorts rows by time over all partitions,
// and rows of equal time keep their stored order.
package order

import (
	"context"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/timeline"
)

const name = "order"

// Flag is the name of the flag, whose value is true for time order.
const Flag = "order"

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: Flag, Placeholder: "stored|time", Help: "stored (default) is file by file, time sorts over all of them",
		Parse: func(text string) (any, error) {
			if text != "stored" && text != "time" {
				return nil, errors.New("it must be stored or time")
			}
			return text == "time", nil
		},
	}},
	New: func() op.Operator { return new(byTime) },
	FromFlags: func(v op.Values) ([]op.Operator, error) {
		if wanted := op.Last[bool](v, Flag); wanted == nil || !*wanted {
			return nil, nil
		}
		return []op.Operator{byTime{}}, nil
	},
}

type byTime struct{}

func (byTime) Name() string      { return name }
func (byTime) Check() error      { return nil }
func (byTime) Traits() op.Traits { return op.Traits{Reorders: true, NeedsWatermarks: true} }
func (byTime) Needs() op.Needs   { return op.Needs{} }

func (byTime) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) { return in, nil }

func (byTime) Start(ctx context.Context, env op.Env, in op.Stream) op.Stream {
	sorter := timeline.NewSorter(env.Timeline(arrow.StructOf(env.Schema.Fields()...)))
	return &sorted{ctx: ctx, schema: env.Schema, in: in, sorter: sorter, last: op.Batch{Watermark: math.MinInt64}}
}

// sorted lets rows go as soon as the watermark has passed them.
type sorted struct {
	ctx    context.Context
	schema *arrow.Schema
	in     op.Stream
	sorter *timeline.Sorter
	// last is the latest batch of the input, whose rows the sorter has taken over.
	last  op.Batch
	ended bool
}

func (s *sorted) Next() (op.Batch, error) {
	for {
		switch rows, err := s.sorter.Next(s.ctx, s.last.Watermark); {
		case err != nil:
			return op.Batch{}, s.last.Fault(err)
		case rows != nil:
			defer rows.Release()
			b := op.Batch{Rows: array.RecordFromStructArray(rows, s.schema)}
			b.Watermark = b.Times()[rows.Len()-1]
			b.RecordingWatermark = b.Watermark
			return b, nil
		case s.ended:
			return op.Batch{}, nil
		}
		if err := s.take(); err != nil {
			return op.Batch{}, err
		}
	}
}

func (s *sorted) take() (err error) {
	if s.last, err = s.in.Next(); err != nil {
		return err
	}
	if s.ended = s.last.Rows == nil; s.ended {
		s.last.Watermark = math.MaxInt64
		return nil
	}
	rows := array.RecordToStructArray(s.last.Rows)
	s.last.Rows.Release()
	if err := s.sorter.Add(s.ctx, rows); err != nil {
		return s.last.Fault(err)
	}
	return nil
}

func (s *sorted) Close() { s.sorter.Close() }
