package manifest_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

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
		"manifest_version: 1\nname: A":   "lower-case",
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
		if _, _, err := manifest.Load(path, ""); !errors.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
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
	_, want, err := manifest.Load(filepath.Join(source, "unspool-decoder-cart.yaml"), "")
	installed, installErr := manifest.Install(filepath.Join(source, "unspool-decoder-cart.yaml"), plugins)
	if err := errors.Join(err, installErr, os.Remove(filepath.Join(source, "cart-dump"))); err != nil {
		t.Fatal(err)
	}
	decoder, sum, err := manifest.Load(installed, t.TempDir())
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
