package core

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// An event is one thing that a partition has for the consumer.
type event struct {
	// schema comes once, when the files are open; file names the first of them.
	schema *arrow.Schema
	file   string
	batch  arrow.RecordBatch
	// progress is the share of the plan that is done with this batch.
	progress float64
	warning  *fault.Error
	// partition is the batch's. If the plan uses bounds, none of its later rows is before watermark.
	partition int
	watermark int64

	size int64
}

// queues carry events from the partitions to the consumer, in plan order and
// within one memory budget.
//
// The oldest queue, the head, is being yielded. It never waits for the others:
// whatever they hold, it may start and may queue a batch. They wait for memory.
// Room in the shared budget wakes nobody: they look again whenever the consumer moves.
type queues struct {
	ctx     context.Context
	limit   int64
	shared  *Budget
	maxOpen int

	mu      sync.Mutex
	changed sync.Cond
	open    []*queue
	used    int64
	// granted is the head's credit, which counts against the shared budget only.
	granted int64
	// complete is set once every partition has been given its queue.
	complete bool
	// measured is set once a partition has shown a batch or has ended. largest is the size of
	// the largest batch in the last partition to end and in those since.
	measured bool
	largest  int64
	// batchBytes is the size that decoders aim for, which a single row may exceed.
	batchBytes int64
	// wanted is set while the consumer waits.
	wanted bool
}

type queue struct {
	*queues
	// reserved stands for the batches that are on their way from the decoders.
	reserved int64
	// peak is the size of its largest batch.
	peak     int64
	events   []event
	finished bool
	err      error
}

// headBacklog is enough events to keep the head's decoder and the consumer busy.
const headBacklog = 3

// smallBatch is a size that the head may queue whatever the budget.
const smallBatch = 1 << 20

func newQueues(ctx context.Context, o Options) *queues {
	q := &queues{ctx: ctx, limit: o.Memory, shared: cmp.Or(o.Budget, NewBudget(math.MaxInt64)), maxOpen: o.Partitions, batchBytes: int64(o.BatchBytes)}
	q.changed.L = &q.mu
	context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.unlock()
	})
	return q
}

func (q *queues) unlock() {
	q.mu.Unlock()
	q.changed.Broadcast()
}

// await waits, with mu held, until ready or until the read has ended.
func (q *queues) await(ready func() bool) error {
	for q.ctx.Err() == nil && !ready() {
		q.changed.Wait()
	}
	return context.Cause(q.ctx)
}

func (q *queues) hasRoom(size int64) bool { return q.used+size <= q.limit && size <= q.shared.free() }

// take gives memory back for a negative size.
func (q *queues) take(size int64) {
	q.used += size
	q.shared.used.Add(size)
}

// admit waits until another partition may start, and returns its queue.
func (q *queues) admit(reserve int64) (*queue, error) {
	q.mu.Lock()
	defer q.unlock()
	if err := q.await(func() bool { return len(q.open) == 0 || len(q.open) < q.maxOpen && q.hasRoom(reserve) }); err != nil {
		return nil, err
	}
	next := &queue{queues: q, reserved: reserve}
	q.open = append(q.open, next)
	q.take(reserve)
	return next, nil
}

// largeRowCopies is how many times a large row exists outside the queue: as it is stored, as
// it is decoded, on its way, and with the consumer.
const largeRowCopies = 4

// shortfall returns what the queue has yet to reserve for batches of that size.
func (q *queue) shortfall(size int64) int64 {
	if size <= 2*q.batchBytes {
		return 0
	}
	return max(largeRowCopies*size-q.reserved, 0)
}

func (q *queue) reserveFor(size int64) {
	more := q.shortfall(size)
	q.reserved += more
	q.take(more)
}

// awaitDecoding waits until the partition, whose files are open, may decode. No file tells
// how large its rows are, so they are taken to be like those before them.
func (q *queue) awaitDecoding() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	err := q.await(func() bool {
		more := q.shortfall(q.largest)
		return q.open[0] == q || q.measured && (more == 0 || q.hasRoom(more))
	})
	q.reserveFor(q.largest)
	return err
}

func (q *queues) close() {
	q.mu.Lock()
	defer q.unlock()
	q.complete = true
}

// push queues an event, whose batch it takes over, and waits for room for another.
func (q *queue) push(e event) error {
	e.size = 512
	if e.batch != nil {
		e.size += column.BatchSize(e.batch)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.events = append(q.events, e)
	q.take(e.size)
	if e.batch != nil {
		q.measured, q.peak, q.largest = true, max(q.peak, e.size), max(q.largest, e.size)
		q.reserveFor(e.size)
	}
	if q.open[0] == q {
		q.changed.Broadcast()
	}
	return q.await(func() bool {
		if q.open[0] == q {
			// Without room, a large row is fetched only when the consumer asks for it.
			isDue := len(q.events) == 0 && (q.wanted || e.size <= max(2*q.batchBytes, smallBatch))
			return isDue || len(q.events) < headBacklog && q.hasRoom(0)
		}
		return q.hasRoom(0)
	})
}

func (q *queue) finish(err error) {
	q.mu.Lock()
	defer q.unlock()
	q.finished, q.err, q.measured = true, err, true
	if q.peak > 0 {
		q.largest = q.peak
	}
	q.take(-q.reserved)
}

// credit is how far the queue's decoders may work ahead. Only the head's do: the
// other queues already run beside one another.
func (q *queue) credit() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open[0] != q {
		return 0
	}
	q.grant(min(q.limit, max(q.shared.free()+q.granted, 0)) / 3)
	return q.granted
}

func (q *queues) grant(credit int64) {
	q.shared.used.Add(credit - q.granted)
	q.granted = credit
}

// next waits for the event that is due. When there is none, it returns the
// outcome of the read.
func (q *queues) next() (e event, ok bool, err error) {
	q.mu.Lock()
	defer q.unlock()
	q.wanted = true
	defer func() { q.wanted = false }()
	if !q.hasNews() {
		q.changed.Broadcast()
	}
	for {
		if err := q.await(q.hasNews); err != nil || len(q.open) == 0 {
			return event{}, false, err
		}
		head := q.open[0]
		if len(head.events) > 0 {
			e, head.events[0] = head.events[0], event{}
			head.events = head.events[1:]
			q.take(-e.size)
			return e, true, nil
		}
		if head.err != nil {
			return event{}, false, head.err
		}
		q.open = q.open[1:]
		q.changed.Broadcast()
	}
}

func (q *queues) hasNews() bool {
	if len(q.open) == 0 {
		return q.complete
	}
	return q.open[0].finished || len(q.open[0].events) > 0
}

// discard releases what is still queued. Every partition must have ended.
func (q *queues) discard() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, queue := range q.open {
		for _, e := range queue.events {
			if e.batch != nil {
				e.batch.Release()
			}
		}
		queue.events = nil
	}
	q.take(-q.used)
	q.grant(0)
}
