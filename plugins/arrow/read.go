package arrow

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A reading is what the jobs of one read share.
type reading struct {
	*file
	req     *sdk.Request
	columns *arrow.Schema
}

// A batch is a record batch, with the dictionaries as they stand before it.
type batch struct {
	message
	dictionaries map[int64]arrow.ArrayData
}

func (f *file) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	r := &reading{file: f, req: req, columns: arrow.NewSchema(req.Fields.Apply(f.schema.Fields()), nil)}
	return sdk.InOrder(ctx, req, out, r.jobs)
}

// jobs gives small batches one job together. It loads the dictionaries itself, in order.
func (r *reading) jobs(yield func(sdk.Job) bool) {
	var (
		group []batch
		size  int64
		set   = dictionarySet{reading: r, wanted: r.wantedDictionaries(), current: map[int64]arrow.ArrayData{}, deltas: map[int64][]arrow.Array{}}
	)
	for _, m := range r.messages {
		var err error
		switch {
		case m.kind == ipc.MessageDictionaryBatch:
			err = set.load(m)
		case r.req.Rows.Overlaps(m.rows) && m.rows.Len() > 0:
			if err = set.applyDeltas(); err == nil {
				group, size = append(group, batch{m, set.current}), size+m.end()-m.offset
			}
		}
		if err != nil {
			yield(r.job(group, fault.From(fmt.Errorf("a dictionary cannot be read: %w", err), fault.CorruptFile).AtOffset(m.offset)))
			return
		}
		if m.rows.End >= r.req.Rows.End() {
			break
		}
		if size >= int64(r.req.BatchSize()) {
			if !yield(r.job(group, nil)) {
				return
			}
			group, size = nil, 0
		}
	}
	yield(r.job(group, nil))
}

// job returns one that writes the batches, and then ends with outcome.
func (r *reading) job(batches []batch, outcome error) sdk.Job {
	return func(ctx context.Context, out sdk.Sink) error {
		w := &writer{reading: r, out: out, values: column.NewTable(r.columns)}
		defer w.values.Root().Release()
		for _, b := range batches {
			if err := w.writeBatch(ctx, b); err != nil {
				return err
			}
		}
		return cmp.Or(w.send(), outcome)
	}
}

// A writer copies stored batches into batches of the size that the request asks for.
type writer struct {
	*reading
	out    sdk.Sink
	values *column.Table
	// nextRow is the number of the row after those in values.
	nextRow uint64
}

func (w *writer) writeBatch(ctx context.Context, b batch) error {
	l := &loader{file: w.file, message: b.message, dictionaries: b.dictionaries}
	defer l.free()
	columns, cause := w.load(l)
	if cause != nil {
		if err := w.send(); err != nil {
			return err
		} else if !isDamage(cause) {
			return fault.From(cause, fault.CorruptFile).AtOffset(b.offset)
		}
		return w.out.Warn(fault.New(fault.CorruptFile, "a batch of %d rows is left out: %v", b.rows.Len(), cause).AtOffset(b.offset).AtRow(b.rows.Start))
	}
	wanted := w.req.Rows.Intersect(scan.MaskOf(b.rows))
	first := wanted.Ranges()[0].Start
	if first != w.nextRow {
		if err := w.send(); err != nil {
			return err
		}
		w.nextRow = first
	}
	return w.copyRows(ctx, columns, int(first-b.rows.Start), int(wanted.End()-b.rows.Start))
}

func (w *writer) load(l *loader) (columns []arrow.Array, err error) {
	defer panicAsDamage(&err)
	if err := l.start(w.req.Fields.IsAll()); err != nil {
		return nil, err
	}
	for _, n := range w.stored {
		if !w.columns.HasField(n.name) {
			l.skip(n)
			continue
		}
		values, err := l.array(n)
		if err != nil {
			return nil, err
		} else if uint64(values.Len()) != l.message.rows.Len() {
			return nil, fmt.Errorf("the column %q has %d values", n.name, values.Len())
		}
		columns = append(columns, values)
	}
	// A small batch may well draw on a large dictionary, so the limit is the file's.
	if limit := w.limits.Expanded(w.src.Size()); sizeOf(columns, 0, int(l.message.rows.Len()), limit) > limit {
		return nil, w.tooExpanded()
	}
	return columns, nil
}

// sizeOf returns about the bytes that rows take in a batch, or any number above limit.
func sizeOf(columns []arrow.Array, from, to int, limit int64) int64 {
	room := limit - int64(to-from)
	for i := 0; i < len(columns) && room >= 0; i++ {
		room = spend(room, columns[i], from, to)
	}
	if room < 0 {
		return math.MaxInt64
	}
	return limit - room
}

func (w *writer) copyRows(ctx context.Context, columns []arrow.Array, from, to int) error {
	const maxBatchSize, maxRowSize = 256 << 20, 1 << 30 // Together they fit 32-bit offsets.
	batchSize, rowLimit := int64(min(w.req.BatchSize(), maxBatchSize)), min(w.limits.RecordBytes, maxRowSize)
	for step := to - from; from < to; {
		step = min(step, to-from)
		size := sizeOf(columns, from, from+step, batchSize)
		if size > batchSize && step > 1 {
			step /= 2
			continue
		}
		if size > batchSize && sizeOf(columns, from, from+1, rowLimit) > rowLimit {
			return cmp.Or[error](w.send(), fault.New(fault.LimitExceeded, "a row takes more than %d bytes; select fewer columns, or raise --max-record-size", rowLimit).AtRow(w.nextRow))
		}
		rows := w.values.Root()
		for i, c := range columns {
			rows.Child(i).AppendRange(c, from, from+step)
		}
		rows.Advance(step)
		from, w.nextRow = from+step, w.nextRow+uint64(step)
		if size < batchSize/4 {
			step *= 2
		}
		if int64(rows.Size()+rows.Len()) >= batchSize/2 {
			if err := cmp.Or(canceled(ctx), w.send()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) send() error {
	n := uint64(w.values.Root().Len())
	if n == 0 {
		return nil
	}
	return w.out.Write(scan.Batch{Values: w.values.Finish(), FirstRow: w.nextRow - n})
}
