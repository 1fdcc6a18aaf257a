package arena

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// Regions are whole pages of this size.
	pageBytes = 4 << 10
	// keptBytes stay in memory when the heap is empty, since a first touch costs more than a copy.
	keptBytes = 32 << 20
)

// Columns is the heap that column builders allocate from. Only a plugin has one.
var Columns atomic.Pointer[Heap]

// A Heap is the lender's side of an arena. It is safe for concurrent use, and a nil one has no room.
type Heap struct {
	memory []byte

	mu sync.Mutex
	// free is in order, and no two of its extents touch.
	free []extent
	// firstPage has, for each page in use, the first page of its region, which indexes regions.
	firstPage []int32
	regions   []region
	// touched is the end of the pages that take memory.
	touched int32

	loans      []*Loan
	lentBytes  int
	lastTicket uint64
}

type extent struct{ first, pages int32 }

// A region is free again once its owner has freed it and its loans have ended.
type region struct{ pages, users int32 }

// Open maps the arena with that descriptor. It leaves the descriptor open.
func Open(fd int) (*Heap, error) {
	memory, err := open(fd)
	if err != nil {
		return nil, err
	}
	const pages, first = Size / pageBytes, tableBytes / pageBytes
	return &Heap{memory: memory, free: []extent{{first, pages - first}}, firstPage: make([]int32, pages), regions: make([]region, pages)}, nil
}

// Alloc returns n bytes that are not zeroed, or nil if they are less than a page or there is no room.
func (h *Heap) Alloc(n int) []byte {
	if h == nil || n < pageBytes {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.alloc(n)
}

// alloc takes the lowest place that fits, so the same few pages are used again and again.
func (h *Heap) alloc(n int) []byte {
	if n > maxLentBytes {
		return nil
	}
	pages := int32((n + pageBytes - 1) / pageBytes)
	i := slices.IndexFunc(h.free, func(e extent) bool { return e.pages >= pages })
	if i < 0 {
		return nil
	}
	first := h.free[i].first
	if h.free[i] = (extent{first + pages, h.free[i].pages - pages}); h.free[i].pages == 0 {
		h.free = slices.Delete(h.free, i, i+1)
	}
	for page := range pages {
		h.firstPage[first+page] = first
	}
	h.regions[first], h.touched = region{pages: pages, users: 1}, max(h.touched, first+pages)
	start := int(first) * pageBytes
	return h.memory[start : start+n : start+int(pages)*pageBytes]
}

// Free gives back bytes from Alloc. It reports false, and does nothing, for any others.
func (h *Heap) Free(b []byte) bool {
	if h == nil {
		return false
	}
	offset, ok := offsetIn(h.memory, b)
	if ok {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.leave(h.firstPage[offset/pageBytes])
	}
	return ok
}

func (h *Heap) leave(first int32) {
	r := &h.regions[first]
	if r.users--; r.users != 0 {
		return
	}
	freed := extent{first, r.pages}
	from, _ := slices.BinarySearchFunc(h.free, first, func(e extent, page int32) int { return cmp.Compare(e.first, page) })
	to := from
	if to < len(h.free) && h.free[to].first == freed.first+freed.pages {
		freed.pages += h.free[to].pages
		to++
	}
	if from > 0 && h.free[from-1].first+h.free[from-1].pages == first {
		from--
		freed = extent{h.free[from].first, h.free[from].pages + freed.pages}
	}
	h.free = slices.Replace(h.free, from, to, freed)
}

// trim gives the system the free pages at the end, beyond those that are kept.
func (h *Heap) trim() {
	if len(h.free) == 0 {
		return
	}
	last := h.free[len(h.free)-1]
	from := (max(int(last.first)*pageBytes, keptBytes) + tableBytes - 1) / tableBytes * tableBytes
	if int(last.first+last.pages)*pageBytes == Size && from < int(h.touched)*pageBytes {
		discard(h.memory[from:])
		h.touched = int32(from / pageBytes)
	}
}
