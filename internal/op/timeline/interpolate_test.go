package timeline

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestListsOfOtherNamesAreHeld(t *testing.T) {
	joints := arrow.StructOf(
		arrow.Field{Name: "name", Type: arrow.ListOf(arrow.BinaryTypes.String)},
		arrow.Field{Name: "position", Type: arrow.ListOf(arrow.PrimitiveTypes.Float64)})
	parse := func(text string) arrow.Array {
		values, _, err := array.FromJSON(memory.DefaultAllocator, joints, strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return values
	}
	values := parse(`[{"name": ["a", "b"], "position": [0, 10]}, {"name": ["a", "b"], "position": [0, 10]}]`)
	next := parse(`[{"name": ["a", "b"], "position": [2, 12]}, {"name": ["b", "a"], "position": [12, 2]}]`)
	interpolate("", values, next, []blend{{count: 2, weight: 0.5}})
	if want := parse(`[{"name": ["a", "b"], "position": [1, 11]}, {"name": ["a", "b"], "position": [0, 10]}]`); !array.Equal(values, want) {
		t.Errorf("got %v", values)
	}
}
