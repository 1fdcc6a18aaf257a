package core

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// Slice cuts a plan into plans that each read about size stored bytes, for workers to
// execute apart. Their results, one after another, are the plan's, and have the returned
// schema. A large file is cut between its splits, and small ones are packed together.
// There is always a slice. A plan stays in one if it has a limit, or a step that must see
// every row. If a step reorders, the plan is cut only where the times on both sides do not
// overlap, and if one reads around the window, only between recordings. Each file, those of the steps' inputs too,
// is pinned if its decoder is a [Pinner], so that no two
// slices can read different versions of it.
//
// Slice opens the plan's files and decodes no row. The slices share memory with the plan.
func Slice(ctx context.Context, plan *Plan, opener FileDecoderOpener, options Options, size int64) (*arrow.Schema, []*Plan, error) {
	if size < 1 {
		return nil, nil, fault.New(fault.InvalidRequest, "the size of a slice must be positive")
	}
	e, err := newExecution(ctx, plan, opener, options)
	if err != nil {
		return nil, nil, err
	}
	surveys := e.survey(ctx, uint64(size))
	scanned, err := commonSchema(surveys)
	if err != nil {
		return nil, nil, err
	}
	schemas, err := e.steps.schemas(scanned)
	if err != nil {
		return nil, nil, err
	}
	shared := *plan
	if plan.Projection.All && plan.Schema != nil {
		// Otherwise each slice would take the fields from its own first partition.
		shared.Schema = &SchemaRef{ID: plan.Schema.ID, Checksum: plan.Schema.Checksum, FieldPaths: append([]fieldpath.Path{}, e.projected...)}
	}
	inputs, err := e.surveyInputs(ctx)
	if err != nil {
		return nil, nil, err
	}
	var plans []*Plan
	for _, pieces := range e.pack(surveys, uint64(size)) {
		slice := shared
		slice.Partitions = []Partition{}
		for _, p := range pieces {
			slice.Partitions = append(slice.Partitions, p.Partition)
		}
		slice.SetSteps(plan.stepsFor(pieces, inputs))
		slice.Requires = slice.Requirements()
		plans = append(plans, &slice)
	}
	return schemas[len(e.steps)], plans, nil
}

// A survey is what opening one partition shows.
type survey struct {
	// schema is nil for a partition that a read passes over.
	schema *arrow.Schema
	file   string
	pieces []piece
	err    error
}

// A piece is a partition or a range of its rows, and the bytes that reading it costs.
type piece struct {
	Partition
	cost uint64
	// span bounds its times, if the plan uses bounds.
	span scan.Window
	// passedOver is set if it could not be opened, and timed if it is sure to have a row with a time.
	passedOver, timed bool
}

func (e *execution) survey(ctx context.Context, size uint64) []survey {
	surveys := make([]survey, len(e.plan.Partitions))
	var group errgroup.Group
	group.SetLimit(e.options.Partitions)
	for i := range surveys {
		group.Go(func() error {
			s, plan := &surveys[i], &e.plan.Partitions[i]
			if len(plan.ScanTasks) > 0 {
				*s = e.surveyPartition(ctx, plan, size)
			}
			// The slice that gets such a partition gives the warning.
			if s.pieces == nil && (s.err == nil || e.options.OnDamage.Excuse(s.err) != nil) {
				s.pieces, s.err = []piece{{Partition: *plan, span: noTime, passedOver: true}}, nil
			}
			return nil
		})
	}
	_ = group.Wait() // Each survey has its own error, so that they surface in plan order.
	return surveys
}

func (e *execution) surveyPartition(ctx context.Context, plan *Partition, size uint64) (s survey) {
	opened, err := e.inspect(ctx, plan, func(open *openPartition, prunings map[string]pruning) (err error) {
		pinned := *plan
		if pinned.ScanTasks, err = open.pinnedTasks(); err != nil {
			return err
		}
		open.Partition = &pinned
		if s.pieces = open.cut(prunings, size); e.steps.useBounds() {
			open.bound(s.pieces, open.splitSpans(prunings))
		}
		return nil
	})
	if s.err = err; opened != nil {
		s.schema, s.file = outputSchema(opened.output.schema), opened.files[0].name
	}
	return s
}

// bound sets the span of each of the partition's pieces.
func (o *openPartition) bound(pieces []piece, ahead splitSpans) {
	count := o.files[0].stored.Rows
	for i, p := range pieces {
		rows := scan.Range{End: rowsOrAll(nil)}
		if p.DataRange != nil {
			rows = scan.Range{Start: p.DataRange[0], End: p.DataRange[1]}
		}
		ahead = ahead.from(rows.Start)
		pieces[i].span = ahead.within(rows)
		pieces[i].timed = count != nil && *count > 0 && len(ahead) > 0 && p.DataRange == nil && p.Timestamp.Kind != scan.FieldTime
	}
}

