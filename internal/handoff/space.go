package handoff

import (
	"cmp"
	"slices"
)

type span struct{ start, end int64 }

// A space hands out the lowest offset that fits, so that few pages are ever touched.
type space struct {
	top   int64           // everything from here on is free
	gaps  []span          // what is free below top, in order; none touches another, or top
	taken map[int64]int64 // sizes by offset
}

func (s *space) take(size int64) (offset int64) {
	if i := slices.IndexFunc(s.gaps, func(g span) bool { return g.end-g.start >= size }); i < 0 {
		offset = s.top
		s.top += size
	} else {
		offset = s.gaps[i].start
		if s.gaps[i].start += size; s.gaps[i].start == s.gaps[i].end {
			s.gaps = slices.Delete(s.gaps, i, i+1)
		}
	}
	if s.taken == nil {
		s.taken = map[int64]int64{}
	}
	s.taken[offset] = size
	return offset
}

// release frees what was taken at an offset, if anything was.
func (s *space) release(offset int64) {
	size, ok := s.taken[offset]
	if !ok {
		return
	}
	delete(s.taken, offset)
	gap := span{offset, offset + size}
	from, _ := slices.BinarySearchFunc(s.gaps, offset, func(g span, at int64) int { return cmp.Compare(g.start, at) })
	to := from
	if to < len(s.gaps) && s.gaps[to].start == gap.end {
		gap.end = s.gaps[to].end
		to++
	}
	if from > 0 && s.gaps[from-1].end == gap.start {
		from--
		gap.start = s.gaps[from].start
	}
	if gap.end == s.top {
		s.top, s.gaps = gap.start, s.gaps[:from]
		return
	}
	s.gaps = slices.Replace(s.gaps, from, to, gap)
}
