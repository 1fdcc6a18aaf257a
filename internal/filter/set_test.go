package filter

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestLongListCostsWhatAShortOneDoes(t *testing.T) {
	values, _, err := array.FromJSON(memory.DefaultAllocator, arrow.PrimitiveTypes.Int64, strings.NewReader("[0, 1, 2, 7, null]"))
	if err != nil {
		t.Fatal(err)
	}
	fields := []arrow.Field{{Name: "n", Type: values.DataType()}}
	allocations := func(length int) float64 {
		var list strings.Builder
		for i := range length {
			fmt.Fprintf(&list, ", %d", 2*i)
		}
		f, err := Parse("n not in (7.5" + list.String() + ")")
		if err != nil {
			t.Fatal(err)
		}
		p, err := f.Bind(fields)
		if err != nil {
			t.Fatal(err)
		}
		// Each pass over the column allocates its reader.
		return testing.AllocsPerRun(5, func() {
			if got := p.Match(fields, []arrow.Array{values}, values.Len()); !slices.Equal(got, []bool{false, true, false, true, false}) {
				t.Errorf("%d values: got %v", length, got)
			}
		})
	}
	if short, long := allocations(3), allocations(2000); long > short {
		t.Errorf("a long list takes %v allocations, and a short one %v", long, short)
	}
}
