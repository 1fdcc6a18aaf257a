// Package arena is memory that two processes share, so that bytes pass between them as offsets.
//
// The borrower creates an [Arena], whose size nobody can change, and maps it read-only. The
// lender gets its descriptor, allocates from it as a [Heap], and lends regions under a ticket.
// The state of each loan is a word at the start of the arena, which both may write, so a loan
// can be returned at any time and without a message.
package arena

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Size is that of every arena. Only the pages that are used take memory.
const Size = 256 << 20

// The arena starts with a table of loans, which is whole pages on every system. A ticket is a
// multiple of 4, and ticket/4 modulo slots is its place. The word there is the ticket plus its state.
const (
	tableBytes = 64 << 10
	slots      = tableBytes / 8

	returned, offered, taken = 0, 1, 2
)

func slot(memory []byte, ticket uint64) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&memory[ticket/4%slots*8]))
}

// offsetIn returns where b starts in memory, if it lies there.
func offsetIn(memory, b []byte) (offset int, ok bool) {
	at := uintptr(unsafe.Pointer(unsafe.SliceData(b))) - uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	return int(at), cap(b) > 0 && at < uintptr(len(memory))
}

// An Arena is the borrower's side. It stays mapped until it is closed and all loans are returned.
type Arena struct {
	file   *os.File
	memory []byte
	// users counts the owner and the loans. mapped guards it.
	users int
}

var mapped struct {
	sync.Mutex
	arenas []*Arena
}

// New creates an arena. It fails on systems other than Linux, and if UNSPOOL_SHARED_MEMORY is off.
func New() (*Arena, error) {
	if os.Getenv("UNSPOOL_SHARED_MEMORY") == "off" {
		return nil, errors.ErrUnsupported
	}
	file, memory, err := create()
	if err != nil {
		return nil, err
	}
	a := &Arena{file: file, memory: memory, users: 1}
	mapped.Lock()
	defer mapped.Unlock()
	mapped.arenas = append(mapped.arenas, a)
	return a, nil
}

// Locate returns the arena that b lies in and its offset there, or nil. The arena lasts as long as b's loan.
func Locate(b []byte) (a *Arena, offset int) {
	mapped.Lock()
	defer mapped.Unlock()
	for _, a := range mapped.arenas {
		if offset, ok := offsetIn(a.memory, b); ok {
			return a, offset
		}
	}
	return nil, 0
}

// File returns the descriptor for another process to map. The arena closes it.
func (a *Arena) File() *os.File { return a.file }

// Take accepts a loan, and returns the whole arena, which the lender can change at any time.
// It reports false for a ticket that is not on offer.
func (a *Arena) Take(ticket uint64) (memory []byte, ok bool) {
	mapped.Lock()
	defer mapped.Unlock()
	if a.users == 0 || !slot(a.memory, ticket).CompareAndSwap(ticket+offered, ticket+taken) {
		return nil, false
	}
	a.users++
	return a.memory, true
}

// Return ends a loan that was taken. Nothing may use its bytes afterwards.
func (a *Arena) Return(ticket uint64) {
	slot(a.memory, ticket).Store(ticket + returned)
	a.leave()
}

// Close gives up the arena. Loans that were taken stay readable.
func (a *Arena) Close() { a.leave() }

func (a *Arena) leave() {
	mapped.Lock()
	a.users--
	last := a.users == 0
	if last {
		mapped.arenas = slices.DeleteFunc(mapped.arenas, func(other *Arena) bool { return other == a })
	}
	mapped.Unlock()
	if last {
		unmap(a.memory)
		_ = a.file.Close() // Nothing was written through it.
	}
}
