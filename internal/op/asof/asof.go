// Package asof is the operator of --with. It adds a struct column with another topic's value
// at the time of each row; see docs/timeline.md.
package asof

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/annotation"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/timeline"
)

const name = "with"

// A Join is the operator.
type Join struct {
	// Column is the name of the new column.
	Column string `json:"name"`
	// Tolerance, unless it is nil, is how many nanoseconds away a row that is used may be.
	Tolerance *int64 `json:"tolerance_ns,omitempty"`
	// Match is left out by default, so that the first release reads the plan.
	Match timeline.Mode `json:"match,omitzero"`
	// Selected, unless it is empty, are the fields that the column has. The input's others serve
	// only to interpolate those.
	Selected []fieldpath.Path `json:"selected,omitempty"`

	// The rest is for the planner, which turns it into the step's input.
	Clock  string   `json:"-"`
	Offset int64    `json:"-"`
	Topic  string   `json:"-"`
	Fields []string `json:"-"`
}

// Name implements [op.Operator].
func (Join) Name() string { return name }

// Check implements [op.Operator].
func (j Join) Check() error {
	switch {
	case j.Column == "":
		return errors.New("name is missing")
	case j.Tolerance != nil && *j.Tolerance < 0:
		return errors.New("tolerance_ns is negative")
	}
	return nil
}

// Traits implements [op.Operator]. The watermarks tell which of the other rows can be dropped.
func (Join) Traits() op.Traits { return op.Traits{Stateless: true, NeedsWatermarks: true} }

// Needs implements [op.Operator].
func (j Join) Needs() op.Needs {
	return op.Needs{Topics: []op.Topic{{
		Flag: "--" + WithFlag, Column: j.Column, Name: j.Topic, Fields: j.Fields,
		Clock: j.Clock, Offset: j.Offset, Reach: op.ReachOf(j.Match, j.tolerance()), Interpolated: j.Match == timeline.Linear,
	}}}
}

// Trimmed implements [op.Trimmer].
func (j Join) Trimmed(selected []fieldpath.Path) op.Operator {
	j.Selected = selected
	return j
}

func (j Join) tolerance() uint64 {
	if j.Tolerance == nil {
		return op.Unbounded
	}
	return uint64(*j.Tolerance)
}

// Schema implements [op.Operator].
func (j Join) Schema(in *arrow.Schema, topics []*arrow.Schema) (*arrow.Schema, error) {
	if in.HasField(j.Column) {
		return nil, fault.New(fault.InvalidRequest, "--%s %s: the read already has a column of that name; choose another", WithFlag, j.Column)
	}
	children := topics[0].Fields()
	if len(j.Selected) > 0 {
		children = append(children[:2], fieldpath.Select(j.Selected...).Apply(children[2:])...)
	}
	for i, f := range children {
		children[i] = arrow.Field{Name: f.Name, Type: f.Type, Nullable: true, Metadata: annotation.Only(f.Metadata)}
	}
	return arrow.NewSchema(append(in.Fields(), arrow.Field{Name: j.Column, Type: arrow.StructOf(children...), Nullable: true}), nil), nil
}

// Start implements [op.Operator].
func (j Join) Start(ctx context.Context, env op.Env, in op.Stream) op.Stream {
	return &joiner{ctx: ctx, env: env, in: in, mode: j.Match, tolerance: j.tolerance()}
}
