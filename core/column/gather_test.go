package column_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/unspool/unspool/core/column"
)

func TestGather(t *testing.T) {
	records := [][]byte{bytes.Repeat([]byte("0123456789a"), 7), bytes.Repeat([]byte("ABCDEFGHIJKLM"), 7)}
	for size := 1; size <= 76; size++ {
		got := column.Alloc(2 * size)
		column.Gather(got, records, 1, size)
		if want := slices.Concat(records[0][1:1+size], records[1][1:1+size]); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
