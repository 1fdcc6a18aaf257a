package union

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
)

// Convert returns a new reference to the values in a type that [Holds] theirs. It
// shares every buffer whose layout stays the same.
func Convert(values arrow.Array, want arrow.DataType) arrow.Array {
	data := convert(values.Data(), want)
	defer data.Release()
	return array.MakeFromData(data)
}

// Nulls returns n nulls.
func Nulls(t arrow.DataType, n int) arrow.Array { return nulls(t, n).Finish() }

func nulls(t arrow.DataType, n int) *column.Builder {
	b := column.NewBuilder(t)
	for range n {
		b.AppendNull()
	}
	return b
}

func finish(b *column.Builder) arrow.ArrayData {
	values := b.Finish()
	defer values.Release()
	values.Data().Retain()
	return values.Data()
}

func convert(data arrow.ArrayData, want arrow.DataType) arrow.ArrayData {
	switch have := data.DataType(); {
	case arrow.TypeEqual(have, want):
		data.Retain()
		return data
	case have.ID() == arrow.NULL:
		return finish(nulls(want, data.Len()))
	case isNumber(have):
		return widenNumbers(data, want)
	case have.ID() != want.ID():
		return toVariableList(data, want.(*arrow.ListType))
	}
	var children []arrow.ArrayData
	if nested, ok := want.(arrow.NestedType); ok {
		for _, f := range nested.Fields() {
			child := convertChild(data, f)
			defer child.Release()
			children = append(children, child)
		}
	}
	return array.NewData(want, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func convertChild(parent arrow.ArrayData, want arrow.Field) arrow.ArrayData {
	have, isStruct := parent.DataType().(*arrow.StructType)
	if !isStruct {
		return convert(parent.Children()[0], want.Type)
	}
	if i, found := have.FieldIdx(want.Name); found {
		return convert(parent.Children()[i], want.Type)
	}
	// A struct's offset applies to its children too.
	return finish(nulls(want.Type, parent.Offset()+parent.Len()))
}

// toVariableList converts fixed-size lists to variable-size ones.
func toVariableList(data arrow.ArrayData, want *arrow.ListType) arrow.ArrayData {
	converted := convert(data, arrow.FixedSizeListOf(fixedLength(data.DataType()), want.Elem()))
	defer converted.Release()
	fixed, b := array.MakeFromData(converted), column.NewBuilder(want)
	defer fixed.Release()
	b.AppendRange(fixed, 0, fixed.Len())
	return finish(b)
}
