package stream_test

import (
	"testing"

	"github.com/unspool/unspool/catalog"
)

func TestAnOffsetKeepsAClockOfTwoColumns(t *testing.T) {
	// Without the fraction, the window would hold other rows.
	r := newRig(t, catalog.Query{Start: &catalog.Instant{Nanos: 12_000_000_006}, End: &catalog.Instant{Nanos: 13_000_000_001}})
	r.append("a.csv", "sec,nsec\n12,5\n12,6\n")
	r.want("1: 6 12;")
	r.append("a.csv", "13,1\n13,2\n")
	r.want("2: 1 13;")
}
