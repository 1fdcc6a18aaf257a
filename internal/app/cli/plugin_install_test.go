package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

func TestInstallSaysWhichDecoderCounts(t *testing.T) {
	name := registry.ExecutableName("mcap")
	built, earlier, target := filepath.Join(t.TempDir(), name), filepath.Join(t.TempDir(), name), filepath.Join(t.TempDir(), name)
	h := &host{config: registry.Config{Dirs: []string{filepath.Dir(built), filepath.Dir(earlier), filepath.Dir(target)}}}
	plugin := registry.Plugin{Descriptor: sdk.Descriptor{Name: "mcap"}, Origin: built, SHA256: "ab12", Overrides: []string{earlier, target, "bundled"}}
	text := h.describeInstalled(plugin, target)
	for _, want := range []string{built + " is earlier", earlier + " is earlier", "It replaces", "overrides the bundled mcap", "--plugin-sha256 mcap=ab12"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestInstallDoesNotWriteThroughALink(t *testing.T) {
	dir := t.TempDir()
	source, linked, target := filepath.Join(dir, "source"), filepath.Join(dir, "linked"), filepath.Join(dir, "target")
	for _, path := range []string{source, linked} {
		if err := os.WriteFile(path, []byte(path), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(linked, target); err != nil {
		t.Skip("this system makes no links:", err)
	}
	if _, err := new(host).copyExecutable(source, target, firstLine{}); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{target: source, linked: linked} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
}
