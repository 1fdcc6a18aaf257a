package catalog_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/storage/s3test"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

func TestArchiveListsLikeItsFolder(t *testing.T) {
	const text = "t,x\n1,2\n"
	var zipped, tarred, wrapped bytes.Buffer
	z, ta, gz := zip.NewWriter(&zipped), tar.NewWriter(&tarred), gzip.NewWriter(&wrapped)
	for _, name := range []string{"./run/a 1.csv", "../run/b.csv", "run/.hidden", "__MACOSX/run/c.csv"} {
		w, _ := z.Create(name)
		_ = ta.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})
		_, _ = io.WriteString(io.MultiWriter(w, ta), text)
	}
	_ = ta.WriteHeader(&tar.Header{Name: "run/link.csv", Typeflag: tar.TypeSymlink, Linkname: "b.csv"})
	_, _ = z.Close(), ta.Close()
	_, _ = gz.Write(tarred.Bytes())
	_ = gz.Close()
	dir := t.TempDir()
	archives := map[string][]byte{"a.zip": zipped.Bytes(), "a.tar": tarred.Bytes(), "a.tgz": wrapped.Bytes(), "cut.zip": zipped.Bytes()[:zipped.Len()-30], "cut.tar": tarred.Bytes()[:2048]}
	for name, data := range archives {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	r, err := registry.New(registry.Config{})
	if err != nil {
		t.Fatal(err)
	}
	later := storage.New(scan.Limits{})
	defer func() { _, _ = r.Close(), later.Close() }()
	for name := range archives {
		for _, source := range []string{filepath.Join(dir, name), filepath.Join(dir, "[ac]"+name[1:]), server.URL + "/" + name + "?token=1"} {
			var names []string
			warned := false
			for f, err := range catalog.List(t.Context(), r, []string{source}, catalog.Config{OnWarning: func(w *fault.Error) { warned = w.Kind == fault.TruncatedFile }}) {
				if err != nil {
					t.Fatal(source, err)
				}
				names = append(names, checkMember(t, later, f.URI, text))
			}
			if !slices.Equal(names, []string{"a 1.csv", "b.csv"}) || warned != strings.HasPrefix(name, "cut") {
				t.Errorf("%s lists %q, with a warning: %v", source, names, warned)
			}
		}
	}
	for f, err := range catalog.List(t.Context(), r, []string{dir}, catalog.Config{}) {
		if err != nil || archives[f.Relative] == nil {
			t.Errorf("the folder lists %q, %v", f.Relative, err)
		}
	}
}

// checkMember opens a member, its sibling and its pin, and returns its name.
func checkMember(t *testing.T, store *storage.Store, uri, text string) string {
	t.Helper()
	o, err := store.Open(t.Context(), uri)
	if err != nil {
		t.Fatal(uri, err)
	}
	sibling, err := o.Sibling(t.Context(), "b.csv")
	pin, pinErr := o.Pin()
	if err != nil || pinErr != nil || sibling.Size() != o.Size() || string(o.Head) != text || o.Damage != nil {
		t.Errorf("%s: %q, %v, %v, %v", uri, o.Head, o.Damage, err, pinErr)
	}
	name := o.Name()
	_ = o.Close()
	if o, err = store.OpenPinned(t.Context(), uri, pin); err != nil {
		t.Fatal(uri, err)
	}
	_ = o.Close()
	if _, err = store.OpenPinned(t.Context(), uri, "1-1-1-1-1"); !errors.Is(err, fault.SourceChanged) {
		t.Errorf("%s with another's pin: %v", uri, err)
	}
	return name
}

func zipOf(name string) []byte {
	var data bytes.Buffer
	z := zip.NewWriter(&data)
	must(io.WriteString(must(z.Create(name)), "t,x\n1,2\n"))
	_ = z.Close()
	return data.Bytes()
}

func relativeNames(t *testing.T, r *registry.Registry, source, format string) string {
	t.Helper()
	var names []string
	for f, err := range catalog.List(t.Context(), r, []string{source}, catalog.Config{Format: format}) {
		if err != nil {
			return string(fault.From(err, "").Kind)
		}
		names = append(names, f.Relative)
	}
	return strings.Join(names, " ")
}

func TestArchiveHidesNoPrefix(t *testing.T) {
	server := s3test.Start(t)
	server.Setenv()
	server.Put("run/x.zip", zipOf("member.csv"))
	server.Put("run/x.zip/key.csv", []byte("t,x\n1,2\n"))
	server.Put("run/y.zip", zipOf("member.csv"))
	r := must(registry.New(registry.Config{}))
	t.Cleanup(func() { _ = r.Close() })
	for source, want := range map[string]string{
		"run/": "x.zip x.zip/key.csv y.zip", "run/x.zip/": "key.csv", "run/x.zip/key.csv": "key.csv",
		"run/x.zip": string(fault.InvalidRequest), "run/y.zip": "member.csv",
	} {
		if got := relativeNames(t, r, server.URI(source), ""); got != want {
			t.Errorf("%s lists %q, want %q", source, got, want)
		}
	}
}

type magicDecoder struct {
	guesser
	magic string
}

func (d magicDecoder) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{Name: "packed", Version: "1", Magic: []string{d.magic}}
}

func TestFormatGetsTheArchiveThatItClaims(t *testing.T) {
	f := newFolder(t)
	f.write("logs/a.zip", string(zipOf("member.csv")))
	for _, c := range []struct{ magic, format, source, want string }{
		{"PK\x03\x04", "", "logs/a.zip", "a.zip"},
		{"PK\x03\x04", "", "logs/*.zip", "a.zip"},
		{"OTHER", "packed", "logs/a.zip", "a.zip"},
		{"OTHER", "", "logs/a.zip", "member.csv"},
	} {
		r := must(registry.New(registry.Config{InProcess: []sdk.Decoder{magicDecoder{magic: c.magic}}}))
		if got := relativeNames(t, r, c.source, c.format); got != c.want {
			t.Errorf("%q lists %q", c, got)
		}
		if _, err := catalog.Open(t.Context(), r, []string{"logs"}, catalog.Config{Format: c.format}); (err == nil) != (c.want == "a.zip") {
			t.Errorf("%q, in its folder: %v", c, err)
		}
		_ = r.Close()
	}
}
