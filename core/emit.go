package core

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
)

// An emitter queues a partition's finished rows for the consumer.
type emitter struct {
	*partition
	schema *arrow.Schema
	// first is the file that gives the row numbers and times.
	first  *file
	warned bool
	// ahead bounds the rows to come, if the plan uses bounds.
	ahead splitSpans
}

// emit takes over c.
func (e *emitter) emit(c chunk) error {
	if err := e.ahead.check(c.rowNumbers(), c.times()); err != nil {
		c.release()
		return err.InFile(e.first.name)
	}
	batch, rows := array.NewRecordBatch(e.schema, c, int64(c.len())), c.rowNumbers()
	c.release()
	share := float64(rows[len(rows)-1]+1) / float64(rowsOrAll(e.first.stored.Rows))
	progress := (float64(e.index) + share) / float64(len(e.plan.Partitions))
	if e.warned || e.first.untimed == nil || *e.first.untimed > rows[len(rows)-1] {
		return e.push(batch, progress)
	}
	// The warning stands where the row would have, whatever the size of the batches.
	defer batch.Release()
	before, _ := slices.BinarySearch(rows, *e.first.untimed)
	if before > 0 {
		if err := e.push(batch.NewSlice(0, int64(before)), progress); err != nil {
			return err
		}
	}
	if err := e.warnUntimed(); err != nil {
		return err
	}
	return e.push(batch.NewSlice(int64(before), batch.NumRows()), progress)
}

func (e *emitter) push(batch arrow.RecordBatch, progress float64) error {
	rows := chunk(batch.Columns()).rowNumbers()
	e.ahead = e.ahead.from(rows[len(rows)-1] + 1)
	return e.queue.push(event{batch: batch, progress: progress, partition: e.index, watermark: e.ahead.watermark()})
}

// warnUntimed reports, once, that rows without a time were left out.
func (e *emitter) warnUntimed() error {
	if e.warned || e.first.untimed == nil {
		return nil
	}
	e.warned = true
	clock := e.first.clock
	path := fieldpath.Path(clock.Field)
	name := path.String()
	if clock.plus != nil {
		name += " or " + clock.plus.String()
	}
	return e.warn(fault.New(fault.UntimedRows,
		"rows whose %s is null are left out; --time row keeps them, and --time FIELD names another clock", name).AtField(path).InFile(e.first.name))
}