// staysWhole reports whether any cut would change the plan's rows.
func (e *execution) staysWhole() bool {
	steps := e.steps
	if steps.ownReach() != nil {
		steps = steps[1:] // It allows a cut between recordings.
	}
	return e.plan.Limit != nil || e.plan.Skip > 0 || steps.any(func(t op.Traits) bool { return !t.Stateless && !t.Reorders })
}

// pinnedTasks returns a copy of the partition's tasks, with a pin for each file that is open.
func (o *openPartition) pinnedTasks() ([]ScanTask, error) {
	tasks := slices.Clone(o.ScanTasks)
	for _, f := range o.files {
		pinner, ok := f.decoder.(Pinner)
		if !ok {
			continue
		}
		pin, err := pinner.Pin()
		if err != nil {
			return nil, fault.From(err, fault.StorageError).InFile(f.name)
		}
		for i := range tasks {
			if tasks[i].Object.ID == f.name {
				tasks[i].Object.Pin = pin
			}
		}
	}
	return tasks, nil
}

// commonSchema makes the comparison that no slice can make on its own.
func commonSchema(surveys []survey) (*arrow.Schema, error) {
	var first survey
	for _, s := range surveys {
		if first.schema == nil {
			first = s
		} else if s.schema != nil {
			if err := CompareFields(first.file, first.schema.Fields()[firstValueColumn:], s.file, s.schema.Fields()[firstValueColumn:]); err != nil {
				return nil, err
			}
		}
		if s.err != nil {
			return nil, s.err
		}
	}
	return cmp.Or(first.schema, outputSchema(nil)), nil
}

// maxPacked is how many partitions fill a slice however small they are, since each has to be opened.
const maxPacked = 64

// cut returns the partition in pieces that end where splits of its first file do.
func (o *openPartition) cut(prunings map[string]pruning, size uint64) []piece {
	leading := prunings[o.files[0].name]
	rows := scan.Range{End: leading.splits[len(leading.splits)-1].Rows.End}
	// A data range has to end at a known row, and would hide a file that has more.
	divisible := rows.End != rowsOrAll(nil) && (o.DataRange == nil || o.DataRange[1] <= rows.End)
	var cost uint64
	for _, f := range o.files {
		p := prunings[f.name]
		divisible = divisible && p.splits[len(p.splits)-1].Rows.End == rows.End
		cost += o.costOf(f, p)
	}
	kept := leading.kept()
	if cost = max(cost, size/maxPacked, 1); !divisible || o.staysWhole() || o.steps.ownReach() != nil || cost <= size || len(kept) < 2 {
		return []piece{{Partition: *o.Partition, cost: cost}}
	}
	if o.DataRange != nil {
		rows = scan.Range{Start: o.DataRange[0], End: o.DataRange[1]}
	}
	var total, done uint64
	for _, s := range kept {
		total += weightOf(s)
	}
	count := min((cost-1)/size+1, uint64(len(kept)))
	var pieces []piece
	for i, s := range kept {
		done += weightOf(s)
		if i == len(kept)-1 {
			s.Rows.End = rows.End
		} else if float64(done)/float64(total) < float64(len(pieces)+1)/float64(count) {
			continue
		}
		next := piece{Partition: *o.Partition, cost: cost / count}
		next.DataRange, rows.Start = []uint64{rows.Start, s.Rows.End}, s.Rows.End
		pieces = append(pieces, next)
	}
	return pieces
}

// costOf returns the bytes that are left to read of a file, or else its whole size if the
// plan gives that.
func (o *openPartition) costOf(f *file, p pruning) uint64 {
	if bytesOf(p.splits) > 0 {
		return bytesOf(p.kept())
	}
	task := o.ScanTasks[slices.IndexFunc(o.ScanTasks, func(t ScanTask) bool { return t.Object.ID == f.name })]
	if task.Object.Size == nil {
		return 0
	}
	return uint64(max(*task.Object.Size, 0))
}

func weightOf(s scan.Split) uint64 { return cmp.Or(bytesOf([]scan.Split{s}), s.Rows.Len(), 1) }

// pack fills slices with pieces, in order. A partition that is passed over never has a
// slice to itself, which would lack the schema.
func (e *execution) pack(surveys []survey, size uint64) [][]piece {
	var pieces []piece
	for _, s := range surveys {
		pieces = append(pieces, s.pieces...)
	}
	watermarks := slices.Repeat([]int64{noTime.Start}, len(pieces)+1)
	for i, p := range slices.Backward(pieces) {
		watermarks[i] = min(p.span.Start, watermarks[i+1])
	}
	whole, reorders, byRecording := e.staysWhole(), e.steps.reorder(), e.steps.ownReach() != nil
	packed, filled, latest := [][]piece{nil}, uint64(0), noTime.End
	for i, p := range pieces {
		continues := byRecording && i > 0 && p.Recording == pieces[i-1].Recording
		if !whole && !continues && filled > 0 && p.cost > 0 && filled+p.cost > size && (!reorders || latest <= watermarks[i]) {
			packed, filled = append(packed, nil), 0
		}
		last := &packed[len(packed)-1]
		*last, filled, latest = append(*last, p), filled+p.cost, max(latest, p.span.End)
	}
	return packed
}
