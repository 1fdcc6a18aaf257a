package core_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

// These tests run in synctest bubbles, which fail at once on a deadlock or on a
// goroutine that outlives its read.
func forSeeds(t *testing.T, seeds uint64, test func(*testing.T, *model)) {
	t.Helper()
	if testing.Short() {
		seeds /= 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newModel(seed)) })
		})
	}
}

func randomTuning(r *rand.Rand) (manner, core.Options) {
	return manner{clever: r.IntN(2) == 0, maxRows: pick(r, 1, 3, 8, 100), seed: r.Uint64()}, core.Options{
		Workers: pick(r, 1, 2, 64), Partitions: pick(r, 0, 1, 2, 7),
		BatchBytes: pick(r, 0, 1, 300), Memory: pick[int64](r, 0, 1, 2000, 20_000),
	}
}

func TestTuningNeverChangesTheRows(t *testing.T) {
	forSeeds(t, 120, func(t *testing.T, m *model) {
		t.Helper()
		want := m.rows()
		for range 3 {
			manner, options := randomTuning(m.random)
			opener := newOpener(m.files, manner)
			got := transcript(t.Context(), m.plan, opener, options, true)
			opener.checkReleased(t)
			// The model knows rows only, and a row without a time may be pruned unseen.
			got = slices.DeleteFunc(got, func(line string) bool { return strings.HasPrefix(line, "warning untimed-rows") })
			if !slices.Equal(got[1:], want) {
				t.Fatalf("%+v, %+v: got\n%s\nwant\n%s", manner, options, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	})
}

func TestTuningNeverChangesWhereAReadFails(t *testing.T) {
	var failures int
	forSeeds(t, 60, func(t *testing.T, m *model) {
		t.Helper()
		for range 3 {
			f := m.files[pick(m.random, pick(m.random, m.plan.Partitions...).ScanTasks...).Object.ID]
			f.incidents = map[int]incident{m.random.IntN(len(f.rows) + 1): {fault.New(fault.CorruptFile, "it is damaged"), true}}
		}
		want := transcript(t.Context(), m.plan, newOpener(m.files, manner{maxRows: 100}), core.Options{Partitions: 1}, true)
		if strings.HasPrefix(want[len(want)-1], "error") {
			failures++
		}
		for range 3 {
			manner, options := randomTuning(m.random)
			manner.clever = false // Damage in rows that are pruned need not surface.
			opener := newOpener(m.files, manner)
			got := transcript(t.Context(), m.plan, opener, options, true)
			opener.checkReleased(t)
			if !slices.Equal(got, want) {
				t.Fatalf("%+v, %+v: got\n%s\nwant\n%s", manner, options, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	})
	if failures == 0 {
		t.Error("no read failed")
	}
}

func TestEndingEarlyReleasesEverything(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, m *model) {
		t.Helper()
		m.plan.Limit = nil
		for _, ending := range []string{"close", "break", "cancel", "panic"} {
			manner, options := randomTuning(m.random)
			opener := newOpener(m.files, manner)
			ctx, cancel := context.WithCancel(t.Context())
			result := must(core.Execute(ctx, m.plan, opener, options))
			if m.random.IntN(2) == 0 {
				synctest.Wait()
			}
			if ending == "close" {
				result.Close()
				result.Close()
			} else {
				endEarly(t, result, m.random.IntN(4), ending, cancel)
			}
			opener.checkReleased(t)
			cancel()
		}
	})
}

func endEarly(t *testing.T, result *core.Result, batches int, ending string, cancel func()) {
	t.Helper()
	defer func() {
		if cause := recover(); cause != nil && cause != ending {
			panic(cause)
		}
	}()
	var last error
	for batch, err := range result.Batches() {
		if last = err; err != nil {
			continue
		}
		batch.Release()
		switch batches--; {
		case batches >= 0:
		case ending == "break":
			return
		case ending == "panic":
			panic(ending)
		default:
			cancel()
		}
	}
	if batches < 0 && (batches != -1 || !errors.Is(last, fault.Canceled) || !errors.Is(last, context.Canceled)) {
		t.Errorf("a canceled read gave %d more batches and the error %v", -1-batches, last)
	}
}
