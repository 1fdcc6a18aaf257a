package textual

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Column is a column of a format that has no structs: a field that is not
// a struct with fields of its own.
type Column struct {
	arrow.Field
	Parents []string // the names of the structs around it
	Route   []int    // its index in the schema, then in each of those structs
}

// Flatten returns a schema's columns, with each struct replaced by its fields.
func Flatten(schema *arrow.Schema) []Column {
	return appendFlat(nil, schema.Fields(), nil, nil)
}

func appendFlat(columns []Column, fields []arrow.Field, parents []string, route []int) []Column {
	for i, f := range fields {
		here := append(slices.Clip(route), i)
		if t, ok := f.Type.(*arrow.StructType); ok && t.NumFields() > 0 {
			columns = appendFlat(columns, t.Fields(), append(slices.Clip(parents), f.Name), here)
		} else {
			columns = append(columns, Column{f, parents, here})
		}
	}
	return columns
}

// DottedName returns the column's path, such as pose.position.x.
func (c Column) DottedName() string {
	return strings.Join(append(slices.Clip(c.Parents), c.Name), ".")
}

// Bind returns the column's appender in a batch. It writes the null text where a
// struct around the column is null, whatever the column holds there.
func (c Column) Bind(batch arrow.RecordBatch, null string, bind Binder) Appender {
	for _, index := range slices.Backward(c.Route[1:]) {
		inner := bind
		bind = OrElse(null, func(a arrow.Array) Appender { return inner(a.(*array.Struct).Field(index)) })
	}
	return bind(batch.Column(c.Route[0]))
}
