package arena

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func pair(t *testing.T) (*Arena, *Heap) {
	t.Helper()
	a, err := New()
	if err != nil {
		t.Fatal(err)
	}
	h, err := Open(int(a.File().Fd()))
	if err != nil {
		t.Fatal(err)
	}
	return a, h
}

func TestLoansKeepTheirBytesAndAllRoomComesBack(t *testing.T) {
	a, h := pair(t)
	defer a.Close()
	random := rand.New(rand.NewPCG(1, 2))
	var returns []func()
	for i := range 2000 {
		want := bytes.Repeat([]byte{byte(i)}, pageBytes+random.IntN(40_000))
		inside := h.Alloc(len(want))[:len(want)]
		copy(inside, want)
		loan := h.Lend([][]byte{inside, want, nil})
		if h.Free(inside); i%7 == 0 {
			h.Withdraw([]*Loan{loan})
		}
		memory, ok := a.Take(loan.Ticket)
		if ok == (i%7 == 0) {
			t.Fatalf("loan %d: taken is %v", i, ok)
		} else if !ok {
			continue
		}
		returns = append(returns, func() {
			if !bytes.HasPrefix(memory[loan.Offsets[0]:], want) || !bytes.HasPrefix(memory[loan.Offsets[1]:], want) {
				t.Fatalf("loan %d has changed", i)
			}
			a.Return(loan.Ticket)
		})
		if at := random.IntN(60); at < len(returns) {
			returns[at]()
			returns = slices.Delete(returns, at, at+1)
		}
	}
	for _, giveBack := range returns {
		giveBack()
	}
	if h.Withdraw(nil); len(h.free) != 1 || h.free[0].pages*pageBytes != Size-tableBytes || h.touched*pageBytes > 8<<20 {
		t.Errorf("free are %v, and %d pages were touched", h.free, h.touched)
	}
}

func TestABorrowerThatKeepsEverythingLeavesRoom(t *testing.T) {
	a, h := pair(t)
	defer a.Close()
	for range 300 {
		b := h.Alloc(1 << 20)
		if b == nil {
			t.Fatal("the heap is full")
		}
		h.Lend([][]byte{b})
		h.Free(b)
	}
	if h.lentBytes != maxLentBytes {
		t.Errorf("%d bytes are lent", h.lentBytes)
	}
}

func TestAnArenaLastsAsLongAsItsLoans(t *testing.T) {
	a, h := pair(t)
	if a.File().Truncate(0) == nil {
		t.Fatal("the arena has shrunk")
	}
	loan := h.Lend([][]byte{[]byte("kept")})
	memory, _ := a.Take(loan.Ticket)
	a.Close()
	kept := memory[loan.Offsets[0]:][:4]
	if in, offset := Locate(kept); in != a || offset != loan.Offsets[0] || string(kept) != "kept" {
		t.Errorf("got %q at %d", kept, offset)
	}
	a.Return(loan.Ticket)
	if in, _ := Locate(kept); in != nil {
		t.Error("the arena is still mapped")
	}
}
