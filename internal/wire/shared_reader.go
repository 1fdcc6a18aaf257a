package wire

import (
	"io"
	"runtime/debug"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/arena"
)

// ReadLent is [BatchReader.Read] for a frame with a ticket. The plugin can still write to the
// arena, so only numbers and blobs stay there. Whatever the host validates and then trusts is
// copied: validity, offsets, text, dictionary indexes, row numbers, times and the clock's column.
func (r *BatchReader) ReadLent(conn io.Reader, size uint64, from *arena.Arena, ticket uint64, clock scan.Clock) (scan.Batch, error) {
	if from == nil {
		return scan.Batch{}, Malformed("a frame has a ticket, and no memory is shared")
	}
	whole, ok := from.Take(ticket)
	if !ok {
		return scan.Batch{}, Malformed("a frame has a ticket that is not on offer")
	}
	body := memory.NewBufferWithAllocator(whole, loan{from: from, ticket: ticket})
	defer body.Release()
	// Arrow swaps the bytes of a stream of the other byte order in place, and the arena is read-only.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	return r.read(conn, size, body, clock.Field)
}

// A loan is returned when Arrow frees the body. Nothing allocates from it.
type loan struct {
	memory.Allocator
	from   *arena.Arena
	ticket uint64
}

func (l loan) Free([]byte) { l.from.Return(l.ticket) }

// secure returns the batch with all but its plain values copied out of the arena.
func (r *BatchReader) secure(whole arrow.RecordBatch, clock []string) arrow.RecordBatch {
	c := copier{room: arena.Size}
	columns := make([]arrow.Array, whole.NumCols())
	for i, lent := range whole.Columns() {
		data := c.secure(lent.Data(), r.roles[i] != "" || len(clock) > 0 && whole.ColumnName(i) == clock[0])
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	return array.NewRecordBatch(whole.Schema(), columns, whole.NumRows())
}

// A copier panics when it is out of room, which only buffers that overlap can cause.
type copier struct{ room int }

func (c *copier) secure(data arrow.ArrayData, all bool) arrow.ArrayData {
	id := data.DataType().ID()
	all = all || id == arrow.RUN_END_ENCODED || id == arrow.EXTENSION
	buffers := slices.Clone(data.Buffers())
	for i, lent := range buffers {
		if lent == nil || lent.Len() == 0 || !all && isPlainValues(id, i) {
			continue
		}
		if c.room -= lent.Len(); c.room < 0 {
			panic("its buffers are larger than the arena")
		}
		buffers[i] = column.Buffer(append(column.Alloc(lent.Len())[:0], lent.Bytes()...))
		defer buffers[i].Release()
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = c.secure(child, all)
		defer children[i].Release()
	}
	secured := array.NewData(data.DataType(), data.Len(), buffers, children, data.NullN(), data.Offset())
	// Dictionaries come through the socket.
	if dictionary, _ := data.Dictionary().(*array.Data); dictionary != nil {
		secured.SetDictionary(dictionary)
	}
	return secured
}

// isPlainValues reports whether any bytes are valid in that buffer of an array of the type.
func isPlainValues(id arrow.Type, buffer int) bool {
	if id == arrow.BINARY || id == arrow.LARGE_BINARY {
		return buffer == 2
	}
	return buffer == 1 && (arrow.IsInteger(id) || arrow.IsFloating(id) || id == arrow.FIXED_SIZE_BINARY || id == arrow.TIMESTAMP || id == arrow.DURATION)
}
