package sdk_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

func TestGapFinderAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 90 {
		// Times rise, jitter or are shuffled.
		jitter := []int64{1, 50, 1 << 20}[round%3]
		times, now := make([]int64, 2+random.IntN(9000)), int64(-5000)
		var finder sdk.GapFinder
		for i := range times {
			now += random.Int64N(10)
			times[i] = now + random.Int64N(jitter)
			finder.Add(times[i])
		}
		slices.Sort(times)
		want := scan.Window{Start: times[0], End: times[0]}
		for i, end := range times[1:] {
			if end-times[i] > want.End-want.Start {
				want = scan.Window{Start: times[i], End: end}
			}
		}
		span, gap, exact := finder.Result()
		if *span != (scan.Window{Start: times[0], End: times[len(times)-1]}) {
			t.Errorf("round %d: the span is %v", round, span)
		}
		if jitter == 1 && (!exact || *gap != want) || exact && gap.End-gap.Start != want.End-want.Start {
			t.Errorf("round %d: the gap is %v (exact: %v), want %v", round, gap, exact, want)
		}
	}
}
