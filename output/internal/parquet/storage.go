package parquet

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
)

// emptyStructKey marks a boolean that stands for a struct without fields, which
// Parquet cannot hold.
const emptyStructKey = "unspool.empty_struct"

// mapFields replaces, at any depth, each field that has no children.
func mapFields(fields []arrow.Field, leaf func(arrow.Field) arrow.Field) []arrow.Field {
	mapped := slices.Clone(fields)
	for i, f := range fields {
		nested, ok := f.Type.(arrow.NestedType)
		if !ok || nested.NumFields() == 0 {
			mapped[i] = leaf(f)
			continue
		}
		children := mapFields(nested.Fields(), leaf)
		switch t := f.Type.(type) {
		case *arrow.StructType:
			mapped[i].Type = arrow.StructOf(children...)
		case *arrow.MapType:
			entry := children[0].Type.(*arrow.StructType)
			mapped[i].Type = arrow.MapOfFields(entry.Field(0), entry.Field(1))
		case *arrow.FixedSizeListType:
			mapped[i].Type = arrow.FixedSizeListOfField(t.Len(), children[0])
			if t.Len() == 0 { // readers refuse a fixed size of zero
				mapped[i].Type = arrow.ListOfField(children[0])
			}
		case *arrow.ListType:
			mapped[i].Type = arrow.ListOfField(children[0])
		}
	}
	return mapped
}

// declaredField returns a leaf as the file's Arrow schema describes it.
func declaredField(f arrow.Field) arrow.Field {
	if f.Type.ID() == arrow.STRUCT {
		metadata := f.Metadata.ToMap()
		metadata[emptyStructKey] = "true"
		f.Type, f.Metadata = arrow.FixedWidthTypes.Boolean, arrow.MetadataFrom(metadata)
	}
	return f
}

// storageField returns a leaf with a type that Parquet has.
func storageField(f arrow.Field) arrow.Field {
	switch t := f.Type.(type) {
	case *arrow.DurationType:
		f.Type = arrow.PrimitiveTypes.Int64
	case *arrow.MonthIntervalType:
		f.Type = arrow.PrimitiveTypes.Int32
	case *arrow.DayTimeIntervalType, *arrow.MonthDayNanoIntervalType:
		f.Type = &arrow.FixedSizeBinaryType{ByteWidth: t.(arrow.FixedWidthDataType).Bytes()}
	case *arrow.Decimal32Type:
		f.Type = &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case *arrow.Decimal64Type:
		f.Type = &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	}
	return declaredField(f)
}

// unstorable returns the first type in t that Parquet has no form for, or nil.
func unstorable(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case arrow.DecimalType:
		if t.GetPrecision() < 1 || t.GetScale() < 0 || t.GetScale() > t.GetPrecision() {
			return t
		}
	case *arrow.FixedSizeBinaryType:
		if t.ByteWidth == 0 {
			return t
		}
	case arrow.NestedType:
		for _, f := range t.Fields() {
			if inner := unstorable(f.Type); inner != nil {
				return inner
			}
		}
	}
	return nil
}

// toStorage returns a column as an array of its storage type, which the caller
// releases. Most columns need no change.
func toStorage(a arrow.Array, storage arrow.DataType) arrow.Array {
	if arrow.TypeEqual(a.DataType(), storage) {
		a.Retain()
		return a
	}
	// Copy first, because retype needs data at offset zero.
	builder := column.NewBuilder(a.DataType())
	builder.AppendRange(a, 0, a.Len())
	compact := builder.Finish()
	defer compact.Release()
	data := retype(compact.Data(), storage)
	defer data.Release()
	return array.MakeFromData(data)
}

// retype gives data without offsets its storage type.
func retype(d arrow.ArrayData, storage arrow.DataType) arrow.ArrayData {
	if storage.ID() == arrow.NULL {
		d.Retain()
		return d
	}
	buffers := slices.Clone(d.Buffers())
	var children []arrow.ArrayData
	if nested, ok := storage.(arrow.NestedType); ok {
		for i, f := range nested.Fields() {
			child := retype(d.Children()[i], f.Type)
			defer child.Release()
			children = append(children, child)
		}
	}
	switch id := d.DataType().ID(); {
	case id == arrow.STRUCT && len(children) == 0:
		buffers = append(buffers, memory.NewBufferBytes(bytes.Repeat([]byte{0xff}, (d.Len()+7)/8)))
	case id == arrow.FIXED_SIZE_LIST && storage.ID() == arrow.LIST:
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(make([]int32, d.Len()+1))))
	case id == arrow.DECIMAL32:
		buffers[1] = widenDecimals(arrow.GetValues[int32](d, 1))
	case id == arrow.DECIMAL64:
		buffers[1] = widenDecimals(arrow.GetValues[int64](d, 1))
	}
	nulls := 0
	if buffers[0] != nil {
		nulls = d.Len() - bitutil.CountSetBits(buffers[0].Bytes(), 0, d.Len())
	}
	return array.NewData(storage, d.Len(), buffers, children, nulls, 0)
}

func widenDecimals[T int32 | int64](values []T) *memory.Buffer {
	wide := make([]decimal128.Num, len(values))
	for i, v := range values {
		wide[i] = decimal128.FromI64(int64(v))
	}
	return memory.NewBufferBytes(arrow.GetBytes(wide))
}
