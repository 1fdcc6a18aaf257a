package core

import (
	"iter"
	"math"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/annotation"
)

// A Result is a read under way.
type Result struct {
	execution *execution
	// schema is that of the partitions, whose batches pass through the pipeline.
	schema    *arrow.Schema
	firstFile string
	// relabel is set while the partition being read has other annotations than schema.
	relabel  bool
	pipeline *pipeline
}

// Stats counts the work of a read so far.
type Stats struct {
	// Rows have been yielded.
	Rows int64
	// Splits were considered for pruning, and SplitsPruned of them were not read.
	// A read of everything considers none.
	Splits, SplitsPruned int64
	// Progress estimates the share of the plan that has been yielded, from 0 to 1.
	Progress float64
}

type counters struct {
	rows, splits, splitsPruned atomic.Int64
	progressBits               atomic.Uint64
}

// Schema returns that of every batch: the row number, the timestamp, the projected
// top-level fields, sorted by name, the metadata columns and those that the steps add.
func (r *Result) Schema() *arrow.Schema { return r.pipeline.schema }

// Stats may be called at any time, from any goroutine.
func (r *Result) Stats() Stats {
	c := &r.execution.stats
	return Stats{
		Rows: c.rows.Load(), Splits: c.splits.Load(), SplitsPruned: c.splitsPruned.Load(),
		Progress: math.Float64frombits(c.progressBits.Load()),
	}
}

// Batches yields the rows, in the plan's order, and then at most one error. It
// can be used once, and closes the result when the loop ends in any way.
//
// The caller owns each batch. Releasing it lets its memory be reused, after which
// no value or string taken from it may be used.
func (r *Result) Batches() iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		defer r.Close()
		unwanted := r.execution.plan.Skip
		for wanted := rowsOrAll(r.execution.plan.Limit); wanted > 0; {
			next, err := r.pipeline.next()
			batch := next.Rows
			if err != nil {
				yield(nil, err)
			}
			if batch == nil {
				return
			}
			skipped := min(unwanted, uint64(batch.NumRows()))
			kept := min(wanted, uint64(batch.NumRows())-skipped)
			if unwanted, wanted = unwanted-skipped, wanted-kept; kept == 0 {
				batch.Release()
				continue
			}
			if kept < uint64(batch.NumRows()) {
				whole := batch
				batch = whole.NewSlice(int64(skipped), int64(skipped+kept))
				whole.Release()
			}
			r.execution.stats.rows.Add(batch.NumRows())
			if !yield(batch, nil) {
				return
			}
		}
	}
}

// Close ends the read, and returns when its files are closed, its goroutines have
// ended and its queued batches are released. It may be called more than once.
func (r *Result) Close() {
	e := r.execution
	e.cancel(fault.New(fault.Canceled, "the read has been closed"))
	e.goroutines.Wait()
	e.queues.discard()
	if r.pipeline != nil {
		r.pipeline.close()
	}
}

func (r *Result) awaitSchema() error {
	for r.schema == nil {
		e, ok, err := r.nextEvent()
		if err != nil {
			return err
		}
		r.schema, r.firstFile = e.schema, e.file
		if !ok {
			r.schema = outputSchema(nil)
		}
	}
	if planned := r.execution.annotations; planned != nil {
		bare := annotation.Map(r.schema.Fields()[firstValueColumn:], func(arrow.Metadata) arrow.Metadata { return arrow.Metadata{} })
		r.relabel, r.schema = true, outputSchema(annotation.Fill(bare, planned))
	}
	return nil
}

// nextBatch is the source of the partitions' rows.
func (r *Result) nextBatch() (event, error) {
	for {
		e, ok, err := r.nextEvent()
		if e.batch != nil && r.relabel {
			e.batch = annotation.Relabel(e.batch, r.schema)
		}
		if !ok || e.batch != nil {
			return e, err
		}
		if e.schema != nil {
			first, later := r.schema.Fields()[firstValueColumn:], e.schema.Fields()[firstValueColumn:]
			if err := CompareFields(r.firstFile, first, e.file, later); err != nil {
				return event{}, err
			}
			r.relabel = !annotation.Equal(first, later)
		}
	}
}

func (r *Result) nextEvent() (event, bool, error) {
	e, ok, err := r.execution.queues.next()
	if err != nil {
		return e, false, fault.From(err, fault.Canceled)
	}
	if e.batch != nil {
		r.execution.stats.progressBits.Store(math.Float64bits(e.progress))
	}
	if e.warning != nil {
		r.execution.options.OnWarning(e.warning)
	}
	return e, ok, nil
}
