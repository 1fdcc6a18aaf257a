//go:build unix

package registry_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// A described decoder is there only to be detected.
type described struct {
	sdk.Decoder
	descriptor sdk.Descriptor
}

func (d described) Descriptor() sdk.Descriptor { return d.descriptor }

var picky = described{descriptor: sdk.Descriptor{Name: "picky", Extensions: []string{".log", ".txt"}, Probe: func(name string, head []byte) sdk.Verdict {
	switch {
	case name == "panic.csv" || name == "panic":
		panic("a bug")
	case bytes.HasSuffix(head, []byte("mine")):
		return sdk.Mine
	case bytes.HasPrefix(head, []byte("launch")):
		return sdk.NotMine
	}
	return sdk.Unsure
}}}

func TestProbes(t *testing.T) {
	table := described{descriptor: sdk.Descriptor{Name: "table", Extensions: []string{".txt", ".csv"}}}
	dir := t.TempDir()
	install(dir, "picky", become("picky"))
	for _, config := range []registry.Config{
		{InProcess: []sdk.Decoder{picky, table}},
		{Dirs: []string{dir}, Fallback: []sdk.Decoder{table}},
	} {
		r := newRegistry(t, config)
		for _, c := range []struct {
			name, content, format string
			kind                  fault.Kind
		}{
			{"a.log", "anything", "picky", ""},
			{"a.log", "launch", "", fault.UnsupportedFormat},
			{"a.txt", "launch", "table", ""},
			{"a.csv", strings.Repeat(" ", sdk.ProbeBytes-4) + "mine, and more", "picky", ""},
			{"a", "mine", "picky", ""},
			{"a.log", "toy!mine", "toy", ""},
			{"panic.csv", "a,b", "table", ""},
			{"panic", "a,b", "", fault.PluginCrashed},
		} {
			format, err := r.Detect(t.Context(), writeFile(t, c.name, []byte(c.content)))
			if format != c.format || c.kind != "" && !errors.Is(err, c.kind) {
				t.Errorf("%s with %.10q: got %q and %v, want %q %s", c.name, c.content, format, err, c.format, string(c.kind))
			}
		}
	}
}
