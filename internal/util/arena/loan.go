package arena

import (
	"slices"
	"sync/atomic"
)

// A borrower that keeps its loans leaves half of the heap to work in.
const (
	maxLentBytes = Size / 2
	maxLoans     = slots / 8
)

// A Loan keeps regions from being used again until the borrower returns it.
type Loan struct {
	// Ticket names the loan to the borrower. It is never 0.
	Ticket uint64
	// Offsets has the place in the arena of each buffer.
	Offsets []int
	// Bytes is the size of the regions.
	Bytes int

	state   *atomic.Uint64
	regions []int32
}

// Lend offers buffers to the borrower, and first copies in those that lie elsewhere or are not
// aligned to 8 bytes. The caller may then free them. It never waits: if too much is lent
// already, it returns nil.
func (h *Heap) Lend(buffers [][]byte) *Loan {
	loan := &Loan{Offsets: make([]int, len(buffers))}
	var outside []int
	var outsideBytes int
	for i, b := range buffers {
		if offset, ok := offsetIn(h.memory, b); ok && offset%8 == 0 {
			loan.Offsets[i] = offset
		} else if len(b) > 0 {
			outside, outsideBytes = append(outside, i), outsideBytes+aligned(len(b))
		}
	}
	room, ok := h.reserve(loan, outsideBytes)
	if !ok {
		return nil
	}
	for _, i := range outside {
		loan.Offsets[i], _ = offsetIn(h.memory, room)
		room = room[aligned(copy(room, buffers[i])):]
	}
	return loan
}

func aligned(n int) int { return (n + 63) &^ 63 }

// reserve holds the regions at the loan's offsets and a new one of n bytes, and gives it a ticket.
func (h *Heap) reserve(loan *Loan, n int) (room []byte, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.collect()
	for _, offset := range loan.Offsets {
		if offset > 0 {
			first := h.firstPage[offset/pageBytes]
			loan.regions = append(loan.regions, first)
			loan.Bytes += int(h.regions[first].pages) * pageBytes
		}
	}
	if loan.Bytes += n; len(h.loans) == maxLoans || h.lentBytes+loan.Bytes > maxLentBytes {
		return nil, false
	}
	if n > 0 {
		if room = h.alloc(n); room == nil {
			return nil, false
		}
	}
	for _, first := range loan.regions {
		h.regions[first].users++
	}
	if offset, ok := offsetIn(h.memory, room); ok {
		loan.regions = append(loan.regions, int32(offset/pageBytes))
	}
	for loan.state == nil || slices.ContainsFunc(h.loans, func(other *Loan) bool { return other.state == loan.state }) {
		h.lastTicket += 4
		loan.Ticket, loan.state = h.lastTicket, slot(h.memory, h.lastTicket)
	}
	loan.state.Store(loan.Ticket + offered)
	h.loans, h.lentBytes = append(h.loans, loan), h.lentBytes+loan.Bytes
	return room, true
}

// collect ends the loans that have been returned.
func (h *Heap) collect() {
	h.loans = slices.DeleteFunc(h.loans, func(loan *Loan) bool {
		if loan.state.Load() != loan.Ticket+returned {
			return false
		}
		for _, first := range loan.regions {
			h.leave(first)
		}
		h.lentBytes -= loan.Bytes
		return true
	})
}

// Offered reports whether the borrower has yet to take the loan.
func (l *Loan) Offered() bool { return l.state.Load() == l.Ticket+offered }

// Withdraw ends those of the loans that were never taken. Once nothing is lent, it gives spare
// memory back to the system.
func (h *Heap) Withdraw(loans []*Loan) {
	for _, loan := range loans {
		loan.state.CompareAndSwap(loan.Ticket+offered, loan.Ticket+returned)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.collect(); len(h.loans) == 0 {
		h.trim()
	}
}
