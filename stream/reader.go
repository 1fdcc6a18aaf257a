package stream

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/annotation"
	"github.com/unspool/unspool/internal/sidefile"
	"github.com/unspool/unspool/registry"
)

// ErrMoved ends a reader whose file was renamed or changed under it. The reader's offset
// stays right, and the next plan finds out what has happened.
var ErrMoved error = fault.New(fault.SourceChanged, "the file was renamed or changed while it was read; plan again")

// A Partition is the new rows of one file.
type Partition struct {
	// Name is the file's, as it was when the partition was planned.
	Name string

	stream *Stream
	view   *registry.Registry
	polled *candidate
	plan   *core.Plan
	schema *arrow.Schema
}

func newPartition(e *Epoch, view *registry.Registry, c *candidate) *Partition {
	plan, partition := e.from.shape.Plan, *c.end.Partition
	partition.ID, partition.ScanTasks = c.name, slices.Clone(partition.ScanTasks)
	partition.ScanTasks[0].Object = core.Object{ID: c.name, URI: c.uri}
	if since := e.from.since; since != nil {
		plan.Window = &scan.Window{Start: max(plan.Window.Start, *since), End: plan.Window.End}
	}
	rows := scan.Range{Start: c.before.Row, End: c.end.Row}
	if c.end.Finished {
		rows.End = math.MaxInt64
	}
	if plan.Window.Start > plan.Window.End {
		plan.Window, rows = e.from.shape.Plan.Window, scan.Range{}
	}
	// A mask of everything would only slow a read down.
	if rows.Start > 0 || !c.end.Finished || rows.End == 0 {
		plan.Rows = [][]uint64{}
		for _, r := range e.stream.config.Query.Rows.Intersect(scan.MaskOf(rows)).Ranges() {
			plan.Rows = append(plan.Rows, []uint64{r.Start, r.End})
		}
	}
	plan.Partitions = []core.Partition{partition}
	return &Partition{Name: c.name, stream: e.stream, view: view, polled: c, plan: &plan, schema: e.from.shape.schema}
}

// Open starts reading the partition. The caller must iterate over the reader or close it.
func (p *Partition) Open(ctx context.Context) *Reader { return p.open(ctx, p.stream.config.Options) }

func (p *Partition) open(ctx context.Context, options core.Options) *Reader {
	r := &Reader{partition: p, opened: make(chan struct{}), next: p.polled.before.Row}
	r.decoding = func() *decoding {
		return p.stream.withSiblings(context.WithoutCancel(ctx), p.polled.end.Decoding, p.polled.uri, p.polled.siblings)
	}
	// Warnings belong to the goroutine that iterates.
	options.OnWarning = func(warning *fault.Error) { r.warnings = append(r.warnings, warning) }
	go func() {
		defer close(r.opened)
		r.result, r.err = core.Execute(sidefile.Trace(ctx, p.polled.siblings), p.plan, p.view, options)
	}()
	return r
}

// A Reader reads one partition. It is not safe for concurrent use.
type Reader struct {
	partition *Partition
	// decoding returns the file's, with the siblings that the read has asked for.
	decoding func() *decoding

	// opened is closed once result or err is set.
	opened   chan struct{}
	result   *core.Result
	err      error
	warnings []*fault.Error

	next  uint64
	ended bool
}

// Offset returns the partition's offset after the last batch that was yielded.
func (r *Reader) Offset() PartitionOffset {
	c := r.partition.polled
	f := *c.end
	f.Decoding = r.decoding()
	switch {
	case !r.ended:
		// Reading on starts at the old position, and passes over the rows up to here.
		f.State, f.Row, f.Finished, f.Behind = c.before.State, r.next, false, true
	case f.Finished:
		f.Partition, f.Row = nil, max(f.Row, r.next)
	}
	return PartitionOffset{c.id, &f}
}

// Batches yields the rows, and then at most one error. It can be used once, and closes the
// reader when the loop ends in any way. The caller owns each batch.
func (r *Reader) Batches() iter.Seq2[arrow.RecordBatch, error] { return r.batches(nil) }

// batches counts down left, unless it is nil, and cuts a batch that exceeds it.
func (r *Reader) batches(left *uint64) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		defer r.Close()
		p := r.partition
		if err := r.check(r.awaitSchema()); err != nil {
			yield(nil, err)
			return
		}
		for batch, err := range r.result.Batches() {
			if err = r.check(err); err != nil {
				if batch != nil {
					batch.Release()
				}
				yield(nil, err)
				return
			}
			// A stream keeps the annotations that it began with.
			if batch = take(batch, left); !batch.Schema().Equal(p.schema) {
				batch = annotation.Relabel(batch, p.schema)
			}
			r.next = batch.Column(0).(*array.Uint64).Value(int(batch.NumRows())-1) + 1
			if !yield(batch, nil) {
				return
			}
		}
		// What is wrong with the file comes after the rows before it.
		if err := r.check(p.stream.report(p.Name, p.polled.warnings)); err != nil {
			yield(nil, err)
			return
		}
		r.ended = true
	}
}

// take never parts the rows that a step has made of one, since the offset counts stored rows.
func take(batch arrow.RecordBatch, left *uint64) arrow.RecordBatch {
	if left == nil {
		return batch
	}
	defer batch.Release()
	n := min(*left, uint64(batch.NumRows()))
	*left -= n
	for rows := batch.Column(0).(*array.Uint64).Uint64Values(); n > 0 && n < uint64(len(rows)) && rows[n] == rows[n-1]; {
		n++
	}
	return batch.NewSlice(0, int64(n))
}

func (r *Reader) awaitSchema() error {
	// A file that was skipped as damaged has no columns, and a warning.
	if <-r.opened; r.err != nil || len(r.warnings) > 0 && r.result.Schema().NumFields() == 2 {
		return r.err
	}
	p := r.partition
	return explainMismatch(core.CompareFields("the files before it", p.schema.Fields(), p.Name, r.result.Schema().Fields()))
}

// check verifies that the name still refers to the planned file. The decoder opened it by
// name, so its rows and errors could otherwise be another file's.
func (r *Reader) check(err error) error {
	c := r.partition.polled
	if !c.end.isAt(c.uri) {
		return ErrMoved
	}
	for _, warning := range r.warnings {
		r.partition.stream.warn(warning)
	}
	r.warnings = nil
	return err
}

// Close ends the read. It may be called more than once.
func (r *Reader) Close() {
	if <-r.opened; r.result != nil {
		r.result.Close()
	}
}
