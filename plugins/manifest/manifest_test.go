package manifest_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/manifest"
	"github.com/unspool/unspool/sdk/decodertest"
)

func TestSlipsAreNamed(t *testing.T) {
	const head = "manifest_version: 1\nname: a\nextensions: [.a]\n"
	for text, want := range map[string]string{
		"":                               "manifest_version is missing",
		"manifest_version: 2\nx: 1":      "upgrade",
		"manifest_version: 1\n\tname: a": "not valid YAML",
		"manifest_version: 1":            "name is missing",
		"manifest_version: 1\nname: a\nextensions: .a":  "line 3: this must be a list",
		"manifest_version: 1\nname: a\nextensions: [a]": "dot",
		head: "exactly one",
		head + "command: {run: [cat, {path}], output: csv}":                 "line 4: this must be text; put quotes",
		head + "command: {run: ['cat {path}'], output: csv}":                "no shell",
		head + "command: {run: [cat, '{path}'], output: xml}":               "arrow, csv, jsonl, mcap",
		head + "command: {run: [./absent, '{path}'], output: csv}":          "./absent, which cannot be read",
		head + "command: {run: [cat, '{path}'], output: csv}\n---\n" + head: "second document",
	} {
		path := filepath.Join(t.TempDir(), "unspool-decoder-a.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := manifest.Load(path, nil); !errors.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestEveryFileThatCountsChangesTheSumAndIsInstalled(t *testing.T) {
	const head = "manifest_version: 1\nname: a\nextensions: [.a]\n"
	for body, counted := range map[string][]string{
		"layout: {header: ../src/log.h, include_dirs: [../lib], record: {struct: s, time: t, time_unit: s}}": {"src/log.h", "src/config.h", "lib/types/time.h"},
		"command: {run: [own-tool, --map=car.dbc, '{path}'], files: [../lib], output: csv}":                  {"bin/own-tool", "m/car.dbc", "lib/types/time.h"},
	} {
		root := t.TempDir()
		t.Setenv("PATH", filepath.Join(root, "bin"))
		project := fstest.MapFS{
			"m/a.yaml":         {Data: []byte(head + body)},
			"m/car.dbc":        {},
			"bin/own-tool":     {Mode: 0o755},
			"src/log.h":        {Data: []byte("#include \"config.h\"\n#include <types/time.h>\nstruct s { stamp t; char a[N]; };\n")},
			"src/config.h":     {Data: []byte("#define N 4\n")},
			"lib/types/time.h": {Data: []byte("typedef int stamp;\n")},
		}
		if err := os.CopyFS(root, project); err != nil {
			t.Fatal(err)
		}
		sum := func(path string) string {
			_, sum, err := manifest.Load(path, nil)
			if err != nil {
				t.Fatal(err)
			}
			return sum
		}
		path, installed := filepath.Join(root, "m/a.yaml"), filepath.Join(t.TempDir(), "a.yaml")
		for _, name := range counted {
			before := sum(path)
			if err := os.WriteFile(filepath.Join(root, name), append(project[name].Data, '\n'), 0o600); err != nil || sum(path) == before {
				t.Errorf("a change of %s keeps the sum: %v", name, err)
			}
		}
		if err := manifest.Install(path, installed); err != nil || sum(installed) != sum(path) {
			t.Errorf("%s: the copy differs: %v", body, err)
		}
	}
}

func TestTheDumpToolInCPlusPlus(t *testing.T) {
	if _, err := exec.LookPath("c++"); err != nil {
		t.Skip("there is no C++ compiler")
	}
	source, plugins := t.TempDir(), t.TempDir()
	if err := os.CopyFS(source, os.DirFS("../../examples/plugins/dump")); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("c++", "-Wall", "-Werror", "-o", filepath.Join(source, "cart-dump"), filepath.Join(source, "dump.cpp")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	_, want, err := manifest.Load(filepath.Join(source, "unspool-decoder-cart.yaml"), nil)
	installed, cache := filepath.Join(plugins, "unspool-decoder-cart.yaml"), t.TempDir()
	installErr := manifest.Install(filepath.Join(source, "unspool-decoder-cart.yaml"), installed)
	if err := errors.Join(err, installErr, os.Remove(filepath.Join(source, "cart-dump"))); err != nil {
		t.Fatal(err)
	}
	decoder, sum, err := manifest.Load(installed, func(int64) string { return cache })
	if err != nil || sum != want {
		t.Fatalf("the copy has the sum %s, not %s: %v", sum, want, err)
	}
	report, err := decodertest.Check(t.Context(), decoder, filepath.Join(source, "sample.cart"), decodertest.Config{})
	if err != nil || len(report.Failures()) > 0 || report.Topics != 2 || report.Rows != 102 {
		t.Errorf("%+v, %v", report, err)
	}
	if err := manifest.Uninstall(installed); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(plugins); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
