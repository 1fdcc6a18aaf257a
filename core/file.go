package core

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/fieldindex"
	"github.com/unspool/unspool/internal/op/retype"
)

// A file is one open scan-task group. It gives its decoder hints, and applies the
// rules to whatever comes back.
type file struct {
	name     string
	supplied []SuppliedField
	decoder  FileDecoder
	stored   StoredTopic
	clock    *clock
	// fields is what the file supplies, in stored order.
	fields []arrow.Field
	// asked is what the decoder is asked for: those fields and the clock's.
	asked fieldpath.Selection
	// untimed is the first wanted row that was left out for having no time, or nil.
	untimed *uint64
	// messageTimes are the times whose columns follow the fields in its chunks.
	messageTimes []scan.ClockKind
}

// bind checks that the open file has the clock and, unless the plan has a union to
// fill them in from, the fields that it supplies.
func (f *file) bind(plan *openPartition) error {
	f.stored = f.decoder.Stored()
	var err *fault.Error
	if f.clock, err = newClock(plan.Timestamp, plan.TimeOffset, f.stored); err != nil {
		return err.InFile(f.name)
	}
	stored := fieldindex.New(f.stored.Fields)
	for _, field := range f.supplied {
		if plan.union == nil && !stored.Has(field.Path) {
			return missingField(f.stored.Fields, field.Path).InFile(f.name)
		}
	}
	f.fields = newSupply(f.supplied).narrowFields(f.stored.Fields, false)
	f.asked = fieldpath.Select(append(pathsFor(nil, f.fields, f.stored.Fields), f.clock.columns()...)...)
	return nil
}

// A pass is one reading of a partition's files.
type pass struct {
	rows   scan.Mask
	window scan.Window
	// unpruned is the rows before any split was dropped from them. The read goes on
	// to their end, so that it meets damage of which no split knows.
	unpruned scan.Mask
	// filter is a hint for the decoder; the reading applies it.
	filter string
	// leastRows is how many rows the topic must turn out to have.
	leastRows           uint64
	batchBytes, workers int
	warn                func(*fault.Error) error
	credit              func() int64
}

// errEnough ends a decoder's read once no later row is wanted.
var errEnough = errors.New("no more rows are wanted")

// chunks reads the file, and yields the rows that pass. The consumer owns them.
func (f *file) chunks(ctx context.Context, p pass) iter.Seq2[chunk, error] {
	return func(yield func(chunk, error) bool) {
		req := ReadRequest{Fields: f.asked, Rows: p.rows, Clock: f.clock.Clock, Filter: p.filter, BatchBytes: p.batchBytes, Workers: p.workers}
		req.LogTime, req.PublishTime = slices.Contains(f.messageTimes, scan.LogTime), slices.Contains(f.messageTimes, scan.PublishTime)
		t := &trimmer{file: f, pass: p, yield: yield, times: timeColumns{ctx: ctx, file: f, pass: p, cursors: map[scan.ClockKind]*cursor{}}}
		defer t.times.close()
		switch kind := f.clock.Kind; {
		case f.stored.Rows != nil && p.leastRows > *f.stored.Rows:
			yield(nil, f.rangeFault(p.leastRows))
			return
		case f.stored.Rows == nil && p.leastRows > 0:
			// Only seeing the range's last row can show that it is there.
			t.mustSee, req.Filter = p.leastRows, ""
			req.Rows = scan.MaskOf(append(slices.Clone(p.rows.Ranges()), scan.Range{Start: p.leastRows - 1, End: p.leastRows})...)
		case p.window != allTime && (kind == scan.LogTime || kind == scan.PublishTime):
			req.Window = new(f.clock.storedWindow(p.window))
		}
		if t.end = max(p.unpruned.End(), t.mustSee); t.end == 0 {
			return
		}
		err := f.decoder.Read(ctx, req, t)
		switch {
		case t.abandoned:
		case errors.Is(t.failure, fault.PluginProtocol) && errors.Is(err, fault.PluginProtocol):
			// The decoder has added what its plugin printed.
			yield(nil, fault.From(err, fault.PluginProtocol).InFile(f.name))
		case t.failure != nil:
			yield(nil, fault.From(t.failure, fault.CorruptFile).InFile(f.name))
		case err != nil && t.seen < t.end:
			yield(nil, fault.From(err, fault.CorruptFile).InFile(f.name))
		case t.seen < t.mustSee:
			yield(nil, f.rangeFault(t.mustSee))
		}
	}
}

var allTime = scan.Window{Start: math.MinInt64, End: math.MaxInt64}

func (f *file) rangeFault(end uint64) error {
	return fault.New(fault.DataRangeNotInFile,
		"data_range ends at %d, past the topic's last row; make the plan again if the file has changed", end).InFile(f.name)
}

// A trimmer is the sink of one file's read.
type trimmer struct {
	*file
	pass
	yield func(chunk, error) bool
	// seen, end and mustSee are each one past a row number: the last received, the
	// last wanted, and one that the topic has to hold.
	seen, end, mustSee uint64
	// checked is the schema of the batches, once it has been found right.
	checked   *arrow.Schema
	kept      runs
	times     timeColumns
	abandoned bool
	failure   error
	// warnedOnce has the kinds of warning so far that any batch may bring again.
	warnedOnce []fault.Kind
}

