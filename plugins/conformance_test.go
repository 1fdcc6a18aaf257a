package plugins_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/unspool/unspool/plugins"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

var bundled registry.Bundled

func TestMain(m *testing.M) {
	bundled = registry.Bundle(plugins.All()...)
	os.Exit(m.Run())
}

func TestConformanceInProcess(t *testing.T) {
	for _, d := range plugins.All() {
		conform(t, d)
	}
}

func TestConformanceAsPlugins(t *testing.T) {
	r, err := registry.New(registry.Config{Bundled: bundled})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	for _, local := range plugins.All() {
		d, err := r.Decoder(t.Context(), local.Descriptor().Name)
		if err != nil {
			t.Fatal(err)
		}
		conform(t, d)
	}
}

// conform checks a decoder on the examples and the fixtures that have its extensions.
func conform(t *testing.T, d sdk.Decoder) {
	t.Helper()
	format := d.Descriptor()
	examples, _ := filepath.Glob(filepath.Join("..", "examples", "data", "*"))
	fixtures, _ := filepath.Glob(filepath.Join(format.Name, "testdata", "*"))
	if format.Name == "tum" { // It has no package of its own.
		fixtures = []string{filepath.Join("testdata", "poses.tum")}
	}
	samples := slices.DeleteFunc(append(examples, fixtures...), func(path string) bool {
		return !slices.Contains(format.Extensions, filepath.Ext(path))
	})
	if len(samples) == 0 {
		t.Errorf("there is no sample for %s in examples/data or its testdata", format.Name)
	}
	for _, path := range samples {
		t.Run(format.Name+"/"+filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			decodertest.Run(t, d, path)
		})
	}
}
