package storage

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/unspool/unspool/core/fault"
)

func TestAnUnpackedFileHasThePinOfItsWrapper(t *testing.T) {
	f, packed := newRemoteFixture(t), pack("gz", lines(1))
	path := filepath.Join(t.TempDir(), "a.csv.gz")
	must(os.WriteFile(path, packed, 0o600))
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		ranged(packed)(w, r)
	})
	for _, name := range []string{path, address} {
		stored, unpacked := get(f.openStored(t.Context(), name, true)), get(f.Open(t.Context(), name))
		if got, want := get(unpacked.Pin()), get(stored.Pin()); got != want || got == "" {
			t.Errorf("%s: got the pin %q, want %q", name, got, want)
		}
		must(errors.Join(stored.Close(), unpacked.Close()))
		if _, err := unpacked.packed.ReadAt(make([]byte, 1), 0); name == path && err == nil {
			t.Error("the wrapper is still open")
		}
	}
	before := get(f.Open(t.Context(), path))
	pin := get(before.Pin())
	must(before.Close())
	must(os.WriteFile(path, pack("gz", lines(2)), 0o600))
	if _, err := f.OpenPinned(t.Context(), path, pin); !errors.Is(err, fault.SourceChanged) {
		t.Errorf("after a rewrite: got %v, want source-changed", err)
	}
}
