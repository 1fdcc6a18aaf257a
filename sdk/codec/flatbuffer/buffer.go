package flatbuffer

import "encoding/binary"

// A buffer is a payload or a binary schema. Positions in it are ints.
type buffer []byte

// offsetSize is the size of an offset, and of the length before a vector.
const offsetSize = 4

// withoutSizePrefix drops the length that FinishSizePrefixed puts before a buffer.
// The root offset of a plain buffer has that same value if its root is an empty
// table, but then no second root offset follows it.
func withoutSizePrefix(b buffer) buffer {
	if len(b) < 2*offsetSize || b.number(0, offsetSize) != uint64(len(b)-offsetSize) {
		return b
	}
	if _, ok := b[offsetSize:].table(0); !ok {
		return b
	}
	return b[offsetSize:]
}

// holds reports whether size bytes from a position lie within b.
func (b buffer) holds(at, size int) bool { return at >= 0 && size <= len(b)-at }

// number returns the bits of a scalar that b holds.
func (b buffer) number(at, size int) uint64 {
	switch size {
	case 1:
		return uint64(b[at])
	case 2:
		return uint64(binary.LittleEndian.Uint16(b[at:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(b[at:]))
	}
	return binary.LittleEndian.Uint64(b[at:])
}

// follow returns the position that an offset, which b holds, points to, and whether
// b holds size bytes there.
func (b buffer) follow(at, size int) (int, bool) {
	offset := int64(binary.LittleEndian.Uint32(b[at:]))
	return at + int(offset), offset > 0 && offset+int64(size) <= int64(len(b)-at)
}

// vector follows an offset to a vector or a string.
func (b buffer) vector(at, itemSize int) (first, count int, ok bool) {
	if at, ok = b.follow(at, offsetSize); !ok {
		return 0, 0, false
	}
	first, length := at+offsetSize, int64(binary.LittleEndian.Uint32(b[at:]))
	return first, int(length), length*int64(itemSize) <= int64(len(b)-first)
}

// A table is where one starts, with the vtable that says where its fields are.
type table struct {
	start  int
	vtable []byte
}

// vtableHeader is the bytes of a vtable before its first field.
const vtableHeader = 4

// table follows an offset to a table.
func (b buffer) table(at int) (table, bool) {
	start, ok := b.follow(at, offsetSize)
	if !ok {
		return table{}, false
	}
	vtable := start - int(int32(binary.LittleEndian.Uint32(b[start:])))
	if !b.holds(vtable, vtableHeader) {
		return table{}, false
	}
	size := int(binary.LittleEndian.Uint16(b[vtable:]))
	if size < vtableHeader || size%2 != 0 || !b.holds(vtable, size) {
		return table{}, false
	}
	return table{start, b[vtable : vtable+size]}, true
}

// field returns the position of the field at an offset into the vtable, or 0 if the
// table lacks it. The position may lie outside the buffer.
func (t table) field(slot int) int {
	if slot+2 > len(t.vtable) {
		return 0
	}
	if offset := binary.LittleEndian.Uint16(t.vtable[slot:]); offset != 0 {
		return t.start + int(offset)
	}
	return 0
}
