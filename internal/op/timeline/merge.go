package timeline

import (
	"container/heap"
	"context"
	"sort"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// A run is rows in time order: one block in memory, or many in a file.
type run struct {
	// arrival decides between equal times: the run that came first goes first.
	arrival int
	// head is the time of the next row, which is row number at of the block.
	head  int64
	block *block
	at    int

	// The rest is for a run in a file, whose block is read only when its turn comes.
	spill  *spill
	places []place
	last   int64
	// widest is the size of its largest block, and level how often its rows were merged again.
	widest, level int
}

func (r *run) close() {
	if r.block != nil {
		r.block.Release()
	}
	r.spill.close()
}

// A queue is a heap of runs, by their next rows.
type queue []*run

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(r any)   { *q = append(*q, r.(*run)) }

func (q queue) Less(i, j int) bool {
	return q[i].head < q[j].head || q[i].head == q[j].head && q[i].arrival < q[j].arrival
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	r := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return r
}

func (q queue) close() {
	for _, r := range q {
		r.close()
	}
}

// lead returns the latest time, up to until, at which the first run's rows precede all others.
func (q queue) lead(until int64) int64 {
	for _, rival := range q[1:min(len(q), 3)] {
		if rival.arrival < q[0].arrival {
			until = min(until, rival.head-1)
		} else {
			until = min(until, rival.head)
		}
	}
	return until
}

// merge returns about size bytes of the queue's rows with times up to until, or nil if none
// is due. With share set, rows that need no merging are not copied.
func (s *Sorter) merge(ctx context.Context, q *queue, until int64, size int, share bool) (*array.Struct, error) {
	g := s.gatherer
	for len(*q) > 0 && (*q)[0].head <= until && g.bytes < size {
		r := (*q)[0]
		if err := s.load(ctx, r); err != nil {
			return nil, err
		}
		b, from := r.block, r.at
		to := b.after(from, q.lead(until))
		if share && from == 0 && to < b.Len() && q.lead(b.last()) == b.last() {
			break // It overlaps nothing so far, and may yet pass whole.
		}
		bytes := b.sizer.of(from, to)
		if share && (to-from == b.Len() || bytes >= size/4) {
			if g.rows > 0 {
				break
			}
			rows := array.NewSlice(b.Struct, int64(from), int64(to)).(*array.Struct)
			s.advance(q, to)
			return rows, nil
		}
		if room := size - g.bytes; bytes > room {
			to = from + 1 + sort.Search(to-from-1, func(i int) bool { return b.sizer.of(from, from+i+1) >= room })
		}
		g.add(b, from, to)
		s.advance(q, to)
	}
	if g.rows == 0 {
		return nil, nil
	}
	return g.finish(), nil
}

func (s *Sorter) load(ctx context.Context, r *run) (err error) {
	if r.block == nil {
		r.block, err = r.spill.read(ctx, r.places[0], s.config.Type)
		r.places, r.at = r.places[1:], 0
	}
	return err
}

// advance moves the first run on to a row of its block, or past the block's end.
func (s *Sorter) advance(q *queue, to int) {
	r := (*q)[0]
	if to < r.block.Len() {
		r.at, r.head = to, r.block.times[to]
		heap.Fix(q, 0)
		return
	}
	s.gatherer.settle()
	if r.spill == nil {
		s.held.add(-r.block.bytes)
	}
	r.block.Release()
	if r.block = nil; len(r.places) > 0 {
		r.head = r.places[0].first
		heap.Fix(q, 0)
		return
	}
	heap.Pop(q).(*run).close()
}
