package column

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// AppendRange copies the values of src from index from up to to. The builder's
// type is the [Plain] form of src's, except that its structs may lack some of
// the fields.
func (b *Builder) AppendRange(src arrow.Array, from, to int) {
	if from == to || b.appendEncoded(src, from, to) {
		return
	}
	first := b.length
	switch b.layout {
	case fixedLayout:
		if b.width > 0 {
			values := src.Data().Buffers()[1].Bytes()[(src.Data().Offset()+from)*b.width:]
			copy(b.extendData((to-from)*b.width), values)
		}
		b.length += to - from
	case boolLayout:
		bools, values := src.(*array.Boolean), Extend[bool](b, to-from)
		for i := range values {
			values[i] = bools.Value(from + i)
		}
	case bytesLayout:
		b.appendByteValues(src, from, to)
	case listLayout:
		b.appendLists(src.(array.ListLike), from, to)
	case fixedListLayout:
		list := src.(*array.FixedSizeList)
		start, _ := list.ValueOffsets(from)
		b.children[0].AppendRange(list.ListValues(), int(start), int(start)+(to-from)*b.width)
		b.length += to - from
	case structLayout:
		b.appendFields(src.(*array.Struct), from, to)
	case nullLayout:
		b.length += to - from
		return
	}
	if src.NullN() > 0 {
		for i := from; i < to; i++ {
			if src.IsNull(i) {
				b.SetNull(first + i - from)
			}
		}
	}
}

// appendEncoded copies from the arrays that keep their values in another array.
func (b *Builder) appendEncoded(src arrow.Array, from, to int) bool {
	switch src := src.(type) {
	case array.ExtensionArray:
		b.AppendRange(src.Storage(), from, to)
	case *array.Dictionary:
		for i := from; i < to; i++ {
			if src.IsNull(i) {
				b.AppendNull()
				continue
			}
			at := src.GetValueIndex(i)
			b.AppendRange(src.Dictionary(), at, at+1)
		}
	case *array.RunEndEncoded:
		for i := from; i < to; i++ {
			at := src.GetPhysicalIndex(i)
			b.AppendRange(src.Values(), at, at+1)
		}
	default:
		return false
	}
	return true
}

func (b *Builder) appendByteValues(src arrow.Array, from, to int) {
	hasNulls := src.NullN() > 0 // The view under a null may point anywhere.
	switch values := src.(type) {
	case interface{ Value(int) []byte }:
		for i := from; i < to; i++ {
			var value []byte
			if !hasNulls || src.IsValid(i) {
				value = values.Value(i)
			}
			b.AppendBytes(value)
		}
	case interface{ Value(int) string }:
		for i := from; i < to; i++ {
			var text string
			if !hasNulls || src.IsValid(i) {
				text = values.Value(i)
			}
			b.AppendBytes(unsafe.Slice(unsafe.StringData(text), len(text)))
		}
	}
}

func (b *Builder) appendLists(src array.ListLike, from, to int) {
	// Items that lie side by side, as they do in all but list views, are one copy.
	items := b.children[0]
	var runStart, runEnd int64
	for i := from; i < to; i++ {
		if start, end := src.ValueOffsets(i); src.IsValid(i) {
			if start != runEnd {
				items.AppendRange(src.ListValues(), int(runStart), int(runEnd))
				runStart = start
			}
			runEnd = end
		}
		b.appendOffset(items.length + int(runEnd-runStart))
	}
	items.AppendRange(src.ListValues(), int(runStart), int(runEnd))
}

func (b *Builder) appendFields(src *array.Struct, from, to int) {
	have, want := src.DataType().(*arrow.StructType), b.dtype.(*arrow.StructType)
	for i, child := range b.children {
		// A map's entries go by position: their names differ between writers.
		at, named := have.FieldIdx(want.Field(i).Name)
		if !named {
			at = i
		}
		child.AppendRange(src.Field(at), from, to)
	}
	b.length += to - from
}
