package arrow

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// spend takes from room about the bytes that values from..to have in their plain form, and
// returns the rest. It stops early, with a negative result, when there is no room.
//
// Dictionaries, views and runs can repeat a value any number of times, so the stored size
// says nothing about this.
func spend(room int64, values arrow.Array, from, to int) int64 {
	const offsetSize = 4
	n := int64(to - from)
	if room -= n; room < 0 || n == 0 {
		return room
	}
	switch a := values.(type) {
	case array.ExtensionArray:
		return spend(room, a.Storage(), from, to)
	case *array.Struct:
		for i := 0; i < a.NumField() && room >= 0; i++ {
			room = spend(room, a.Field(i), from, to)
		}
		return room
	case *array.Dictionary:
		// A null fixed-size value is as large as any other.
		null := nullSize(a.Dictionary().DataType())
		return spendEach(room, from, to, func(room int64, i int) int64 {
			if a.IsNull(i) {
				return room - null
			}
			return spend(room, a.Dictionary(), a.GetValueIndex(i), a.GetValueIndex(i)+1)
		})
	case *array.RunEndEncoded:
		return spendEach(room, from, to, func(room int64, i int) int64 {
			at := a.GetPhysicalIndex(i)
			return spend(room, a.Values(), at, at+1)
		})
	case *array.ListView, *array.LargeListView:
		lists := a.(array.ListLike)
		return spendEach(room, from, to, func(room int64, i int) int64 {
			if lists.IsNull(i) {
				return room
			}
			start, end := lists.ValueOffsets(i)
			return spend(room-offsetSize, lists.ListValues(), int(start), int(end))
		})
	case array.ListLike:
		start, _ := a.ValueOffsets(from)
		_, end := a.ValueOffsets(to - 1)
		return spend(room-offsetSize*n, a.ListValues(), int(start), int(end))
	case interface{ ValueLen(int) int }:
		return spendEach(room, from, to, func(room int64, i int) int64 {
			if values.IsNull(i) {
				return room - offsetSize
			}
			return room - offsetSize - int64(a.ValueLen(i))
		})
	}
	return room - n*nullSize(values.DataType())
}

func spendEach(room int64, from, to int, spendOne func(room int64, i int) int64) int64 {
	for i := from; i < to && room >= 0; i++ {
		room = spendOne(room, i)
	}
	return room
}

// nullSize returns the bytes that even a null takes, or 2 GiB if that is less.
func nullSize(t arrow.DataType) (size int64) {
	const maxSize = 1 << 31
	switch t := t.(type) {
	case arrow.ExtensionType:
		return nullSize(t.StorageType())
	case *arrow.DictionaryType:
		return nullSize(t.ValueType)
	case *arrow.RunEndEncodedType:
		return nullSize(t.Encoded())
	case *arrow.FixedSizeListType:
		size = int64(t.Len()) * (1 + nullSize(t.Elem()))
	case *arrow.StructType:
		for i := range t.NumFields() {
			size += 1 + nullSize(t.Field(i).Type)
		}
	case arrow.FixedWidthDataType:
		size = int64(t.Bytes())
	}
	return min(max(size, 0), maxSize)
}
