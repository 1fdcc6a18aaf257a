package scaffold

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
)

func TestSourceThatCannotBeFound(t *testing.T) {
	other := t.TempDir()
	must(t, os.WriteFile(filepath.Join(other, "go.mod"), []byte("module other\ngo 1.26\n"), 0o600))
	_, trimmed := builtFrom(modulePath + "/internal/app/scaffold/sdk.go")
	_, moved := builtFrom(filepath.Join(t.TempDir(), "internal", "scaffold", "sdk.go"))
	_, wrong := FindSDK(other)
	for _, err := range []error{trimmed, moved, wrong} {
		if !errors.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), "--sdk") {
			t.Errorf("got %v, want a request for --sdk", err)
		}
	}
}

func TestRequirements(t *testing.T) {
	found := directives("module m\r\nrequire a v1 // why\nrequire (\n\t// c v3\n\tb v2 // indirect\n)\ntool (\n\td\n)\n")
	if got := found["require"]; !slices.Equal(got, []string{"a v1", "b v2"}) {
		t.Errorf("got %q", got)
	}
}

func TestARefusalWritesNothing(t *testing.T) {
	sdk, err := FindSDK("../../..")
	must(t, err)
	dir := t.TempDir()
	for _, name := range []string{"", "Rover", "../up", "a b", "1st", `a"b`} {
		if err := (Module{name, Go, sdk}).Write(dir); !errors.Is(err, fault.InvalidRequest) {
			t.Errorf("the name %q gives %v", name, err)
		}
	}
	for _, taken := range []string{"README.md", "testdata"} {
		path := filepath.Join(dir, taken)
		must(t, os.WriteFile(path, []byte("mine"), 0o600))
		err := Module{"rover", Go, sdk}.Write(dir)
		files, _ := os.ReadDir(dir)
		if content, _ := os.ReadFile(path); err == nil || len(files) != 1 || string(content) != "mine" {
			t.Errorf("with a file %s: got %v, and the files %v", taken, err, files)
		}
		must(t, os.Remove(path))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
