//go:build unix

package registry_test

import (
	"os"
	"testing"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
)

func TestAFileOverwrittenDuringARead(t *testing.T) {
	t.Parallel()
	r, path := newRegistry(t, registry.Config{}), spec{Rows: 50, Warns: true}.file(t)
	c := collector{onBatch: func(*collector) error { return os.WriteFile(path, spec{Rows: 60, Warns: true}.bytes(), 0o600) }}
	wantFault(t, c.read(t.Context(), r, "toy", path), fault.SourceChanged, "overwritten")
	if c.wantRows(t, 10); len(c.warnings) != 1 {
		t.Errorf("warnings came after the change: %q", c.warnings)
	}
}

func TestAFileThatGrowsDuringARead(t *testing.T) {
	t.Parallel()
	r, path := newRegistry(t, registry.Config{}), spec{Rows: 50}.file(t)
	recorder := get(os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0))
	c := collector{onBatch: func(*collector) error { _, err := recorder.WriteString("more"); return err }}
	must(c.read(t.Context(), r, "toy", path))
	c.wantRows(t, 50)
	must(recorder.Close())
}

func TestAReadKeepsToTheFileThatItOpened(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(string) error{
		"removed":  os.Remove,
		"replaced": func(path string) error { return os.Rename(spec{Rows: 60}.file(t), path) },
	} {
		t.Run(name, func(t *testing.T) {
			r, path := newRegistry(t, registry.Config{}), spec{Rows: 50}.file(t)
			d := get(r.Open(t.Context(), core.OpenRequest{URI: path, Format: "toy", Topic: "a"}))
			must(change(path))
			// A crash makes the plugin open the file anew.
			var c collector
			wantFault(t, c.read(t.Context(), r, "toy", spec{Do: "exit", In: "open"}.file(t)), fault.PluginCrashed)
			must(d.Read(t.Context(), core.ReadRequest{}, &c))
			c.wantRows(t, 50)
			must(d.Close())
		})
	}
}
