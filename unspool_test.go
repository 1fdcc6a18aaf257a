package unspool

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
)

const drive = "examples/data/drive.mcap"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, source string, options *Options) *Logs {
	t.Helper()
	logs := must(Open(t.Context(), []string{source}, options))
	t.Cleanup(func() { _ = logs.Close() })
	return logs
}

func drain(rows *Rows) (count int64, _ error) {
	for batch, err := range rows.Batches() {
		if err != nil {
			return count, err
		}
		count += batch.NumRows()
		batch.Release()
	}
	return count, nil
}

func TestACutFileWarnsOnceWithOrWithoutACallback(t *testing.T) {
	whole, cut := must(os.ReadFile(drive)), filepath.Join(t.TempDir(), "cut.mcap")
	if err := os.WriteFile(cut, whole[:len(whole)*3/4], 0o600); err != nil {
		t.Fatal(err)
	}
	calls := 0
	for _, options := range []*Options{nil, {OnWarning: func(*Error) { calls++ }}} {
		rows := must(open(t, cut, options).Read(t.Context(), Query{Topic: "/imu"}))
		count, warnings := must(drain(rows)), rows.Warnings()
		if count == 0 || len(warnings) != 1 || warnings[0].Kind != fault.TruncatedFile {
			t.Errorf("got %d rows and %v", count, warnings)
		}
	}
	if calls != 1 {
		t.Errorf("the callback ran %d times", calls)
	}
	if _, err := Open(t.Context(), []string{cut}, &Options{OnDamage: FailOnDamage}); !errors.Is(err, fault.CorruptFile) {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentReadsKeepTheirOwnWarnings(t *testing.T) {
	logs := open(t, drive, nil)
	var reads sync.WaitGroup
	for i := range 8 {
		reads.Go(func() {
			query, wantRows, wantWarnings := Query{Topic: "/imu"}, int64(500), 0
			if i%2 == 1 {
				query.Start, wantRows, wantWarnings = At(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)), 0, 1
			}
			rows := must(logs.Read(t.Context(), query))
			if count := must(drain(rows)); count != wantRows || len(rows.Warnings()) != wantWarnings {
				t.Errorf("read %d: got %d rows and %v", i, count, rows.Warnings())
			}
		})
	}
	reads.Wait()
}

func TestWarningsAreBoundedByKind(t *testing.T) {
	calls := 0
	warnings := &warningList{onAdd: func(*Error) { calls++ }}
	for i := range 2 * maxWarningsPerKind {
		warnings.add(fault.New(fault.CorruptFile, "chunk %d", i))
	}
	warnings.add(fault.New(fault.TruncatedFile, "cut"))
	if kept := len(warnings.all()); kept != maxWarningsPerKind+1 || calls != 2*maxWarningsPerKind+1 {
		t.Errorf("kept %d, and passed on %d", kept, calls)
	}
}

func TestAPlanIsStoredAsAnyOther(t *testing.T) {
	plan := must(open(t, drive, nil).Plan(t.Context(), Query{Topic: "/imu"}))
	got := must(core.ParsePlan(must(json.Marshal(plan))))
	if !reflect.DeepEqual(must(json.Marshal(got)), must(json.Marshal(plan.Plan))) {
		t.Errorf("got %+v", got)
	}
}

func TestAnInstalledPluginReplacesABundledDecoder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the plugin is a shell script")
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, registry.ExecutableName("mcap")), []byte("#!/bin/sh\nexit 3\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("UNSPOOL_PLUGIN_PATH", dir)
	_, err := Open(t.Context(), []string{drive}, &Options{Format: "mcap"})
	if !errors.Is(err, fault.PluginCrashed) {
		t.Errorf("got %v", err)
	}
}

func TestMisuseIsAnError(t *testing.T) {
	logs := open(t, drive, nil)
	plan := must(logs.Plan(t.Context(), Query{Topic: "/imu"}))
	if err := errors.Join(logs.Close(), logs.Close(), (*Logs)(nil).Close()); err != nil {
		t.Fatal(err)
	}
	_, topics := logs.Topics(t.Context())
	_, read := plan.Read(t.Context())
	_, noSources := Open(t.Context(), nil, nil)
	_, noFolder := Open(t.Context(), []string{drive}, &Options{PluginDirs: []string{drive}})
	for i, err := range []error{topics, read, noSources, noFolder} {
		if !errors.Is(err, fault.InvalidRequest) {
			t.Errorf("%d: got %v", i, err)
		}
	}
}

func TestAtClampsDistantTimes(t *testing.T) {
	for when, want := range map[time.Time]int64{{}: math.MinInt64, time.Unix(1, 2): 1e9 + 2, time.Unix(1e11, 0): math.MaxInt64} {
		if got := At(when).Nanos; got != want {
			t.Errorf("%v: got %d", when, got)
		}
	}
}
