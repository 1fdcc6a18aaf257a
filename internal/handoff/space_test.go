package handoff

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSpaceNeverOverlapsAndIsReused(t *testing.T) {
	const maxLive, maxSize = 20, 100
	random := rand.New(rand.NewPCG(1, 2))
	var s space
	var live []span
	for range 20_000 {
		if i := random.IntN(maxLive); i < len(live) {
			s.release(live[i].start)
			live = slices.Delete(live, i, i+1)
			continue
		}
		size := 1 + random.Int64N(maxSize)
		start := s.take(size)
		if slices.ContainsFunc(live, func(l span) bool { return l.start < start+size && start < l.end }) {
			t.Fatalf("%d bytes at %d overlap one of %v", size, start, live)
		}
		if live = append(live, span{start, start + size}); s.top > 2*maxLive*maxSize {
			t.Fatalf("the space grew to %d for %v", s.top, live)
		}
	}
	for _, l := range live {
		s.release(l.start)
	}
	if s.top != 0 || len(s.gaps) != 0 {
		t.Errorf("with nothing taken, the top is %d and the gaps are %v", s.top, s.gaps)
	}
}
