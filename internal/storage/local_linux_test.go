package storage

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestARewriteThatKeepsItsTimeNeverSharesALastingID(t *testing.T) {
	path, seen := filepath.Join(t.TempDir(), "log"), map[string]bool{}
	identify := func() Identity {
		identity, err := disk{}.identify(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		return identity
	}
	for i := range byte(5) {
		if err := os.WriteFile(path, []byte{i}, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
		identity := identify()
		if !identity.Lasting || seen[identity.ID] {
			t.Fatalf("version %d has %+v", i, identity)
		}
		seen[identity.ID] = true
	}
}
