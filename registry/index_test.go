//go:build unix

package registry_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// An indexedToy adds a byte to the file NAME.passes for each open without its index.
type indexedToy struct{ toy }

func newIndexedToy() indexedToy { return indexedToy{toy{name: "indexed", version: "1"}} }

func (d indexedToy) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{Name: d.name, Version: d.version, Capabilities: []sdk.Capability{sdk.CanKeepIndex}}
}

// toyIndex is larger than a gRPC message is by default.
func toyIndex() []byte { return bytes.Repeat([]byte("index"), 1<<20) }

func (d indexedToy) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	if len(config.Index) == 0 {
		passes := get(os.OpenFile(get(src.LocalPath(ctx))+".passes", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
		get(passes.WriteString("."))
		must(passes.Close())
	} else if !bytes.Equal(config.Index, toyIndex()) {
		panic("the host gave a damaged index")
	}
	f, err := d.toy.Open(ctx, src, config)
	return indexedFile{f}, err
}

type indexedFile struct{ sdk.File }

func (indexedFile) Index(context.Context) ([]byte, error) { return toyIndex(), nil }

func withIndexedToy(t *testing.T) registry.Config {
	t.Helper()
	dir := t.TempDir()
	install(dir, "indexed", become("indexed"))
	return registry.Config{Dirs: []string{dir}}
}

func wantPasses(t *testing.T, path string, want int) {
	t.Helper()
	if got := len(get(os.ReadFile(path + ".passes"))); got != want {
		t.Fatalf("the file was listed %d times, want %d", got, want)
	}
}

func readIndexed(t *testing.T, r *registry.Registry, path string) {
	t.Helper()
	var c collector
	if err := c.read(t.Context(), r, "indexed", path); err != nil || len(c.rows) != 25 {
		t.Errorf("got %d rows and %v", len(c.rows), err)
	}
}

func TestAnIndexIsKeptUntilItIsDamagedOrStale(t *testing.T) {
	t.Parallel()
	config, path := withIndexedToy(t), spec{Rows: 25}.file(t)
	config.CacheDir = t.TempDir()
	// Nothing is kept on disk about a file that has only just been written.
	age := func(by time.Duration) { must(os.Chtimes(path, time.Time{}, time.Now().Add(-by))) }
	runs := func(passes int) {
		t.Helper()
		for range 2 {
			readIndexed(t, newRegistry(t, config), path)
			wantPasses(t, path, passes)
		}
	}
	age(time.Hour)
	get(newRegistry(t, config).DescribeSpans(t.Context(), path, "indexed", nil))
	runs(1)

	kept := get(filepath.Glob(filepath.Join(config.CacheDir, "indexes-v1", "*")))[0]
	data := get(os.ReadFile(kept))
	data[len(data)/2]++
	must(os.WriteFile(kept, data, 0o600))
	get(newRegistry(t, config).Describe(t.Context(), path, "indexed", nil))
	wantPasses(t, path, 1) // A description needs no index.
	runs(2)

	age(time.Minute)
	runs(3)
}

func TestOneRunListsAFileOnceWithoutACache(t *testing.T) {
	t.Parallel()
	inProcess := get(registry.New(registry.Config{InProcess: []sdk.Decoder{newIndexedToy()}}))
	defer func() { must(inProcess.Close()) }()
	for _, r := range []*registry.Registry{newRegistry(t, withIndexedToy(t)), inProcess} {
		path := spec{Rows: 25}.file(t)
		var reads sync.WaitGroup
		for range 4 {
			reads.Go(func() { readIndexed(t, r, path) })
		}
		reads.Wait()
		readIndexed(t, r, path)
		wantPasses(t, path, 1)
	}
}

func TestAStretchListsAFinishedFileOnce(t *testing.T) {
	t.Parallel()
	r, path := get(registry.New(registry.Config{InProcess: []sdk.Decoder{newIndexedToy()}})), spec{Rows: 25}.file(t)
	defer func() { must(r.Close()) }()
	stretch := get(r.Stretch(t.Context(), registry.StretchRequest{URI: path, Format: "indexed", Finished: true}))
	readIndexed(t, r.Through(stretch), path)
	wantPasses(t, path, 1)
}
