// Package timeline puts rows in time order, and takes their value at any time,
// both in bounded memory. What does not fit goes to files that the caller provides.
//
// Rows travel as struct arrays of column.Plain types whose second field is the time.
// Nothing here is safe for concurrent use.
package timeline

import (
	"context"
	"io"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A File is scratch space. It is written from start to end, and closing it discards it.
type File interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// Config is what a [Sorter] or a [Matcher] may use.
type Config struct {
	// Type is that of the rows.
	Type *arrow.StructType
	// Memory bounds the bytes of rows that are held, and BatchBytes those of one result.
	Memory, BatchBytes int
	NewFile            func(context.Context) (File, error)
	// OnHold is told of each change in the bytes that are held.
	OnHold func(change int)
}

// A holding counts the bytes of the blocks in memory.
type holding struct {
	bytes  int
	report func(change int)
}

func (h *holding) add(change int) {
	h.bytes += change
	h.report(change)
}

// A block is one or more rows in memory.
type block struct {
	*array.Struct
	times []int64
	// bytes is the memory that it keeps alive.
	bytes int
	sizer sizer
}

// newBlock takes over the rows.
func newBlock(rows *array.Struct) *block {
	return &block{rows, rows.Field(1).(*array.Int64).Int64Values(), bytesOf(rows.Data()), sizerOf(rows)}
}

func (b *block) last() int64 { return b.times[len(b.times)-1] }

// after returns the first row past from whose time is later than t. It looks near from first.
func (b *block) after(from int, t int64) int {
	step := 1
	for from+step < len(b.times) && b.times[from+step] <= t {
		from, step = from+step, 2*step
	}
	from++
	return from + sort.Search(min(step-1, len(b.times)-from), func(i int) bool { return b.times[from+i] > t })
}

func bytesOf(data arrow.ArrayData) int {
	size := 512 // The array itself counts when batches are tiny.
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			size += buffer.Len()
		}
	}
	for _, child := range data.Children() {
		size += bytesOf(child)
	}
	return size
}

// A sizer tells the bytes of a copy of some rows. An average would not do: one large
// value among small ones may be copied many times.
type sizer struct {
	perRow  int
	varying []func(from, to int) int
}

func (s sizer) of(from, to int) int {
	size := s.perRow * (to - from)
	for _, of := range s.varying {
		size += of(from, to)
	}
	return size
}

// Sizer returns a function that tells, in constant time, the bytes of a copy of some values.
func Sizer(values arrow.Array) func(from, to int) int { return sizerOf(values).of }

func sizerOf(values arrow.Array) (s sizer) {
	switch values := values.(type) {
	case *array.Struct:
		for i := range values.NumField() {
			child := sizerOf(values.Field(i))
			s.perRow, s.varying = s.perRow+child.perRow, append(s.varying, child.varying...)
		}
	case array.ListLike:
		items := sizerOf(values.ListValues())
		if fixed, ok := values.DataType().(*arrow.FixedSizeListType); ok && items.varying == nil {
			return sizer{perRow: int(fixed.Len()) * items.perRow}
		}
		s.perRow, s.varying = 4, append(s.varying, func(from, to int) int {
			if from == to {
				return 0
			}
			start, _ := values.ValueOffsets(from)
			_, end := values.ValueOffsets(to - 1)
			return items.of(int(start), int(end))
		})
	case interface{ ValueOffsets() []int32 }:
		if s.perRow = 4; values.(arrow.Array).Len() > 0 {
			offsets := values.ValueOffsets()
			s.varying = append(s.varying, func(from, to int) int { return int(offsets[to] - offsets[from]) })
		}
	default:
		if s.perRow = 1; values.DataType().ID() != arrow.NULL {
			s.perRow = max(1, values.DataType().(arrow.FixedWidthDataType).Bytes())
		}
	}
	return s
}
