// Package where is the operator of --where. It keeps the rows of which a condition is true,
// and is left with only those parts of the condition that the scan cannot apply.
package where

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/expr"
	"github.com/unspool/unspool/internal/op"
)

const name = "where"

// Kind describes the operator. Its flag is the query's own.
var Kind = op.Kind{
	Name: name,
	New:  func() op.Operator { return new(where) },
	FromFlags: func(v op.Values) ([]op.Operator, error) {
		text := op.Last[string](v, name)
		if text == nil || *text == "" {
			return nil, nil
		}
		return []op.Operator{where{Condition: *text}}, expr.Check(*text)
	},
}

type where struct {
	Condition string           `json:"condition"`
	Fields    []fieldpath.Path `json:"fields,omitempty"`
}

func (where) Name() string      { return name }
func (where) Traits() op.Traits { return op.Traits{Stateless: true} }
func (w where) Needs() op.Needs { return op.Needs{Fields: w.Fields} }

func (w where) Check() error {
	if err := expr.Check(w.Condition); err != nil {
		return fmt.Errorf("condition: %s", fault.From(err, fault.InvalidRequest).Message)
	}
	return nil
}

func (w where) Bind(_ context.Context, s op.Sources) (op.Operator, error) {
	rest, err := s.PushFilter(w.Condition)
	if rest == "" {
		return nil, err
	}
	bound := where{Condition: rest}
	program, err := bound.compile(s.Schema())
	if err != nil {
		return nil, err
	}
	bound.Fields = program.Paths
	return bound, nil
}

func (w where) compile(in *arrow.Schema) (*expr.Program, error) {
	condition, err := expr.ParseCondition(w.Condition)
	if err != nil {
		return nil, err
	}
	return condition.Compile(expr.NewScope(in))
}

func (w where) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) {
	_, err := w.compile(in)
	return in, err
}

func (w where) Start(_ context.Context, env op.Env, in op.Stream) op.Stream {
	program, err := w.compile(env.In)
	return op.Map(in, func(b op.Batch) (arrow.RecordBatch, error) {
		if err != nil {
			return nil, err
		}
		kept, err := program.Filter(b.Rows)
		if err != nil {
			return nil, fault.From(err, fault.InvalidRequest).InFile(b.File)
		}
		return kept, nil
	})
}
