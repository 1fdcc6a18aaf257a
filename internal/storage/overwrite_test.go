package storage

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

func writeAt(path string, data []byte, offset int) {
	file := get(os.OpenFile(path, os.O_WRONLY, 0))
	get(file.WriteAt(data, int64(offset)))
	must(file.Close())
}

func TestAWatchTellsGrowthFromOverwriting(t *testing.T) {
	const blankAt = 16
	for _, size := range []int{1000, 2 << 20} {
		data, other := noise(size), noise(size+1)
		clear(data[blankAt : blankAt+8])
		rewrite := func(parts ...[]byte) func(string) {
			return func(path string) { must(os.WriteFile(path, slices.Concat(parts...), 0o600)) }
		}
		for name, c := range map[string]struct {
			change      func(path string)
			overwritten bool
		}{
			"left alone": {func(string) {}, false},
			"grown":      {func(path string) { writeAt(path, other, size) }, false},
			"closed by its recorder": {func(path string) {
				writeAt(path, other, size)
				writeAt(path, []byte("position"), blankAt)
			}, false},
			"made read-only": {func(path string) { must(os.Chmod(path, 0o400)) }, false},
			"touched":        {func(path string) { must(os.Chtimes(path, time.Now(), time.Now())) }, size > wholeSampleBytes},

			"cut":                {func(path string) { must(os.Truncate(path, int64(size-1))) }, true},
			"the same size":      {rewrite(other[:size]), true},
			"larger":             {rewrite(other), true},
			"with the same ends": {rewrite(data[:size/4], other[:size/2], data[size/4*3:], other), true},
			"in one byte":        {func(path string) { writeAt(path, []byte{^data[size/7]}, size/7) }, true},
			"under its old time": {func(path string) {
				then := get(os.Stat(path)).ModTime()
				rewrite(other[:size])(path)
				must(os.Chtimes(path, then, then))
			}, true},
		} {
			f := newFixture(t, scan.Limits{})
			path := f.write("a", data)
			must(os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
			o := get(f.Open(t.Context(), path))
			watch := o.Watch()
			watch.SampleThroughout()
			must(watch.Check())
			c.change(path)
			if err := watch.Check(); c.overwritten && !errors.Is(err, fault.SourceChanged) || !c.overwritten && err != nil {
				t.Errorf("%d bytes, %s: got %v", size, name, err)
			}
			must(o.Close())
		}
	}
}

func TestAWatchMayAllowUpdates(t *testing.T) {
	const size = 1 << 20
	f := newFixture(t, scan.Limits{})
	path := f.write("a", noise(size))
	o := get(f.Open(t.Context(), path))
	watch := o.Watch()
	watch.AllowUpdates()
	writeAt(path, make([]byte, size/8), 0)
	must(watch.Check())
	writeAt(path, make([]byte, size/2), 0)
	if err := watch.Check(); !errors.Is(err, fault.SourceChanged) {
		t.Errorf("with half of it overwritten: got %v", err)
	}
	must(o.Close())
}

func TestAReplacedFileKeepsItsBytes(t *testing.T) {
	f := newFixture(t, scan.Limits{})
	path := f.write("a", lines(1))
	o := get(f.Open(t.Context(), path))
	watch := o.Watch()
	must(os.Rename(f.write("b", lines(2)), path))
	if got := get(os.ReadFile(get(o.LocalPath(t.Context())))); !bytes.Equal(got, lines(1)) || !o.Moved() || watch.Check() != nil {
		t.Errorf("got %d bytes, moved %t and %v", len(got), o.Moved(), watch.Check())
	}
	must(o.Close())
}
