package column

import "unsafe"

// Gather copies one column out of records that share a layout: size bytes from the same
// offset of each, end to end into out, which comes from [Builder.Extend].
func Gather(out []byte, records [][]byte, offset, size int) {
	// The common sizes have loops of their own, in which the copy is a single move.
	switch size {
	case 8:
		gatherAs[uint64](out, records, offset)
	case 4:
		gatherAs[uint32](out, records, offset)
	case 2:
		gatherAs[uint16](out, records, offset)
	case 1:
		gatherAs[uint8](out, records, offset)
	case 9 * 8: // The covariances of ROS messages.
		gatherAs[[9]uint64](out, records, offset)
	default:
		for i, record := range records {
			copy(out[size*i:], record[offset:offset+size])
		}
	}
}

func gatherAs[T uint8 | uint16 | uint32 | uint64 | [9]uint64](out []byte, records [][]byte, offset int) {
	if offset < 0 {
		panic("column: negative offset")
	}
	size := int(unsafe.Sizeof(*new(T)))
	values, last := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(out))), len(out)/size)[:len(records)], size-1
	for i, record := range records {
		// Indexing a value's last byte checks the bounds of all of it.
		values[i] = *(*T)(unsafe.Add(unsafe.Pointer(&record[offset+last]), -last))
	}
}
