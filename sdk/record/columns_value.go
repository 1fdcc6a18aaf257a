package record

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A Value is a place in the row that is being added: the row itself, a field or an item.
// It is valid until the function given to [ColumnTopic.Add] returns. Values may be set
// in any order, and the last setting counts. Setters copy what they are given.
type Value struct {
	row  *rowBuffer
	slot *slot
	// at is the slot's offset in the row, or unwanted.
	at int
}

const unwanted = -1

// nowhere takes what is set below a mistake.
var nowhere = &slot{}

// Wanted reports whether the read has selected any of v. Setting one that it has not is
// harmless, so ask only to skip costly work.
func (v Value) Wanted() bool { return v.at != unwanted }

// Field returns the i-th field of a struct, or column of the row, and makes the struct non-null.
func (v Value) Field(i int) Value {
	if v.slot.class != structClass || uint(i) >= uint(len(v.slot.children)) {
		return v.misuse("Field(%d)", i)
	}
	field := &v.slot.children[i]
	if v.at == unwanted {
		return Value{v.row, field, unwanted}
	}
	if v.row.bytes[v.at] = isSet; !field.selected {
		return Value{v.row, field, unwanted}
	}
	return Value{v.row, field, v.at + field.offset}
}

// SetLen makes a list one of n items, which are not yet set.
func (v Value) SetLen(n int) {
	switch {
	case v.slot.class != listClass || n < 0:
		v.misuse("SetLen(%d)", n)
	case v.at != unwanted:
		clear(v.reserve(n, v.slot.children[0].size))
	}
}

// Item returns the i-th item of a list whose length is set, or of an array, which it makes non-null.
func (v Value) Item(i int) Value {
	switch s := v.slot; {
	case s.class == arrayClass && uint(i) < uint(s.length):
		if v.at != unwanted {
			v.row.bytes[v.at] = isSet
			v.at += 1 + i*s.children[0].size
		}
	case s.class == listClass && v.at != unwanted:
		start, n := extentAt(v.row.bytes, v.at)
		if uint(i) >= uint(n) {
			return v.misuse("Item(%d) after a length of %d", i, n)
		}
		v.at = start + i*s.children[0].size
	case s.class != listClass:
		return v.misuse("Item(%d)", i)
	}
	return Value{v.row, &v.slot.children[0], v.at}
}

// SetBool sets a [Bool].
func (v Value) SetBool(b bool) {
	switch {
	case v.slot.class != boolClass:
		v.misuse("SetBool(%t)", b)
	case b:
		v.setBits(1)
	default:
		v.setBits(0)
	}
}

// SetInt sets an integer of any type that can hold n.
func (v Value) SetInt(n int64) {
	if s := v.slot; !s.isInteger() || n < s.min || n > 0 && uint64(n) > s.max {
		v.misuse("SetInt(%d)", n)
		return
	}
	v.setBits(uint64(n))
}

// SetUint sets an integer of any type that can hold n.
func (v Value) SetUint(n uint64) {
	if s := v.slot; !s.isInteger() || n > s.max {
		v.misuse("SetUint(%d)", n)
		return
	}
	v.setBits(n)
}

// SetFloat sets a [Float64], or a [Float32] to the nearest value within its range.
func (v Value) SetFloat(x float64) {
	switch s := v.slot; {
	case s.class == floatClass && s.width == 8:
		v.setBits(math.Float64bits(x))
	case s.class == floatClass && math.IsInf(float64(float32(x)), 0) == math.IsInf(x, 0):
		v.setBits(uint64(math.Float32bits(float32(x))))
	default:
		v.misuse("SetFloat(%g)", x)
	}
}

// SetText sets a [Text]. Bytes that are not UTF-8 become U+FFFD, with a warning.
func (v Value) SetText(text string) {
	if v.slot.class != textClass {
		v.misuse("SetText")
	} else if v.at != unwanted {
		copy(v.reserve(len(text), 1), text)
	}
}

// SetBytes sets a [Bytes], or a [Text] as SetText does.
func (v Value) SetBytes(data []byte) {
	if v.slot.class != bytesClass && v.slot.class != textClass {
		v.misuse("SetBytes")
	} else if v.at != unwanted {
		copy(v.reserve(len(data), 1), data)
	}
}

func (v Value) setBits(bits uint64) {
	if v.at == unwanted {
		return
	}
	b := v.row.bytes[v.at:]
	switch b[0] = isSet; v.slot.width {
	case 8:
		binary.LittleEndian.PutUint64(b[1:], bits)
	case 4:
		binary.LittleEndian.PutUint32(b[1:], uint32(bits))
	case 2:
		binary.LittleEndian.PutUint16(b[1:], uint16(bits))
	default:
		b[1] = byte(bits)
	}
}

// reserve sets v to n items of that size at the end of the row, and returns them.
func (v Value) reserve(n, size int) []byte {
	r, start := v.row, len(v.row.bytes)
	if n > (r.limit-start)/size {
		r.fail(fault.LimitExceeded, fmt.Sprintf("with %s, of length %d, the row is too large; raise --max-record-size, or leave the field out with --exclude", v.slot.name(), n))
		return nil
	}
	r.bytes = slices.Grow(r.bytes, n*size)[:start+n*size]
	v.setBits(uint64(start) | uint64(n)<<32)
	return r.bytes[start:]
}

// extentAt undoes reserve.
func extentAt(row []byte, at int) (start, n int) {
	bits := binary.LittleEndian.Uint64(row[at+1:])
	return int(uint32(bits)), int(bits >> 32)
}

func (v Value) misuse(call string, args ...any) Value {
	if v.row.failure == nil {
		v.row.fail(fault.PluginProtocol, fmt.Sprintf("%s is %s, and the decoder calls %s on it", v.slot.name(), v.slot.typeName(), fmt.Sprintf(call, args...)))
	}
	return Value{v.row, nowhere, unwanted}
}

// A rowBuffer holds a row as the payload that a columnsProgram decodes: a header, the
// root's slot, and then the contents of lists, text and bytes.
type rowBuffer struct {
	bytes []byte
	limit int
	// failure takes the row's place as its payload, so that it comes after the rows before it.
	failure []byte
}

// A payload begins with one of these. The hash of its columns follows, or the failure's
// kind, a space and its message.
const (
	goodRow byte = iota
	failedRow

	rowHeaderSize = 1 + 8
)

// rowLimit leaves room for a record's values to grow as they are decoded.
func rowLimit(limits scan.Limits) int {
	return int(min(4*min(limits.RecordBytes, math.MaxInt32)+maxSlotBytes, math.MaxInt32))
}

func (r *rowBuffer) begin(hash uint64, size int) {
	r.bytes, r.failure = slices.Grow(r.bytes[:0], rowHeaderSize+size)[:rowHeaderSize+size], nil
	clear(r.bytes)
	binary.LittleEndian.PutUint64(r.bytes[1:], hash)
}

func (r *rowBuffer) fail(kind fault.Kind, message string) {
	if r.failure == nil {
		r.failure = fmt.Appendf([]byte{failedRow}, "%s %s", string(kind), message)
	}
}

func (r *rowBuffer) payload() []byte {
	if r.failure != nil {
		return r.failure
	}
	return r.bytes
}
