package timeline

import (
	"context"
	"math"
	"sort"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// A history is the part of a sorted stream that may still be asked for. Its oldest
// blocks move to a file when memory is short.
type history struct {
	config Config
	next   func() (*array.Struct, error)
	// beforeRelease is called before a block goes.
	beforeRelease func()
	// overlaps starts each block with the last row of the one before, so that the rows on both
	// sides of a time are in one block.
	overlaps bool

	entries []entry
	// complete is the time before which every row has come.
	complete int64
	ended    bool
	// Rows before horizon have been dropped.
	horizon int64
	held    holding

	// The first spilled entries are in the file, and one of them may be loaded.
	spill   *spill
	spilled int
	loaded  entry
	packer  *gatherer
}

// An entry has a place only if it has no block, but always its first time.
type entry struct {
	place
	block *block
}

// reach takes in the stream's rows up to t, and drops those that no time from keep on needs.
func (h *history) reach(ctx context.Context, t, keep int64) error {
	for !h.ended && h.complete <= t {
		rows, err := h.next()
		if h.ended = rows == nil; h.ended {
			return err
		}
		b := h.extended(newBlock(rows))
		h.entries, h.complete = append(h.entries, entry{place{first: b.times[0]}, b}), b.last()
		h.held.add(b.bytes)
		h.drop(keep)
		// The last two stay, since the times being asked for lie in them.
		for h.held.bytes > h.config.Memory && h.spilled < len(h.entries)-2 {
			if err := h.spillOldest(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// extended consumes a new block, and returns it as it is to be kept.
func (h *history) extended(b *block) *block {
	if !h.overlaps || len(h.entries) == 0 {
		return b
	}
	defer b.Release()
	before := h.entries[len(h.entries)-1].block
	h.packer.add(before, before.Len()-1, before.Len())
	h.packer.add(b, 0, b.Len())
	return newBlock(h.packer.finish())
}

func (h *history) drop(keep int64) {
	n := h.find(keep)
	if n < 1 {
		return
	}
	for _, e := range h.entries[:n] {
		h.release(e.block)
	}
	clear(h.entries[:n])
	h.entries, h.spilled = h.entries[n:], max(h.spilled-n, 0)
	if h.horizon = h.entries[0].first; h.spilled == 0 {
		h.closeSpill()
	}
}

// find returns the last entry that starts at or before t, or -1.
func (h *history) find(t int64) int {
	return sort.Search(len(h.entries), func(i int) bool { return h.entries[i].first > t }) - 1
}

// until returns the time before which find gives entry i and nothing more has to come.
func (h *history) until(i int) int64 {
	switch {
	case i+1 < len(h.entries):
		return h.entries[i+1].first
	case h.ended:
		return math.MaxInt64
	}
	return h.complete
}

func (h *history) spillOldest(ctx context.Context) (err error) {
	if h.spill == nil {
		file, err := h.config.NewFile(ctx)
		if err != nil {
			return err
		}
		h.spill = &spill{file: file}
	}
	e := &h.entries[h.spilled]
	h.packer.add(e.block, 0, e.block.Len())
	e.place, err = h.spill.write(ctx, h.packer.finish())
	h.release(e.block)
	e.block = nil
	h.spilled++
	return err
}

// inMemory returns an entry's block, or nil if it would have to be read.
func (h *history) inMemory(i int) *block {
	if e := h.entries[i]; e.block != nil || e.place != h.loaded.place {
		return e.block
	}
	return h.loaded.block
}

func (h *history) load(ctx context.Context, i int) (*block, error) {
	b, err := h.spill.read(ctx, h.entries[i].place, h.config.Type)
	if err == nil {
		h.release(h.loaded.block)
		h.loaded = entry{h.entries[i].place, b}
		h.held.add(b.bytes)
	}
	return b, err
}

func (h *history) release(b *block) {
	if b != nil {
		h.beforeRelease()
		h.held.add(-b.bytes)
		b.Release()
	}
}

func (h *history) closeSpill() {
	h.release(h.loaded.block)
	h.spill.close()
	h.spill, h.loaded = nil, entry{}
}

func (h *history) close() {
	for _, e := range h.entries {
		h.release(e.block)
	}
	h.entries = nil
	h.closeSpill()
}
