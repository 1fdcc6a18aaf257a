package every_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/csv"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEqualsPandasAndNumPy(t *testing.T) {
	var cases []struct {
		CSV        string
		Flags      map[string][]string
		Start, End int64
		Times      []int64
		Values     []*float64
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/oracle.json")), &cases))
	r := must(registry.New(registry.Config{InProcess: []sdk.Decoder{csv.New()}}))
	defer r.Close() //nolint:errcheck // It has started no process.
	ignore := func(*fault.Error) {}
	for seed, c := range cases {
		path := filepath.Join(t.TempDir(), "table.csv")
		must(0, os.WriteFile(path, []byte(c.CSV), 0o600))
		files := must(catalog.Open(t.Context(), r, []string{path}, catalog.Config{OnWarning: ignore}))
		plan := must(files.Plan(t.Context(), catalog.Query{
			Time: "t", TimeUnit: "ns", Fields: []string{"x"}, Flags: c.Flags, Start: &catalog.Instant{Nanos: c.Start}, End: &catalog.Instant{Nanos: c.End},
		}))
		var times []int64
		var values []*float64
		for batch, err := range must(core.Execute(t.Context(), plan, r, core.Options{OnWarning: ignore, BatchBytes: 1 + seed*7})).Batches() {
			times = append(times, must(batch, err).Column(1).(*array.Int64).Int64Values()...)
			var some []*float64
			must(0, json.Unmarshal(must(batch.Column(2).MarshalJSON()), &some))
			values = append(values, some...)
			batch.Release()
		}
		near := func(a, b *float64) bool { return a == b || a != nil && b != nil && math.Abs(*a-*b) < 1e-9 }
		if !slices.Equal(times, c.Times) || !slices.EqualFunc(values, c.Values, near) {
			t.Errorf("seed %d, %v: got %s at %v, want %s at %v", seed, c.Flags, must(json.Marshal(values)), times, must(json.Marshal(c.Values)), c.Times)
		}
	}
}
