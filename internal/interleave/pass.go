package interleave

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/guard"
)

// An event is a warning, the end of a part, or else its new watermark, perhaps after a batch.
type event struct {
	part      *part
	batch     arrow.RecordBatch
	watermark int64
	warning   *fault.Error
	ended     bool
	err       error
}

func (e event) release() {
	if e.batch != nil {
		e.batch.Release()
	}
}

// startPass reads a file. The caller receives every event, until the channel closes.
func (m *merger) startPass(ctx context.Context, f *file) <-chan event {
	events := make(chan event)
	options := m.options.Options
	options.BatchBytes = cmp.Or(options.BatchBytes, int(min(max(options.Memory/16, 16<<10), 2<<20)))
	if len(m.open) > 0 {
		options.Memory /= maxPasses
	}
	options.Memory = max(options.Memory/int64(len(f.parts)), 1)
	if options.OnWarning != nil {
		options.OnWarning = func(warning *fault.Error) { events <- event{warning: warning} }
	}
	go func() {
		defer close(events)
		m.together(ctx, f, func(p *part, opener core.FileDecoderOpener) {
			err := guard.Call(func() error { return p.read(ctx, *m.plans[p.plan], opener, options, events) })
			events <- event{part: p, ended: true, err: err}
		})
	}()
	return events
}

func (p *part) read(ctx context.Context, plan core.Plan, opener core.FileDecoderOpener, options core.Options, events chan<- event) error {
	var wanted scan.Mask
	if plan.Rows != nil {
		wanted = scan.MaskOf(each.Map(plan.Rows, func(r []uint64) scan.Range { return scan.Range{Start: r[0], End: r[1]} })...)
	}
	ahead, timed := p.boundsOf(ctx, opener, wanted)
	events <- event{part: p, watermark: ahead.watermark()}

	plan.Partitions, plan.Order = []core.Partition{p.Partition}, ""
	if timed && plan.Rows == nil && p.window != *allTime() {
		// Only a row shows that a split has been passed, so the splits at the window's edges are
		// read whole. Otherwise one without a row inside would hold up all other topics.
		plan.Partitions[0].Window, plan.Rows = allTime(), [][]uint64{}
		for _, b := range ahead {
			plan.Rows = append(plan.Rows, []uint64{b.rows.Start, b.rows.End})
		}
		plan.Requires = plan.Requirements()
	}
	result, err := core.Execute(ctx, &plan, opener, options)
	if err != nil {
		return err
	}
	for batch, err := range result.Batches() {
		if err != nil {
			return err
		}
		rows := batch.Column(0).(*array.Uint64)
		ahead = ahead.from(rows.Value(rows.Len()-1) + 1)
		events <- event{part: p, batch: batch, watermark: ahead.watermark()}
	}
	return nil
}
