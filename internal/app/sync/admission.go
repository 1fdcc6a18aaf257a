package sync

import (
	"slices"
	"sync"
)

const (
	// largeBatch is a size that only a batch of large rows has. A file's own share of the
	// memory covers smaller ones.
	largeBatch = 4 << 20
	// largeRowCopies is how many times a large row exists between its log and its output.
	largeRowCopies = 4
)

// An admission lets as many files be read at once as their rows leave room for. No file tells
// how large those are, so they are taken to be like the ones before. The oldest never waits.
type admission struct {
	limit int64

	mu      sync.Mutex
	changed sync.Cond
	tickets []*ticket // oldest first
	used    int64
	// expected is what the next file is taken to need, once measured is set.
	expected int64
	measured bool
}

// A ticket is one pass over a file. It holds at least what it is known to need.
type ticket struct {
	*admission
	held, needed int64
}

func newAdmission(limit int64) *admission {
	a := &admission{limit: limit}
	a.changed.L = &a.mu
	return a
}

func (a *admission) hasRoom(more int64) bool { return more <= 0 || a.used+more <= a.limit }

func (a *admission) mayEnter() bool {
	return len(a.tickets) == 0 || a.measured && a.hasRoom(a.expected)
}

// enter waits for room. The caller must leave.
func (a *admission) enter() *ticket {
	a.mu.Lock()
	defer a.mu.Unlock()
	for !a.mayEnter() {
		a.changed.Wait()
	}
	t := &ticket{admission: a, held: a.expected}
	a.tickets, a.used = append(a.tickets, t), a.used+t.held
	return t
}

// fit waits until there is room to go on with batches of that size.
func (t *ticket) fit(batchBytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if batchBytes > largeBatch {
		t.needed = max(t.needed, largeRowCopies*batchBytes)
		t.expected = max(t.expected, t.needed)
	}
	if !t.measured {
		t.measured = true
		t.changed.Broadcast()
	}
	for t.tickets[0] != t && !t.hasRoom(t.needed-t.held) {
		t.changed.Wait()
	}
	more := max(t.needed-t.held, 0)
	t.held, t.used = t.held+more, t.used+more
}

func (t *ticket) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tickets = slices.DeleteFunc(t.tickets, func(other *ticket) bool { return other == t })
	t.used, t.expected, t.measured = t.used-t.held, t.needed, true
	t.changed.Broadcast()
}
