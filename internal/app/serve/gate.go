package serve

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/unspool/unspool/core/fault"
)

// A gate limits how many requests run, and how many more wait in order of arrival.
type gate struct {
	slots                     *semaphore.Weighted
	maxWaiting                int64
	running, waiting, stalled atomic.Int64
}

// maxStalled bounds the reads that have stepped aside. Each still holds some batches.
const maxStalled = 256

func newGate(reads, queue int) *gate {
	return &gate{slots: semaphore.NewWeighted(int64(reads)), maxWaiting: int64(queue)}
}

// A turn is one request's hold on the gate. It belongs to one goroutine.
type turn struct {
	gate *gate
	// state is the gate's counter that it is in, or nil.
	state *atomic.Int64
}

// enter waits for a slot. Whatever the outcome, the caller must leave.
func (t *turn) enter(ctx context.Context) error {
	g := t.gate
	if !g.slots.TryAcquire(1) {
		// A request that resumes after a stall was admitted before, so the queue's limit does not
		// apply.
		if t.state == nil {
			if t.state = &g.waiting; g.waiting.Add(1) > g.maxWaiting {
				t.leave()
				return fault.New(fault.Overloaded, "the server is running all the reads that it may, and %d more are waiting; try again later", g.maxWaiting)
			}
		}
		if err := g.slots.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	t.leave()
	t.state = &g.running
	g.running.Add(1)
	return nil
}

// stepAside gives the slot to another request while this one's client takes nothing.
func (t *turn) stepAside() error {
	t.leave()
	if t.state = &t.gate.stalled; t.state.Add(1) > maxStalled {
		return fault.New(fault.Overloaded, "the client is not taking its rows, and %d others are waited for already; read the stream promptly", maxStalled)
	}
	return nil
}

func (t *turn) leave() {
	if t.state == nil {
		return
	}
	if t.state.Add(-1); t.state == &t.gate.running {
		t.gate.slots.Release(1)
	}
	t.state = nil
}
