package timeline

import (
	"context"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
)

// A spill keeps blocks in a file, as the buffers that they have in memory. No other
// process ever reads it, so it is no stored format.
type spill struct {
	file File
	size int64
}

// A place is where a block lies in a spill.
type place struct {
	offset int64
	size   int
	// first is the time of its first row.
	first int64
}

// write consumes rows that come from a gatherer, and so have no offsets.
func (s *spill) write(ctx context.Context, rows *array.Struct) (place, error) {
	defer rows.Release()
	if err := context.Cause(ctx); err != nil {
		return place{}, err
	}
	encoded := encode(column.Alloc(bytesOf(rows.Data()))[:0], rows.Data())
	defer column.Free(encoded)
	p := place{s.size, len(encoded), rows.Field(1).(*array.Int64).Value(0)}
	s.size += int64(p.size)
	_, err := s.file.Write(encoded)
	return p, err
}

func (s *spill) read(ctx context.Context, p place, t *arrow.StructType) (*block, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	d := decoder{column.Alloc(p.size)}
	defer column.Free(d.rest)
	if n, err := s.file.ReadAt(d.rest, p.offset); n < p.size {
		return nil, err
	}
	data := d.array(t)
	defer data.Release()
	return newBlock(array.NewStructData(data)), nil
}

func (s *spill) close() {
	if s != nil {
		_ = s.file.Close() // What it holds is no longer wanted.
	}
}

func encode(out []byte, data arrow.ArrayData) []byte {
	for _, n := range []int{data.Len(), data.NullN(), len(data.Buffers())} {
		out = binary.AppendVarint(out, int64(n))
	}
	for _, buffer := range data.Buffers() {
		if buffer == nil {
			out = binary.AppendVarint(out, -1)
		} else {
			out = append(binary.AppendVarint(out, int64(buffer.Len())), buffer.Bytes()...)
		}
	}
	for _, child := range data.Children() {
		out = encode(out, child)
	}
	return out
}

type decoder struct{ rest []byte }

func (d *decoder) number() int {
	n, size := binary.Varint(d.rest)
	d.rest = d.rest[size:]
	return int(n)
}

func (d *decoder) array(t arrow.DataType) arrow.ArrayData {
	length, nulls, buffers := d.number(), d.number(), make([]*memory.Buffer, d.number())
	defer memory.ReleaseBuffers(buffers)
	for i := range buffers {
		if size := d.number(); size >= 0 {
			bytes := column.Alloc(size)
			buffers[i], d.rest = column.Buffer(bytes), d.rest[copy(bytes, d.rest):]
		}
	}
	var children []arrow.ArrayData
	if nested, ok := t.(arrow.NestedType); ok {
		for _, f := range nested.Fields() {
			child := d.array(f.Type)
			defer child.Release()
			children = append(children, child)
		}
	}
	return array.NewData(t, length, buffers, children, nulls, 0)
}
