package catalog_test

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// A unitDecoder takes the unit of x from the file's name, up to a hyphen.
type unitDecoder struct{ guesser }

func (unitDecoder) Open(_ context.Context, src sdk.Source, _ sdk.Config) (sdk.File, error) {
	unit, _, _ := strings.Cut(src.Name(), "-")
	x := column.Annotate(arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int64}, column.Annotation{Unit: unit})
	return guessedFile{schema: arrow.NewSchema([]arrow.Field{x, {Name: "y", Type: x.Type}}, nil)}, nil
}

func TestMixedUnitsGetOneWarning(t *testing.T) {
	f := newFolder(t)
	r := must(registry.New(registry.Config{InProcess: []sdk.Decoder{unitDecoder{}}}))
	for _, name := range []string{"mixed/m-1", "mixed/mm-2", "mixed/mm-3", "alike/m-1", "alike/m-2", "alike/-3"} {
		f.write(name+".value", "1")
	}
	for _, c := range []struct {
		source string
		query  catalog.Query
		want   int
	}{
		{"mixed", catalog.Query{}, 1},
		{"mixed", catalog.Query{SchemaMode: catalog.Union}, 1},
		{"mixed", catalog.Query{Fields: []string{"y"}}, 0},
		{"mixed", catalog.Query{Fields: []string{"y"}, Where: "x > 0"}, 1},
		{"alike", catalog.Query{}, 0},
	} {
		got := 0
		logs := must(catalog.Open(t.Context(), r, []string{c.source}, catalog.Config{OnWarning: func(w *fault.Error) {
			if w.Kind == fault.MixedUnits {
				got++
			}
		}}))
		if must(logs.Plan(t.Context(), c.query)); got != c.want {
			t.Errorf("%s with %+v: %d warnings, want %d", c.source, c.query, got, c.want)
		}
	}
}
