package cat

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// firstField is the column after _row and _index.
const firstField = 2

// enveloped returns the rows with their fields in one column, "message".
func enveloped(rows arrow.RecordBatch) arrow.RecordBatch {
	fields := rows.Schema().Fields()
	var children []arrow.ArrayData
	for _, column := range rows.Columns()[firstField:] {
		children = append(children, column.Data())
	}
	data := array.NewData(arrow.StructOf(fields[firstField:]...), int(rows.NumRows()), []*memory.Buffer{nil}, children, 0, 0)
	defer data.Release()
	message := array.NewStructData(data)
	defer message.Release()
	schema := arrow.NewSchema([]arrow.Field{fields[0], fields[1], {Name: "message", Type: data.DataType()}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{rows.Column(0), rows.Column(1), message}, rows.NumRows())
}

// withBlobSizes returns the rows' fields alone, with text such as "<640 bytes>" for each blob.
func withBlobSizes(rows arrow.RecordBatch) arrow.RecordBatch {
	fields, columns := rows.Schema().Fields()[firstField:], slices.Clone(rows.Columns()[firstField:])
	for i, column := range columns {
		data := sized(column.Data())
		columns[i], fields[i].Type = array.MakeFromData(data), data.DataType()
		data.Release()
	}
	result := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, rows.NumRows())
	for _, column := range columns {
		column.Release()
	}
	return result
}

// sized returns a new reference to the data, in which blobs at any depth are their sizes.
func sized(data arrow.ArrayData) arrow.ArrayData {
	if id := data.DataType().ID(); id == arrow.BINARY || id == arrow.FIXED_SIZE_BINARY {
		return sizesOf(data)
	}
	nested, ok := data.DataType().(arrow.NestedType)
	if !ok {
		data.Retain()
		return data
	}
	fields, children := slices.Clone(nested.Fields()), slices.Clone(data.Children())
	for i, child := range children {
		children[i] = sized(child)
		defer children[i].Release()
		fields[i].Type = children[i].DataType()
	}
	return array.NewData(withFields(nested, fields), data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

func withFields(t arrow.NestedType, fields []arrow.Field) arrow.DataType {
	switch t := t.(type) {
	case *arrow.MapType:
		entry := fields[0].Type.(*arrow.StructType)
		return arrow.MapOf(entry.Field(0).Type, entry.Field(1).Type)
	case *arrow.ListType:
		return arrow.ListOfField(fields[0])
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), fields[0])
	}
	return arrow.StructOf(fields...)
}

func sizesOf(data arrow.ArrayData) arrow.ArrayData {
	blobs := array.MakeFromData(data)
	defer blobs.Release()
	values := blobs.(interface{ Value(int) []byte })
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	defer texts.Release()
	var text []byte
	for i := range blobs.Len() {
		if blobs.IsNull(i) {
			texts.AppendNull()
			continue
		}
		text = fmt.Appendf(text[:0], "<%d bytes>", len(values.Value(i)))
		texts.BinaryBuilder.Append(text)
	}
	return texts.NewArray().Data()
}
