package core

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// carry makes the file's chunks end in a message time, for the column of that name.
func (f *file) carry(kind scan.ClockKind, name string) error {
	if kind == scan.LogTime && !f.stored.HasLogTime || kind == scan.PublishTime && !f.stored.HasPublishTime {
		return fault.New(fault.UnsupportedCapability, "the format %s stores no %s; leave that column out", f.stored.Format, name).InFile(f.name)
	}
	f.messageTimes = append(f.messageTimes, kind)
	return nil
}

// timeColumns gives one read's batches their message times. What the decoder does not
// send beside the values comes from a second read, whose clock it is.
type timeColumns struct {
	ctx     context.Context
	file    *file
	pass    pass
	cursors map[scan.ClockKind]*cursor
	stops   []func()
}

// of returns a new reference to a column as long as b, right at least in the kept rows.
func (e *timeColumns) of(b scan.Batch, kind scan.ClockKind, kept runs) (arrow.Array, error) {
	sent := b.LogTime
	if kind == scan.PublishTime {
		sent = b.PublishTime
	}
	if sent != nil {
		sent.Retain()
		return sent, nil
	}
	builder, c := column.NewBuilder(arrow.PrimitiveTypes.Int64), e.cursor(kind)
	defer builder.Release()
	out, wanted := column.Extend[int64](builder, b.Len()), b.RowNumbers.Uint64Values()
	for _, r := range kept {
		for i := r.from; i < r.to; {
			rows, times, err := c.ahead()
			if err != nil {
				return nil, err
			}
			if len(rows) == 0 || rows[0] > wanted[i] {
				return nil, fault.New(fault.CorruptFile, "row %d is gone when its %s is read; the file may have changed", wanted[i], kind).AtRow(wanted[i])
			}
			n := 0
			if rows[0] < wanted[i] {
				n, _ = slices.BinarySearch(rows, wanted[i])
			}
			for ; n < len(rows) && i < r.to && rows[n] == wanted[i]; n, i = n+1, i+1 {
				out[i] = times[n]
			}
			c.at += n
		}
	}
	return builder.Finish(), nil
}

func (e *timeColumns) cursor(kind scan.ClockKind) *cursor {
	if e.cursors[kind] == nil {
		f, p := e.file, e.pass
		// The first read gives the warnings.
		p.window, p.filter, p.leastRows, p.warn = allTime, "", 0, func(*fault.Error) error { return nil }
		times := &file{name: f.name, decoder: f.decoder, stored: f.stored, clock: &clock{Clock: scan.Clock{Kind: kind}}, asked: fieldpath.Select()}
		next, stop := iter.Pull2(times.chunks(e.ctx, p))
		e.cursors[kind], e.stops = &cursor{file: f.name, next: next}, append(e.stops, stop)
	}
	return e.cursors[kind]
}

func (e *timeColumns) close() {
	for _, stop := range e.stops {
		stop()
	}
	for _, c := range e.cursors {
		c.chunk.release()
	}
}
