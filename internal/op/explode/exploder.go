package explode

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
)

// maxRowBytes bounds what one row may give. That shares a batch, whose offsets have 32 bits.
const maxRowBytes = 1 << 30

// An exploder gives each batch of its input in pieces of about BatchBytes.
type exploder struct {
	env   op.Env
	in    op.Stream
	lists fieldpath.Selection
	table *column.Table

	// pending is the batch at hand, whose rows before next have been given.
	pending  op.Batch
	next     int
	earliest int64
	parts    parts
	// counts has how many rows each row of the current piece gives.
	counts []int
}

func (x *exploder) Next() (op.Batch, error) {
	for {
		if x.pending.Rows == nil {
			b, err := x.in.Next()
			if b.Rows == nil {
				return b, err
			}
			x.begin(b)
		}
		total, err := x.measure()
		if err != nil {
			return op.Batch{}, err
		}
		out := x.pending
		if out.Rows = nil; total > 0 {
			out.Rows = x.build(total)
		}
		if x.next += len(x.counts); x.next < int(x.pending.Rows.NumRows()) {
			// The input's watermarks say nothing of the rest of its own batch.
			out.Watermark, out.RecordingWatermark = min(out.Watermark, x.earliest), min(out.RecordingWatermark, x.earliest)
		} else {
			x.Close()
		}
		if out.Rows != nil {
			return out, nil
		}
	}
}

func (x *exploder) Close() {
	if x.pending.Rows != nil {
		x.pending.Rows.Release()
	}
	x.pending, x.parts = op.Batch{}, parts{}
}

func (x *exploder) begin(b op.Batch) {
	x.pending, x.next, x.earliest = b, 0, slices.Min(b.Times())
	item := itemPosition(x.env.In)
	for i, values := range b.Rows.Columns() {
		at := i
		if i >= item {
			at++
		}
		x.parts.add(x.table.Root().Child(at), values, b.Rows.ColumnName(i), x.lists, nil)
	}
}

// measure chooses the rows of the next piece, and returns how many they give.
func (x *exploder) measure() (total int, _ error) {
	x.counts = x.counts[:0]
	for row, bytes := x.next, 0; row < int(x.pending.Rows.NumRows()); row++ {
		count, size := x.parts.measure(row)
		if total > 0 && count > 0 && bytes+size > min(x.env.BatchBytes, maxRowBytes) {
			break
		}
		if size > maxRowBytes {
			return 0, fault.New(fault.LimitExceeded,
				"--%s: the %d items of row %d would take %d MiB, and the limit is %d, since each repeats the other fields; leave out the large ones with --fields or --exclude",
				name, count, x.pending.Rows.Column(0).(*array.Uint64).Value(row), size>>20, maxRowBytes>>20).InFile(x.pending.File)
		}
		x.counts, total, bytes = append(x.counts, count), total+count, bytes+size
	}
	return total, nil
}

func (x *exploder) build(total int) arrow.RecordBatch {
	x.parts.append(x.next, x.counts, total)
	numbers := column.Extend[int64](x.table.Root().Child(itemPosition(x.env.In)), total)
	for _, count := range x.counts {
		for i := range count {
			numbers[i] = int64(i)
		}
		numbers = numbers[count:]
	}
	x.table.Root().Advance(total)
	return x.table.Finish()
}
