package interleave

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/timeline"
)

// A topic has the rows of one plan that have been read and not yet yielded.
type topic struct {
	plan int
	// parts have not ended, and are in the order in which they are read.
	parts []*part
	// These are set with the first rows.
	sorter    *timeline.Sorter
	schema    *arrow.Schema
	firstFile string

	// batch has left the sorter, and its rows before at have been yielded.
	batch arrow.RecordBatch
	times []int64
	at    int
	// next is the time of the next row or, without a batch, the earliest that it can be.
	next int64
}

// load takes a batch from the sorter if one is due, and updates next.
func (t *topic) load(ctx context.Context) error {
	watermark := int64(math.MaxInt64)
	if len(t.parts) > 0 {
		watermark = min(t.parts[0].watermark, t.parts[0].later)
	}
	if t.sorter == nil {
		t.next = watermark
		return nil
	}
	rows, err := t.sorter.Next(ctx, watermark)
	if rows == nil {
		t.next = min(watermark, t.sorter.Earliest())
		return err
	}
	defer rows.Release()
	t.batch = array.RecordFromStructArray(rows, t.schema)
	t.times = op.Batch{Rows: t.batch}.Times()
	t.moveTo(0)
	return nil
}

// runEnd returns the first row of the batch that must wait for the rival, which may be nil.
func (t *topic) runEnd(rival *topic) int {
	if rival == nil {
		return len(t.times)
	}
	end := t.at + 1
	for end < len(t.times) && rival.follows(t.times[end], t.plan) {
		end++
	}
	return end
}

func (t *topic) follows(time int64, plan int) bool {
	return time < t.next || time == t.next && plan < t.plan
}

func (t *topic) moveTo(row int) {
	if t.at = row; row < len(t.times) {
		t.next = t.times[row]
		return
	}
	t.next = t.times[row-1]
	t.batch.Release()
	t.batch, t.times = nil, nil
}

func (t *topic) close() {
	if t.batch != nil {
		t.batch.Release()
	}
	if t.sorter != nil {
		t.sorter.Close()
	}
}

// add consumes a batch, and gives its rows within the window to their topic's sorter.
func (m *merger) add(ctx context.Context, p *part, batch arrow.RecordBatch) error {
	defer batch.Release()
	t, b := m.topics[p.plan], op.Batch{Rows: batch, File: p.name()}
	if t.sorter == nil {
		t.sorter, t.schema, t.firstFile = m.newSorter(batch.Schema()), batch.Schema(), b.File
	} else if !p.hasRows {
		if err := core.CompareFields(t.firstFile, t.schema.Fields(), b.File, batch.Schema().Fields()); err != nil {
			return err
		}
	}
	p.hasRows = true
	rows, times := array.RecordToStructArray(batch), b.Times()
	defer rows.Release()
	var end int
	for start := 0; start < len(times); start = end + 1 {
		for end = start; end < len(times) && p.window.Contains(times[end]); end++ {
			if times[end] < p.watermark {
				return op.WrongBounds().InFile(b.File)
			}
		}
		if end == start {
			continue
		}
		if err := t.sorter.Add(ctx, array.NewSlice(rows, int64(start), int64(end)).(*array.Struct)); err != nil {
			return b.Fault(err)
		}
	}
	if err := m.makeRoom(ctx); err != nil {
		return b.Fault(err)
	}
	return nil
}

func (m *merger) newSorter(schema *arrow.Schema) *timeline.Sorter {
	return timeline.NewSorter(timeline.Config{
		Type: arrow.StructOf(schema.Fields()...), Memory: int(m.options.Memory),
		BatchBytes: int(min(max(m.options.Memory/int64(4*len(m.plans)), 16<<10), 2<<20)),
		NewFile:    func(ctx context.Context) (timeline.File, error) { return m.options.Spill.NewSpillFile(ctx) },
		OnHold:     func(change int) { m.held += int64(change) },
	})
}

// makeRoom spills the fullest sorter if together they hold too much.
func (m *merger) makeRoom(ctx context.Context) error {
	if m.held <= m.options.Memory {
		return nil
	}
	fullest := slices.MaxFunc(m.topics, func(a, b *topic) int { return cmp.Compare(a.held(), b.held()) })
	return fullest.sorter.Spill(ctx)
}

func (t *topic) held() int {
	if t.sorter == nil {
		return -1
	}
	return t.sorter.Held()
}

// A topicHeap orders topics by their next rows.
type topicHeap []*topic

func (h topicHeap) Len() int           { return len(h) }
func (h topicHeap) Less(i, j int) bool { return h[j].follows(h[i].next, h[i].plan) }
func (h topicHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *topicHeap) Push(t any)        { *h = append(*h, t.(*topic)) }

func (h *topicHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// rival returns the second topic, or nil.
func (h topicHeap) rival() *topic {
	switch {
	case len(h) < 2:
		return nil
	case len(h) > 2 && h.Less(2, 1):
		return h[2]
	}
	return h[1]
}
