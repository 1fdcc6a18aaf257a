// Package interleave reads several topics in time order, with one pass over each file.
//
// The pass never waits for one topic: whatever it brings goes to that topic's sorter. The bounds
// of a topic's splits tell how early its next row can be, so the rows of a dense topic leave
// while a rare one is silent. Files that overlap in time are read side by side, unless they share
// a plan. Rows that must wait longer than the memory allows go to temporary files.
package interleave

import (
	"cmp"
	"container/heap"
	"context"
	"iter"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/registry"
)

// Options adjust a read.
type Options struct {
	// Memory is shared by all topics. OnWarning is called on the goroutine that iterates.
	core.Options
	// Wrap, if set, returns the opener for the plan of that index, given the one that takes
	// part in the pass. It is called from several goroutines, and more than once for a file.
	Wrap func(plan int, opener core.FileDecoderOpener) core.FileDecoderOpener
}

// A Run is the rows of a batch from Start up to End, which no other topic's row comes between.
type Run struct {
	// Plan is the index of the topic's plan.
	Plan int
	// Batch is valid until the next run, unless it is retained. A topic's runs cover each of its
	// batches in order, so the batch is new exactly when Start is 0.
	Batch      arrow.RecordBatch
	Start, End int
}

const defaultMemory = 96 << 20

// Read yields the rows of the plans in time order, and then at most one error. Rows of equal
// time come in the order of the plans, then of their files' starts, and then as stored.
//
// Each plan is for another topic. It has no limit, and no step that changes times or reads
// another topic. Rows that are stored in order are not copied.
func Read(ctx context.Context, r *registry.Registry, plans []*core.Plan, options Options) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		m := &merger{registry: r, plans: plans, options: options}
		m.options.Memory, m.options.Spill = cmp.Or(options.Memory, defaultMemory), cmp.Or[core.SpillStore](options.Spill, r)
		defer m.close()
		defer cancel()
		if err := m.run(ctx, yield); err != nil {
			yield(Run{}, fault.From(err, fault.StorageError))
		}
	}
}

// A merger is one read.
type merger struct {
	registry *registry.Registry
	plans    []*core.Plan
	options  Options

	topics []*topic
	// due has the topics that may have more rows.
	due topicHeap
	// held is the bytes in all sorters.
	held int64

	// files have yet to be read, and the open ones are being read.
	files, open []*file
}

func (m *merger) run(ctx context.Context, yield func(Run, error) bool) error {
	for i := range m.plans {
		m.topics = append(m.topics, &topic{plan: i, next: math.MinInt64})
	}
	m.due = append(m.due, m.topics...)
	if err := m.arrangeFiles(ctx); err != nil {
		return err
	}
	for len(m.due) > 0 {
		t := m.due[0]
		if t.batch == nil {
			if err := m.advance(ctx, t); err != nil {
				return err
			}
			continue
		}
		run := Run{Plan: t.plan, Batch: t.batch, Start: t.at, End: t.runEnd(m.due.rival())}
		if !yield(run, nil) {
			return nil
		}
		t.moveTo(run.End)
		heap.Fix(&m.due, 0)
	}
	// The passes may still have warnings, or a failure.
	for len(m.open) > 0 || len(m.files) > 0 {
		if err := m.receive(ctx, m.oldest()); err != nil {
			return err
		}
	}
	return nil
}

// advance takes one step towards the next row of the first topic, which has no batch.
func (m *merger) advance(ctx context.Context, t *topic) error {
	if err := context.Cause(ctx); err != nil {
		return fault.From(err, fault.Canceled)
	}
	before := t.next
	switch err := t.load(ctx); {
	case err != nil:
		return op.Batch{}.Fault(err)
	case t.batch != nil || t.next > before:
		heap.Fix(&m.due, 0)
	case len(t.parts) == 0:
		heap.Pop(&m.due)
	default:
		return m.receive(ctx, m.towards(t.parts[0].file))
	}
	return nil
}

// receive handles one event of a file's pass, which it starts if need be.
func (m *merger) receive(ctx context.Context, f *file) error {
	if f.events == nil {
		f.events = m.startPass(ctx, f)
		m.files, m.open = without(m.files, f), append(m.open, f)
	}
	e, ok := <-f.events
	switch {
	case !ok:
		m.open = without(m.open, f)
		if err := context.Cause(ctx); err != nil {
			return fault.From(err, fault.Canceled)
		}
	case e.err != nil:
		return e.err
	case e.warning != nil:
		m.options.OnWarning(e.warning)
	case e.ended:
		t := m.topics[e.part.plan]
		t.parts, e.part.watermark = t.parts[1:], math.MaxInt64
	default:
		if e.batch != nil {
			if err := m.add(ctx, e.part, e.batch); err != nil {
				return err
			}
		}
		e.part.watermark = max(e.part.watermark, e.watermark)
	}
	return nil
}

// close needs the context to have ended.
func (m *merger) close() {
	for _, f := range m.open {
		for e := range f.events {
			e.release()
		}
	}
	for _, t := range m.topics {
		t.close()
	}
}
