package core

import (
	"cmp"
	"context"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A partition decodes one [Partition] on its own goroutine, into its queue.
type partition struct {
	*execution
	index int
	queue *queue
}

func (p *partition) run(ctx context.Context) {
	plan := &p.plan.Partitions[p.index]
	err := p.decode(ctx, plan)
	if warning := p.options.OnDamage.Excuse(err); warning != nil {
		if slices.ContainsFunc(plan.ScanTasks, func(t ScanTask) bool { return t.Object.ID != plan.ScanTasks[0].Object.ID }) {
			warning.Message += ", and with them those of the partition's other files"
		}
		err = p.queue.push(event{warning: warning})
	}
	p.queue.finish(err)
}

func (p *partition) decode(ctx context.Context, plan *Partition) error {
	if len(plan.ScanTasks) == 0 {
		return p.warn(fault.New(fault.EmptyPartition, "partition %q has no scan tasks and is skipped", plan.ID))
	}
	open, err := p.openPartition(ctx, plan)
	if err != nil {
		return err
	}
	defer open.close()
	first, schema := open.files[0], outputSchema(open.output.schema)
	if err := p.queue.push(event{schema: schema, file: first.name}); err != nil {
		return err
	}
	for _, f := range open.files {
		for _, warning := range f.stored.Warnings {
			if err := p.warn(warning.InFile(f.name)); err != nil {
				return err
			}
		}
	}

	r := &reading{openPartition: open, whole: open.wholePass()}
	r.whole.warn, r.whole.credit = p.warn, func() int64 { return p.queue.credit() / int64(len(open.files)) }
	if r.prunings, err = open.prune(ctx, r.whole, p.steps.useBounds()); err != nil {
		return err
	}
	for _, pruned := range r.prunings {
		p.stats.splits.Add(int64(len(pruned.splits)))
		p.stats.splitsPruned.Add(int64(len(pruned.splits) - len(pruned.kept())))
	}
	out := &emitter{partition: p, schema: schema, first: first}
	if p.steps.useBounds() {
		out.ahead = open.splitSpans(r.prunings)
	}
	r.emit = out.emit
	if err := p.queue.awaitDecoding(); err != nil {
		return err
	}
	if err := r.run(ctx); err != nil {
		return err
	}
	return out.warnUntimed()
}

func (p *partition) warn(warning *fault.Error) error {
	if err := p.options.OnDamage.Escalate(warning); err != nil {
		return err
	}
	return p.queue.push(event{warning: warning})
}

// wholePass returns the rows and times that the plan wants of the partition.
func (o *openPartition) wholePass() pass {
	p := pass{rows: o.mask, window: *cmp.Or(o.Window, o.plan.Window), batchBytes: o.options.BatchBytes, workers: o.options.Workers}
	if window, ok := o.widened[o.Recording]; ok {
		p.window = window
	}
	if r := o.DataRange; r != nil {
		p.rows, p.leastRows = p.rows.Intersect(scan.MaskOf(scan.Range{Start: r[0], End: r[1]})), r[1]
	}
	p.unpruned = p.rows
	return p
}

func (e *execution) open(ctx context.Context, task ScanTask) (FileDecoder, error) {
	uri, err := e.options.URI(ctx, task.Object)
	if err != nil {
		return nil, fault.From(err, fault.SourceNotFound).InFile(task.Object.ID)
	}
	decoder, err := e.opener.Open(ctx, OpenRequest{URI: uri, Format: task.Format, Topic: task.TopicName, Options: lowerKeys(task.Options), Pin: task.Object.Pin})
	if err != nil {
		return nil, fault.From(err, fault.CorruptFile).InFile(task.Object.ID)
	}
	return decoder, nil
}
