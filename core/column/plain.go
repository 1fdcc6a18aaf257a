package column

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// UnsignedMarker is the key of field metadata, with the value "true", for an int32
// that holds the bits of a uint32, as the seconds of a ROS 1 time do. A clock reads
// such a field as unsigned.
const UnsignedMarker = "unspool.unsigned"

// Plain returns the form that type t has in a read's output, in which files of
// different formats compare equal. Large, view, dictionary, run-end and extension
// types become the plain ones; every field is nullable and has no metadata but
// [UnsignedMarker] and its [Annotation]; list items are named "item". Unions, and
// structs that repeat a name, have no such form.
func Plain(t arrow.DataType) (arrow.DataType, error) {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return Plain(t.StorageType())
	case *arrow.DictionaryType:
		return Plain(t.ValueType)
	case *arrow.RunEndEncodedType:
		return Plain(t.Encoded())
	case *arrow.LargeStringType, *arrow.StringViewType:
		return arrow.BinaryTypes.String, nil
	case *arrow.LargeBinaryType, *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary, nil
	case *arrow.StructType:
		return plainStruct(t)
	case arrow.ListLikeType:
		return plainList(t)
	case arrow.UnionType:
		return nil, fmt.Errorf("type %s is a union; a struct of nullable fields can hold the same", t)
	}
	return t, nil
}

func plainStruct(t *arrow.StructType) (arrow.DataType, error) {
	fields := t.Fields()
	for i, f := range fields {
		if indices := t.FieldIndices(f.Name); len(indices) > 1 {
			return nil, fmt.Errorf("%d fields are named %q", len(indices), f.Name)
		}
		plain, err := Plain(f.Type)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		fields[i] = arrow.Field{Name: f.Name, Type: plain, Nullable: true}
		if keys, values := entries(f.Metadata, func(key string) bool { return key == UnsignedMarker || isAnnotationKey(key) }); keys != nil {
			fields[i].Metadata = arrow.NewMetadata(keys, values)
		}
	}
	return arrow.StructOf(fields...), nil
}

func plainList(t arrow.ListLikeType) (arrow.DataType, error) {
	item, err := Plain(t.Elem())
	if err != nil {
		return nil, err
	}
	switch t := t.(type) {
	case *arrow.MapType:
		entry := item.(*arrow.StructType)
		return arrow.MapOf(entry.Field(0).Type, entry.Field(1).Type), nil
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOf(t.Len(), item), nil
	}
	return arrow.ListOf(item), nil
}
