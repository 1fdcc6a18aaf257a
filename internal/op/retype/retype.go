// Package retype gives an array another form of its type.
package retype

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
)

// As returns the values in the type want: the plain form of theirs, perhaps
// with fewer fields in its structs. It copies only where the layout differs.
func As(values arrow.Array, want arrow.DataType) arrow.Array {
	if values.DataType() == want {
		values.Retain()
		return values
	}
	data := dataAs(values.Data(), want)
	defer data.Release()
	return array.MakeFromData(data)
}

func dataAs(data arrow.ArrayData, want arrow.DataType) arrow.ArrayData {
	if data.DataType().ID() != want.ID() {
		encoded := array.MakeFromData(data)
		defer encoded.Release()
		b := column.NewBuilder(want)
		b.AppendRange(encoded, 0, encoded.Len())
		plain := b.Finish()
		defer plain.Release()
		plain.Data().Retain()
		return plain.Data()
	}
	var children []arrow.ArrayData
	if nested, ok := want.(arrow.NestedType); ok {
		for i, f := range nested.Fields() {
			// List items and the parts of a map's entries go by position.
			if have, ok := data.DataType().(*arrow.StructType); ok {
				if at, named := have.FieldIdx(f.Name); named {
					i = at
				}
			}
			child := dataAs(data.Children()[i], f.Type)
			defer child.Release()
			children = append(children, child)
		}
	}
	return array.NewData(want, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
