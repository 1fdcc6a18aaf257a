package core

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
)

// addNeededFields has the scan decode what the steps need beyond the projection, and drops that
// again after the last step that needs any.
func (e *execution) addNeededFields() {
	drop, last := &dropUnselected{selected: fieldpath.Select(e.projected...), columns: map[string]bool{}}, -1
	e.paths = e.projected
	for i, s := range e.steps {
		for _, needed := range s.Fields {
			if !slices.ContainsFunc(e.projected, func(p fieldpath.Path) bool { return p.Contains(needed) }) {
				e.paths, drop.columns[needed[0]], last = append(slices.Clip(e.paths), needed), true, i
			}
		}
	}
	if last < 0 {
		return
	}
	if e.paths = outermost(e.paths); !e.steps[:last+1].any(func(t op.Traits) bool { return t.ReplacesColumns }) {
		e.steps = slices.Insert(e.steps, last+1, loadedStep{Operator: drop})
	}
}

// dropUnselected narrows some columns to what is selected of them. It is in no plan.
type dropUnselected struct {
	selected fieldpath.Selection
	columns  map[string]bool
}

func (*dropUnselected) Name() string      { return "" }
func (*dropUnselected) Check() error      { return nil }
func (*dropUnselected) Traits() op.Traits { return op.Traits{Stateless: true} }
func (*dropUnselected) Needs() op.Needs   { return op.Needs{} }

func (d *dropUnselected) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) {
	var kept []arrow.Field
	for _, f := range in.Fields() {
		if d.columns[f.Name] {
			kept = append(kept, d.selected.Apply([]arrow.Field{f})...)
		} else {
			kept = append(kept, f)
		}
	}
	return arrow.NewSchema(kept, nil), nil
}

func (*dropUnselected) Start(_ context.Context, env op.Env, in op.Stream) op.Stream {
	have, want := env.In.Fields()[firstValueColumn:], env.Schema.Fields()[firstValueColumn:]
	return op.Map(in, func(b op.Batch) (arrow.RecordBatch, error) {
		columns := chunk(b.Rows.Columns()).narrow(have, want)
		defer columns.release()
		return array.NewRecordBatch(env.Schema, columns, b.Rows.NumRows()), nil
	})
}
