package scaffold

import (
	"bytes"
	"errors"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
)

func TestSourceThatCannotBeFound(t *testing.T) {
	other := t.TempDir()
	must(t, os.WriteFile(filepath.Join(other, "go.mod"), []byte("module other\ngo 1.26\n"), 0o600))
	for _, dir := range []string{other, t.TempDir()} {
		if _, err := SDKIn(dir, "."); !errors.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), "--sdk") {
			t.Errorf("got %v, want a request for --sdk", err)
		}
	}
}

func TestANamedSourceKeepsItsKindOfPath(t *testing.T) {
	root, err := filepath.Abs("../../..")
	must(t, err)
	for _, c := range []struct{ source, module, want string }{
		{root, "new", root},
		{"../../..", "new", "../../../.."},
		{"../../..", "../../../new", "../"},
		{"../../..", "../../../..", "./" + filepath.Base(root)},
	} {
		sdk, err := SDKIn(c.source, c.module)
		if must(t, err); sdk.Dir != c.want {
			t.Errorf("%s from %s is %q, want %q", c.source, c.module, sdk.Dir, c.want)
		}
	}
}

// A package that the SDK comes to import must be added to the embedded source.
func TestTheEmbeddedSDKHasAllThatItImports(t *testing.T) {
	sdk, err := EmbeddedSDK()
	must(t, err)
	packages, importers := map[string]bool{}, map[string]string{}
	for _, f := range sdk.files {
		if path.Ext(f.path) != ".go" {
			continue
		}
		packages[path.Dir(f.path)] = true
		parsed, err := parser.ParseFile(token.NewFileSet(), f.path, f.content, parser.ImportsOnly)
		must(t, err)
		for _, spec := range parsed.Imports {
			if within, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), modulePath); ok {
				importers[sdkFolder+within] = f.path
			}
		}
	}
	if importers[sdkFolder+"/internal/wire"] == "" {
		t.Fatal("no imports were found")
	}
	for imported, importer := range importers {
		if !packages[imported] {
			t.Errorf("%s imports %s, which source.go in the module's root does not embed", importer, imported)
		}
	}
}

func TestGoTemplatesAreFormatted(t *testing.T) {
	for _, kind := range []Kind{Encoding, Record, Batch} {
		files, err := Module{"rover", kind, Go, &SDK{}}.files()
		must(t, err)
		for _, f := range files {
			if formatted, err := format.Source(f.content); path.Ext(f.path) == ".go" && !bytes.Equal(formatted, f.content) {
				t.Errorf("%s of the kind %s is not as gofmt writes it (%v)", f.path, kind, err)
			}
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
	sdk, err := EmbeddedSDK()
	must(t, err)
	dir := t.TempDir()
	for _, name := range []string{"", "Rover", "../up", "a b", "1st", `a"b`} {
		if err := (Module{name, Record, Go, sdk}).Write(dir); !errors.Is(err, fault.InvalidRequest) {
			t.Errorf("the name %q gives %v", name, err)
		}
	}
	for _, taken := range []string{"README.md", "testdata", sdkFolder} {
		path := filepath.Join(dir, taken)
		must(t, os.WriteFile(path, []byte("mine"), 0o600))
		err := Module{"rover", Record, Go, sdk}.Write(dir)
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
