package parquet

import "encoding/binary"

// The types of Thrift's compact protocol.
const (
	thriftTrue   = 1
	thriftFalse  = 2
	thriftI32    = 5
	thriftI64    = 6
	thriftBinary = 8
	thriftList   = 9
	thriftStruct = 12
)

// A record appends one Thrift struct. Its fields come in rising order of id, at most 15 apart.
type record struct {
	buf    []byte
	lastID byte
}

func (r *record) field(id, kind byte) {
	r.buf = append(r.buf, (id-r.lastID)<<4|kind)
	r.lastID = id
}

func (r *record) i32(id byte, v int) {
	r.field(id, thriftI32)
	r.intItem(int64(v))
}

func (r *record) i64(id byte, v int64) {
	r.field(id, thriftI64)
	r.intItem(v)
}

func (r *record) boolean(id byte, v bool) { r.field(id, thriftBool(v)) }

func (r *record) binary(id byte, v []byte) {
	r.field(id, thriftBinary)
	r.binaryItem(v)
}

func (r *record) nested(id byte, fields func()) {
	r.field(id, thriftStruct)
	r.structItem(fields)
}

// list starts a list, whose n items follow.
func (r *record) list(id, kind byte, n int) {
	r.field(id, thriftList)
	r.buf = append(r.buf, byte(min(n, 15))<<4|kind)
	if n >= 15 {
		r.buf = binary.AppendUvarint(r.buf, uint64(n))
	}
}

func (r *record) intItem(v int64) { r.buf = binary.AppendVarint(r.buf, v) }

func (r *record) boolItem(v bool) { r.buf = append(r.buf, thriftBool(v)) }

func thriftBool(v bool) byte {
	if v {
		return thriftTrue
	}
	return thriftFalse
}

func (r *record) binaryItem(v []byte) {
	r.buf = append(binary.AppendUvarint(r.buf, uint64(len(v))), v...)
}

func (r *record) structItem(fields func()) {
	outer := r.lastID
	r.lastID = 0
	fields()
	r.buf, r.lastID = r.end(), outer
}

func (r *record) end() []byte { return append(r.buf, 0) }
