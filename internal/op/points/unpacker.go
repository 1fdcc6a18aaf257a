package points

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/cell"
)

// maxMessageBytes bounds the rows of one message, which must share a batch.
const maxMessageBytes = 1 << 30

// A reader takes the points out of a batch of messages.
type reader interface {
	// measure checks a message, and returns how many points it really has.
	measure(row int) (int, *fault.Error)
	// appendTo adds the points of the message that was measured last, a field to each column.
	appendTo(columns []*column.Builder)
}

// An unpacker is the operator's output. One batch of messages may give several of points.
type unpacker struct {
	Points
	ctx  context.Context
	env  op.Env
	in   op.Stream
	kept []int
	// columns has a builder for each column of the output, and fields one for each of Fields.
	// They are the same but for those that the mover takes.
	columns, fields []*column.Builder
	mover           *mover
	pointBytes      int64
	// items counts from 0, since a copy is faster than counting again.
	items []int64

	messages op.Batch
	reader   reader
	next     int
	// err waits for the rows before it to leave.
	err error
}

func newUnpacker(ctx context.Context, p Points, env op.Env, in op.Stream) *unpacker {
	u := &unpacker{Points: p, ctx: ctx, env: env, in: in, kept: p.kept(env.In), pointBytes: 3 * 8}
	for _, f := range env.Schema.Fields() {
		u.columns = append(u.columns, column.NewBuilder(f.Type))
	}
	u.fields = slices.Clone(u.columns[3:][:len(p.Fields)])
	for _, f := range p.Fields {
		u.pointBytes += f.size()
	}
	if p.Frame != nil {
		u.mover = newMover(ctx, p, env, u.fields)
		u.in = u.mover.lookup.Map(in, u.mover.locate)
	}
	return u
}

func (u *unpacker) Next() (op.Batch, error) {
	for u.err == nil {
		if u.messages.Rows == nil {
			if u.messages, u.err = u.in.Next(); u.messages.Rows == nil {
				break
			}
			u.reader, u.next = shapeNamed(u.Shape).open(u.messages.Rows, u.Fields), 0
		}
		u.err = u.fill()
		if out := u.finish(); out.Rows != nil {
			return out, nil
		}
	}
	return op.Batch{}, u.err
}

// fill adds whole messages until the batch is full.
func (u *unpacker) fill() error {
	rows := u.messages.Rows
	for size := int64(0); u.next < int(rows.NumRows()) && size < int64(min(max(1, u.env.BatchBytes), maxMessageBytes/2)); u.next++ {
		n, failure := u.reader.measure(u.next)
		var perPoint int64
		if n > 0 {
			if perPoint = u.pointBytes + u.keptBytes(); int64(n) > maxMessageBytes/perPoint {
				failure = fault.New(fault.LimitExceeded, "the message's %d points would take %d bytes each as rows, and --points gives at most 1 GiB for one message; "+
					"read its data without --points", n, perPoint)
			}
		}
		if failure != nil {
			failure = failure.InFile(u.messages.File).AtRow(rowNumber(rows, u.next))
			if failure.Kind != fault.CorruptFile {
				return failure
			}
			if err := u.env.Warn(failure); err != nil {
				return err
			}
		} else if n > 0 {
			u.add(n)
			size += int64(n) * perPoint
		}
	}
	return u.ctx.Err()
}

// keptBytes is the size of the next message's kept values.
func (u *unpacker) keptBytes() (size int64) {
	for i, out := range u.columns[3+len(u.fields):] {
		before := out.Size()
		out.AppendRange(u.messages.Rows.Column(u.kept[i]), u.next, u.next+1)
		size += int64(out.Size() - before)
		out.Truncate(out.Len() - 1)
	}
	return size
}

func (u *unpacker) add(n int) {
	rows := u.messages.Rows
	repeat(u.columns[0], rows.Column(0), u.next, n)
	repeat(u.columns[1], rows.Column(1), u.next, n)
	for len(u.items) < n {
		u.items = append(u.items, int64(len(u.items)))
	}
	copy(column.Extend[int64](u.columns[2], n), u.items)
	u.reader.appendTo(u.fields)
	if u.mover != nil {
		u.mover.move(u.next)
	}
	for i, out := range u.columns[3+len(u.fields):] {
		repeat(out, rows.Column(u.kept[i]), u.next, n)
	}
}

// finish returns the points so far, if there are any, and lets go of messages that are used up.
func (u *unpacker) finish() op.Batch {
	out := u.messages
	out.Rows = nil
	if rest := u.messages.Times()[u.next:]; len(rest) > 0 {
		earliest := slices.Min(rest)
		out.Watermark, out.RecordingWatermark = min(out.Watermark, earliest), min(out.RecordingWatermark, earliest)
	} else {
		u.messages.Rows.Release()
		u.messages.Rows = nil
	}
	if n := u.columns[0].Len(); n > 0 {
		arrays := make([]arrow.Array, len(u.columns))
		for i, builder := range u.columns {
			arrays[i] = builder.Finish()
			defer arrays[i].Release()
		}
		out.Rows = array.NewRecordBatch(u.env.Schema, arrays, int64(n))
	}
	return out
}

func (u *unpacker) Close() {
	if u.messages.Rows != nil {
		u.messages.Rows.Release()
		u.messages.Rows = nil
	}
	for _, builder := range u.columns {
		builder.Release()
	}
	if u.mover != nil {
		u.in.Close() // It is the lookup, which leaves the input open.
	}
}

func rowNumber(rows arrow.RecordBatch, i int) uint64 { return rows.Column(0).(*array.Uint64).Value(i) }

// repeat adds the i-th value n times.
func repeat(out *column.Builder, values arrow.Array, i, n int) {
	if cell.IsNumber(values.DataType()) && values.IsValid(i) {
		data, width := values.Data(), values.DataType().(arrow.FixedWidthDataType).Bytes()
		copies := out.Extend(n)
		for done := copy(copies[:width], data.Buffers()[1].Bytes()[(data.Offset()+i)*width:]); done < len(copies); {
			done += copy(copies[done:], copies[:min(done, blockBytes)])
		}
		return
	}
	if fields, isStruct := values.(*array.Struct); isStruct && values.IsValid(i) {
		for field := range fields.NumField() {
			repeat(out.Child(field), fields.Field(field), i, n)
		}
		out.Advance(n)
		return
	}
	for range n {
		out.AppendRange(values, i, i+1)
	}
}
