package interleave_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool"
	"github.com/unspool/unspool/internal/op"
)

type message struct {
	time  int64
	topic string
}

func read(ctx context.Context, t *testing.T, sources []string, options *unspool.Options, query unspool.TopicsQuery) (got []message) {
	t.Helper()
	logs, err := unspool.Open(ctx, sources, options)
	if err != nil {
		t.Fatal(err)
	}
	defer logs.Close() //nolint:errcheck // Files are only read.
	rows, err := logs.ReadTopics(ctx, query)
	if err != nil {
		t.Fatal(err)
	}
	for run, err := range rows.Runs() {
		if err != nil {
			t.Fatal(err)
		}
		for _, time := range (op.Batch{Rows: run.Batch}).Times()[run.Start:run.End] {
			got = append(got, message{time, run.Topic})
		}
	}
	return got
}

func TestUnsortedFilesThatOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sources []string
	var want []message
	for range 2 {
		dir := t.TempDir()
		for topic, rows := range map[string]int{"dense": 5000, "rare": 2} {
			lines := []string{"time_ns"}
			for range rows {
				time := 1e18 + random.Int64N(3000)
				lines, want = append(lines, fmt.Sprint(time)), append(want, message{time, topic})
			}
			if err := os.WriteFile(filepath.Join(dir, topic+".csv"), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		sources = append(sources, dir)
	}
	slices.SortFunc(want, func(a, b message) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.topic, b.topic)) })
	for _, memory := range []int64{0, 32 << 10} {
		if got := read(t.Context(), t, sources, &unspool.Options{Memory: memory}, unspool.TopicsQuery{}); !slices.Equal(got, want) {
			t.Errorf("with memory %d, the %d rows are not the %d in order", memory, len(got), len(want))
		}
	}
}

func TestWindowIsPartOfTheWhole(t *testing.T) {
	sources := []string{"../../examples/data/drive.mcap"}
	all := read(t.Context(), t, sources, nil, unspool.TopicsQuery{})
	start, end := all[len(all)/3].time, all[len(all)/2].time
	want := slices.DeleteFunc(all, func(m message) bool { return m.time < start || m.time > end })
	got := read(t.Context(), t, sources, nil, unspool.TopicsQuery{Start: &unspool.Instant{Nanos: start}, End: &unspool.Instant{Nanos: end}})
	if !slices.Equal(got, want) {
		t.Errorf("got %d rows, want %d", len(got), len(want))
	}
}
