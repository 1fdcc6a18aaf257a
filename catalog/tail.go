package catalog

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// tailOf narrows a plan to its last rows. It counts rows and keeps none, so memory does not grow
// with the tail. The plan then skips those that are too many.
func (c *Catalog) tailOf(ctx context.Context, plan *core.Plan, q boundQuery) (_ *core.Plan, err error) {
	wanted := *q.Tail
	var found uint64
	switch {
	case wanted == 0 || len(plan.Partitions) == 0:
	case slices.ContainsFunc(q.operators, func(o op.Operator) bool { return !o.Traits().Stateless }):
		// A row depends on those before it, so the read cannot begin near its end.
		found, _, err = c.countRows(ctx, *plan)
	default:
		found, err = c.dropHead(ctx, plan, wanted)
	}
	if err != nil {
		return nil, err
	}
	if plan.Skip = found - min(found, wanted); plan.Limit == nil || *plan.Limit > wanted {
		plan.Limit = &wanted
	}
	plan.Requires = plan.Requirements()
	return plan, nil
}

// dropHead leaves out the first partitions and rows, as long as the wanted number remain.
// It returns how many do.
func (c *Catalog) dropHead(ctx context.Context, plan *core.Plan, wanted uint64) (found uint64, _ error) {
	files := map[string]*file{}
	for _, f := range c.files {
		files[f.URI] = f
	}
	for i, partition := range slices.Backward(plan.Partitions) {
		task, probe := partition.ScanTasks[0], *plan
		probe.Partitions = plan.Partitions[i : i+1]
		var stored uint64 // If that is unknown, one count takes the whole file.
		if topic, err := files[task.Object.URI].Topic(task.TopicName); err == nil && topic.Rows != nil {
			stored = *topic.Rows
		}
		rows, count, err := c.lastRows(ctx, probe, stored, wanted-found)
		if err != nil {
			return 0, err
		}
		if found += count; found >= wanted {
			plan.Partitions = plan.Partitions[i:]
			plan.Partitions[0].DataRange = []uint64{rows.Start, rows.End}
			break
		}
	}
	return found, nil
}

// lastRows returns a range at the end of a plan's one partition that gives the wanted number of
// rows, if any does, and how many it gives. It looks back in steps that grow.
func (c *Catalog) lastRows(ctx context.Context, probe core.Plan, stored, wanted uint64) (rows scan.Range, found uint64, _ error) {
	selected := scan.Mask{}
	if probe.Rows != nil {
		ranges := make([]scan.Range, len(probe.Rows))
		for i, r := range probe.Rows {
			ranges[i] = scan.Range{Start: r[0], End: r[1]}
		}
		selected = scan.MaskOf(ranges...)
	}
	step := scan.Range{Start: stored - min(stored, wanted), End: math.MaxInt64}
	for {
		probe.Rows = planRows(selected.Intersect(scan.MaskOf(step)))
		count, end, err := c.countRows(ctx, probe)
		rows, found = scan.Range{Start: step.Start, End: max(rows.End, end)}, found+count
		if err != nil || found >= wanted || step.Start == 0 {
			return rows, found, err
		}
		// A decoder reads whole splits, so short steps would read the same one again.
		const shortestStep = 1024
		step = scan.Range{Start: step.Start - min(step.Start, max(3*(stored-step.Start), shortestStep)), End: step.Start}
	}
}

// countRows returns how many rows a plan gives without its limit, and the row number past the last.
func (c *Catalog) countRows(ctx context.Context, plan core.Plan) (count, end uint64, _ error) {
	// Only decoding a message shows whether it is skipped as damaged.
	if plan.Limit = nil; len(plan.AllSteps()) == 0 && c.config.OnDamage != core.SkipDamage {
		plan.Projection, plan.Annotations = core.Projection{Fields: []core.FieldRef{}}, nil
	}
	plan.Requires = plan.Requirements()
	// The read itself will give the warnings.
	result, err := core.Execute(ctx, &plan, c.registry, core.Options{OnDamage: c.config.OnDamage, OnWarning: func(*fault.Error) {}})
	if err != nil {
		return 0, 0, err
	}
	for batch, err := range result.Batches() {
		if err != nil {
			return 0, 0, err
		}
		numbers := batch.Column(0).(*array.Uint64)
		count, end = count+uint64(numbers.Len()), numbers.Value(numbers.Len()-1)+1
		batch.Release()
	}
	return count, end, nil
}
