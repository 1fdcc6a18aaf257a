package output

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A flatColumn is a column of a format that has no structs: a field that is not
// a struct with fields of its own.
type flatColumn struct {
	arrow.Field
	parents []string // the names of the structs around it
	route   []int    // its index in the schema, then in each of those structs
}

func flatten(schema *arrow.Schema) []flatColumn {
	return appendFlat(nil, schema.Fields(), nil, nil)
}

func appendFlat(columns []flatColumn, fields []arrow.Field, parents []string, route []int) []flatColumn {
	for i, f := range fields {
		here := append(slices.Clip(route), i)
		if t, ok := f.Type.(*arrow.StructType); ok && t.NumFields() > 0 {
			columns = appendFlat(columns, t.Fields(), append(slices.Clip(parents), f.Name), here)
		} else {
			columns = append(columns, flatColumn{f, parents, here})
		}
	}
	return columns
}

func (c flatColumn) dottedName() string {
	return strings.Join(append(slices.Clip(c.parents), c.Name), ".")
}

// bind returns the column's appender in a batch. It writes the null text where a
// struct around the column is null, whatever lies under that.
func (c flatColumn) bind(batch arrow.RecordBatch, null string, bind binder) appender {
	for _, index := range slices.Backward(c.route[1:]) {
		inner := bind
		bind = orElse(null, func(a arrow.Array) appender { return inner(a.(*array.Struct).Field(index)) })
	}
	return bind(batch.Column(c.route[0]))
}
