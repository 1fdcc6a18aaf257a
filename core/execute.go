package core

import (
	"context"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/filter"
	"github.com/unspool/unspool/internal/util/each"
)

// Execute starts a read, and returns once the first partition's files are open
// and the schema is known. The context covers the whole read. The caller must
// iterate over the result or close it, and must not change the plan meanwhile.
//
// Every error, here and from the iterator, is a [*fault.Error].
func Execute(ctx context.Context, plan *Plan, opener FileDecoderOpener, options Options) (*Result, error) {
	e, err := newExecution(ctx, plan, opener, options)
	if err != nil {
		return nil, err
	}
	ctx, e.cancel = context.WithCancelCause(ctx)
	e.narrowWindows(ctx)
	e.start(ctx)
	result := &Result{execution: e}
	if err = result.awaitSchema(); err == nil {
		result.pipeline, err = e.newPipeline(ctx, result.nextBatch, result.schema)
	}
	if err != nil {
		result.Close()
		return nil, err
	}
	return result, nil
}

// An execution is what the partitions of one read share.
type execution struct {
	plan    *Plan
	opener  FileDecoderOpener
	options Options
	steps   loadedSteps
	// paths are decoded: those that are projected, and those that a step needs.
	paths, projected []fieldpath.Path
	mask             scan.Mask
	filter           *filter.Filter // nil if the plan has none
	stats            counters
	declared
	// If the first step reads around the window, these have what is asked for and what is
	// scanned, by recording.
	asked, widened map[string]scan.Window

	queues     *queues
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup
}

func newExecution(ctx context.Context, plan *Plan, opener FileDecoderOpener, options Options) (*execution, error) {
	choosesBatches := options.BatchBytes == 0
	options, err := options.withDefaults(plan)
	if err != nil {
		return nil, err
	}
	if err := plan.validate(); err != nil {
		return nil, err
	}
	e := &execution{plan: plan, opener: opener, options: options, mask: plan.mask()}
	if e.filter, err = plan.filter(); err != nil {
		return nil, err
	}
	paths, err := ProjectedPaths(ctx, plan, e.lookUpSchema)
	if err != nil {
		return nil, fault.From(err, fault.InvalidPlan)
	}
	// The plan has been validated.
	e.declared, _ = plan.declared()
	e.steps, _ = plan.loadSteps()
	if choosesBatches && e.steps.readOnDemand() {
		e.options.BatchBytes = min(e.options.BatchBytes, onDemandBatchBytes)
	}
	e.projected = LeafMostPaths(paths)
	e.hideMeta(e.projected)
	e.addNeededFields()
	return e, e.widenWindows()
}

// batchesInFlight is about how many batches of a file exist outside its queue.
const batchesInFlight = 2

func (e *execution) start(ctx context.Context) {
	e.queues = newQueues(ctx, e.options)
	e.goroutines.Go(func() {
		crew := each.NewCrew(e.options.Partitions)
		defer crew.Wait()
		defer e.queues.close()
		for i := range e.plan.Partitions {
			queue, err := e.queues.admit(int64(len(e.plan.Partitions[i].ScanTasks)) * batchesInFlight * int64(e.options.BatchBytes))
			if err != nil {
				return
			}
			p := &partition{e, i, queue}
			crew.Go(func() { p.run(ctx) })
		}
	})
}

// lookUpSchema asks the caller, and then the union or the first partition's files.
func (e *execution) lookUpSchema(ctx context.Context, schema SchemaRef) ([]fieldpath.Path, error) {
	if e.options.Schemas != nil {
		if paths, err := e.options.Schemas(ctx, schema); err != nil || paths != nil {
			return paths, err
		}
	}
	if e.plan.Union != nil {
		paths := []fieldpath.Path{}
		for _, f := range e.plan.Union {
			paths = append(paths, fieldpath.Path{f.Name})
		}
		return paths, nil
	}
	for _, p := range e.plan.Partitions {
		if len(p.ScanTasks) == 0 {
			continue
		}
		// A file that is going to be skipped gives its warning when its turn comes.
		if paths, err := e.storedPaths(ctx, p.ScanTasks); e.options.OnDamage.Excuse(err) == nil {
			return paths, err
		}
	}
	return []fieldpath.Path{}, nil
}

// storedPaths returns all that a partition's tasks have to offer.
func (e *execution) storedPaths(ctx context.Context, tasks []ScanTask) ([]fieldpath.Path, error) {
	if _, err := groupByFile(tasks); err != nil {
		return nil, err
	}
	var paths []fieldpath.Path
	for i, task := range tasks {
		if winner(tasks, task.subtree()) != &tasks[i] {
			continue
		}
		if len(task.subtree()) > 0 {
			paths = append(paths, task.subtree())
			continue
		}
		decoder, err := e.open(ctx, task)
		if err != nil {
			return nil, err
		}
		for _, f := range ValueFields(decoder.Stored().Fields) {
			paths = append(paths, fieldpath.Path{f.Name})
		}
		_ = decoder.Close() // Nothing was written, so nothing can be lost.
	}
	// Not nil, even for a topic with no fields: nil would mean unknown.
	return append([]fieldpath.Path{}, outermost(paths)...), nil
}
