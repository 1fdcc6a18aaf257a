package flat

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
)

// appendColumns takes over values. A struct's members are not copied.
func appendColumns(columns []arrow.Array, values arrow.Array) []arrow.Array {
	n := width(values.DataType())
	if n == 0 {
		return append(columns, values)
	}
	defer values.Release()
	for i := range n {
		if group, isStruct := values.(*array.Struct); isStruct {
			columns = appendColumns(columns, withNullsOf(values, group.Field(i)))
			continue
		}
		items := itemsAt(values.(*array.FixedSizeList), i, n)
		columns = appendColumns(columns, withNullsOf(values, items))
		items.Release()
	}
	return columns
}

// itemsAt returns one item of each list of n.
func itemsAt(lists *array.FixedSizeList, item, n int) arrow.Array {
	items := lists.ListValues()
	b, first := column.NewBuilder(items.DataType()), lists.Data().Offset()*n+item
	if fixed, ok := items.DataType().(arrow.FixedWidthDataType); ok && fixed.BitWidth() >= 8 && items.NullN() == 0 {
		size := fixed.Bytes()
		values, out := items.Data().Buffers()[1].Bytes()[(items.Data().Offset()+first)*size:], b.Extend(lists.Len())
		for row := range lists.Len() {
			copy(out[row*size:][:size], values[row*n*size:])
		}
		return b.Finish()
	}
	for row := range lists.Len() {
		b.AppendRange(items, first+row*n, first+row*n+1)
	}
	return b.Finish()
}

// withNullsOf returns a member that is also null where its parent is: any value may lie under
// a null. The caller releases it.
func withNullsOf(parent, member arrow.Array) arrow.Array {
	if parent.NullN() == 0 || member.DataType().ID() == arrow.NULL {
		member.Retain()
		return member
	}
	old := member.Data()
	offset, n := old.Offset(), old.Len()
	valid := make([]byte, bitutil.BytesForBits(int64(offset+n)))
	if member.NullN() == 0 {
		bitutil.CopyBitmap(parent.NullBitmapBytes(), parent.Data().Offset(), n, valid, offset)
	} else {
		bitutil.BitmapAnd(parent.NullBitmapBytes(), member.NullBitmapBytes(), int64(parent.Data().Offset()), int64(offset), valid, int64(offset), int64(n))
	}
	buffers := slices.Concat([]*memory.Buffer{memory.NewBufferBytes(valid)}, old.Buffers()[1:])
	data := array.NewData(old.DataType(), n, buffers, old.Children(), n-bitutil.CountSetBits(valid, offset, n), offset)
	defer data.Release()
	return array.MakeFromData(data)
}
