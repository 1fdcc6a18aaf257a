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
	// partition is the batch's. If the plan uses bounds, none of its later rows is before floor.
	partition int
	floor     int64

	size int64
}

// lanes carry events from the partitions to the consumer, in plan order and
// within one memory budget.
//
// The oldest lane, the head, is being yielded. It never waits for the others:
// whatever they hold, it may start and may queue a batch. They wait for memory.
// Room in the shared budget wakes nobody: they look again whenever the consumer moves.
type lanes struct {
	ctx    context.Context
	limit  int64
	shared *Budget
	most   int

	mu      sync.Mutex
	changed sync.Cond
	open    []*lane
	used    int64
	// granted is the head's credit, which counts against the shared budget only.
	granted int64
	// complete is set once every partition has been given its lane.
	complete bool
}

type lane struct {
	*lanes
	// reserved stands for the batches that are on their way from the decoders.
	reserved int64
	events   []event
	finished bool
	err      error
}

// headBacklog is enough events to keep the head's decoder and the consumer busy.
const headBacklog = 3

func newLanes(ctx context.Context, limit int64, shared *Budget, most int) *lanes {
	l := &lanes{ctx: ctx, limit: limit, shared: cmp.Or(shared, NewBudget(math.MaxInt64)), most: most}
	l.changed.L = &l.mu
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.unlock()
	})
	return l
}

func (l *lanes) unlock() {
	l.mu.Unlock()
	l.changed.Broadcast()
}

// await waits, with mu held, until ready or until the read has ended.
func (l *lanes) await(ready func() bool) error {
	for l.ctx.Err() == nil && !ready() {
		l.changed.Wait()
	}
	return context.Cause(l.ctx)
}

func (l *lanes) hasRoom(size int64) bool { return l.used+size <= l.limit && size <= l.shared.free() }

// take gives memory back for a negative size.
func (l *lanes) take(size int64) {
	l.used += size
	l.shared.used.Add(size)
}

// admit waits until another partition may start, and returns its lane.
func (l *lanes) admit(reserve int64) (*lane, error) {
	l.mu.Lock()
	defer l.unlock()
	if err := l.await(func() bool { return len(l.open) == 0 || len(l.open) < l.most && l.hasRoom(reserve) }); err != nil {
		return nil, err
	}
	next := &lane{lanes: l, reserved: reserve}
	l.open = append(l.open, next)
	l.take(reserve)
	return next, nil
}

func (l *lanes) close() {
	l.mu.Lock()
	defer l.unlock()
	l.complete = true
}

// push queues an event, whose batch it takes over, and waits for room for another.
func (l *lane) push(e event) error {
	e.size = 512
	if e.batch != nil {
		e.size += column.BatchSize(e.batch)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, e)
	l.take(e.size)
	if l.open[0] == l {
		l.changed.Broadcast()
	}
	return l.await(func() bool {
		if l.open[0] == l {
			return len(l.events) == 0 || len(l.events) < headBacklog && l.hasRoom(0)
		}
		return l.hasRoom(0)
	})
}

func (l *lane) finish(err error) {
	l.mu.Lock()
	defer l.unlock()
	l.finished, l.err = true, err
	l.take(-l.reserved)
}

// credit is how far the lane's decoders may work ahead. Only the head's do: the
// other lanes already run beside one another.
func (l *lane) credit() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[0] != l {
		return 0
	}
	l.grant(min(l.limit, max(l.shared.free()+l.granted, 0)) / 3)
	return l.granted
}

func (l *lanes) grant(credit int64) {
	l.shared.used.Add(credit - l.granted)
	l.granted = credit
}

// next waits for the event that is due. When there is none, it returns the
// outcome of the read.
func (l *lanes) next() (e event, ok bool, err error) {
	l.mu.Lock()
	defer l.unlock()
	for {
		if err := l.await(l.hasNews); err != nil || len(l.open) == 0 {
			return event{}, false, err
		}
		head := l.open[0]
		if len(head.events) > 0 {
			e, head.events[0] = head.events[0], event{}
			head.events = head.events[1:]
			l.take(-e.size)
			return e, true, nil
		}
		if head.err != nil {
			return event{}, false, head.err
		}
		l.open = l.open[1:]
		l.changed.Broadcast()
	}
}

func (l *lanes) hasNews() bool {
	if len(l.open) == 0 {
		return l.complete
	}
	return l.open[0].finished || len(l.open[0].events) > 0
}

// discard releases what is still queued. Every partition must have ended.
func (l *lanes) discard() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, lane := range l.open {
		for _, e := range lane.events {
			if e.batch != nil {
				e.batch.Release()
			}
		}
		lane.events = nil
	}
	l.take(-l.used)
	l.grant(0)
}