func (t *trimmer) Credit() int64 { return t.credit() }

func (t *trimmer) done() bool { return t.abandoned || t.failure != nil || t.seen >= t.end }

func (t *trimmer) Warn(warning *fault.Error) error {
	if t.done() {
		return errEnough
	}
	if warning.Kind == fault.UnreadFields || warning.Kind == fault.AssumedDefinition {
		if slices.Contains(t.warnedOnce, warning.Kind) {
			return nil
		}
		t.warnedOnce = append(t.warnedOnce, warning.Kind)
	}
	t.failure = t.warn(warning.InFile(t.name))
	return t.outcome()
}

func (t *trimmer) Write(b scan.Batch) error {
	if t.done() {
		b.Release()
		return errEnough
	}
	if b.Len() == 0 {
		b.Release()
		return nil
	}
	t.seen = b.RowNumbers.Value(b.Len()-1) + 1
	var c chunk
	c, t.failure = t.trim(b)
	b.Release()
	if c != nil {
		t.abandoned = !t.yield(c, nil)
	}
	return t.outcome()
}

// outcome lets a decoder that has sent the last wanted row end in good order, and
// report its work. Only one that sends more is cut off.
func (t *trimmer) outcome() error {
	if errors.Is(t.failure, fault.PluginProtocol) {
		return t.failure
	}
	if t.abandoned || t.failure != nil {
		return errEnough
	}
	return nil
}

// trim returns the wanted rows and columns of b. With an error, it returns the
// rows before the one at fault.
func (t *trimmer) trim(b scan.Batch) (chunk, error) {
	if schema := b.Values.Schema(); schema != t.checked {
		if err := t.checkColumns(schema); err != nil {
			return nil, err
		}
		t.checked = schema
	}
	times, err := t.selectRows(b)
	b.RowNumbers.Retain()
	c := append(make(chunk, 0, firstValueColumn+len(t.fields)), b.RowNumbers, times)
	for _, f := range t.fields {
		c = append(c, retype.As(b.Values.Column(t.checked.FieldIndices(f.Name)[0]), f.Type))
	}
	for _, kind := range t.messageTimes {
		times, err := t.times.of(b, kind, t.kept)
		if err != nil {
			c.release()
			return nil, err
		}
		c = append(c, times)
	}
	return c.keep(t.kept), err
}

// checkColumns makes sure that a decoder's batches have what it was asked for, in
// the types that it listed.
func (t *trimmer) checkColumns(sent *arrow.Schema) error {
	want := t.asked.Apply(t.stored.Fields)
	if slices.EqualFunc(want, sent.Fields(), func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }) {
		return nil
	}
	plain, err := column.Plain(arrow.StructOf(sent.Fields()...))
	if err != nil {
		return fault.New(fault.PluginProtocol, "the %s plugin sent columns that cannot be used: %w", t.stored.Format, err)
	}
	var d differences
	d.compare(nil, want, t.asked.Apply(plain.(*arrow.StructType).Fields()))
	if d.found != nil {
		return fault.New(fault.PluginProtocol,
			"the %s plugin's batches do not match the schema that it listed: %s; `unspool plugin test` checks a decoder",
			t.stored.Format, d.found[0]).AtField(d.firstPath)
	}
	return nil
}

// selectRows sets t.kept, and returns a final time for at least those rows.
func (t *trimmer) selectRows(b scan.Batch) (arrow.Array, error) {
	rows := b.RowNumbers.Uint64Values()
	everyRow := t.rows.IsAll()
	t.kept = t.kept[:0]
	if ready := t.clock.readyTimes(b); ready != nil {
		if everyRow && t.window == allTime {
			t.kept = append(t.kept, run{0, len(rows)})
		} else {
			for i, time := range ready.Int64Values() {
				if t.window.Contains(time) && (everyRow || t.rows.Contains(rows[i])) {
					t.kept = t.kept.with(i)
				}
			}
		}
		ready.Retain()
		return ready, nil
	}
	if t.clock.Kind == scan.FieldTime {
		b.Values = t.plainClockColumns(b.Values)
		defer b.Values.Release()
	}
	builder, read := column.NewBuilder(arrow.PrimitiveTypes.Int64), t.clock.reader(b)
	times := column.Extend[int64](builder, len(rows))
	for i, row := range rows {
		stored, state := read(i)
		time, fits := stored.add(t.clock.offset).int64()
		times[i] = time
		switch {
		case !everyRow && !t.rows.Contains(row):
		case state == nullTime:
			// A read that has a window has asked for rows with a time.
			if t.untimed == nil && t.window == allTime {
				t.untimed = new(row)
			}
		case state != hasTime || !fits:
			return builder.Finish(), t.clock.invalidTime(state, row)
		case t.window.Contains(time):
			t.kept = t.kept.with(i)
		}
	}
	return builder.Finish(), nil
}

// plainClockColumns returns a batch of just the clock's fields, in their plain types.
func (t *trimmer) plainClockColumns(values arrow.RecordBatch) arrow.RecordBatch {
	fields := fieldpath.Select(t.clock.columns()...).Apply(t.stored.Fields)
	plain := make(chunk, len(fields))
	for i, f := range fields {
		plain[i] = retype.As(values.Column(t.checked.FieldIndices(f.Name)[0]), f.Type)
	}
	defer plain.release()
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), plain, values.NumRows())
}
