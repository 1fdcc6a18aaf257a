package core

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
)

// addNeededFields has the scan decode what the steps need beyond the projection.
func (e *execution) addNeededFields() {
	for _, s := range e.steps {
		for _, needed := range s.Needs().Fields {
			if !slices.ContainsFunc(e.projected, func(p fieldpath.Path) bool { return p.Contains(needed) }) && !e.isMeta(needed) {
				e.unselected = append(e.unselected, needed)
			}
		}
	}
	if e.paths = e.projected; e.unselected != nil {
		e.paths = outermost(slices.Concat(e.projected, e.unselected))
	}
}

func (d declared) isMeta(path fieldpath.Path) bool { return indexOfField(d.meta, path[0]) >= 0 }

// withoutUnselected returns the last step's schema without what was decoded only for a step. A
// column that a step has replaced stays.
func (e *execution) withoutUnselected(scanned, last *arrow.Schema) *arrow.Schema {
	if e.unselected == nil {
		return last
	}
	selected := fieldpath.Select(e.projected...)
	var kept []arrow.Field
	for _, f := range last.Fields() {
		before, _ := scanned.FieldsByName(f.Name)
		if len(before) > 0 && arrow.TypeEqual(before[0].Type, f.Type) && slices.ContainsFunc(e.unselected, fieldpath.Path{f.Name}.Contains) {
			kept = append(kept, selected.Apply([]arrow.Field{f})...)
		} else {
			kept = append(kept, f)
		}
	}
	return arrow.NewSchema(kept, nil)
}

// A narrowedStream gives some of the columns of another, or parts of them.
type narrowedStream struct {
	in     op.Stream
	schema *arrow.Schema
}

func (s *narrowedStream) Next() (op.Batch, error) {
	b, err := s.in.Next()
	if b.Rows == nil {
		return b, err
	}
	defer b.Rows.Release()
	columns := chunk(b.Rows.Columns()).narrow(b.Rows.Schema().Fields()[firstValueColumn:], s.schema.Fields()[firstValueColumn:])
	defer columns.release()
	b.Rows = array.NewRecordBatch(s.schema, columns, b.Rows.NumRows())
	return b, nil
}

func (*narrowedStream) Close() {}
