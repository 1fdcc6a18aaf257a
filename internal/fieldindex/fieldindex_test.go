package fieldindex

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
)

func TestAgreesWithFieldpath(t *testing.T) {
	inner := arrow.StructOf(arrow.Field{Name: "b", Type: arrow.Null}, arrow.Field{Name: "d.e", Type: arrow.Null})
	fields := []arrow.Field{{Name: "a", Type: arrow.ListOf(inner)}, {Name: "a.b", Type: arrow.Null}, {Name: "a.d", Type: inner}}
	x := New(fields)
	for _, dotted := range []string{"a", "a.b", "a.d.e", "a.d.b", "a.x", "a.", "x.y", ""} {
		want, ok := fieldpath.Parse(fields, dotted)
		if got := x.Parse(dotted); (got != nil) != ok || ok && !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q, %v", dotted, got, want, ok)
		}
		if got := x.Lookup(want); !slices.EqualFunc(got, fieldpath.Lookup(fields, want), arrow.Field.Equal) {
			t.Errorf("%q: found %v", dotted, got)
		}
	}
	// Listing a struct's fields copies them.
	if n := testing.AllocsPerRun(5, func() { x.Has(fieldpath.Path{"a", "x"}) }); n > 1 {
		t.Errorf("a look-up takes %v allocations", n)
	}
}
