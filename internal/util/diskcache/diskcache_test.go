package diskcache

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func TestDamageIsAMiss(t *testing.T) {
	c := Cache{filepath.Join(t.TempDir(), "new"), 1 << 20}
	if c.Put("a", []byte("value")); string(c.Get("a")) != "value" {
		t.Fatalf("got %q", c.Get("a"))
	}
	sound, _ := os.ReadFile(c.path("a"))
	for i := range sound {
		changed := slices.Clone(sound)
		changed[i] ^= 1
		for _, damaged := range [][]byte{sound[:i], changed} {
			if err := os.WriteFile(c.path("a"), damaged, 0o600); err != nil || c.Get("a") != nil {
				t.Fatalf("%q gives %q and %v", damaged, c.Get("a"), err)
			}
		}
	}
	if err := os.WriteFile(c.path("b"), sound, 0o600); err != nil || c.Get("b") != nil {
		t.Errorf("another key's file gives %q and %v", c.Get("b"), err)
	}
}

func TestSharedUseIsRightAndBounded(t *testing.T) {
	c := Cache{t.TempDir(), 8 * 4096}
	var users sync.WaitGroup
	for user := range 4 {
		users.Go(func() {
			for i := range 100 {
				key := fmt.Sprint(i)
				want := bytes.Repeat([]byte(key), 500)
				if c.Put(key, want); user == 0 && i%20 == 0 {
					_ = os.RemoveAll(c.Folder)
				}
				if got := c.Get(key); got != nil && !bytes.Equal(got, want) {
					t.Errorf("%s gives %q", key, got)
				}
			}
		})
	}
	users.Wait()
	c.Put("last", nil)
	if entries, _ := os.ReadDir(c.Folder); len(entries) == 0 || len(entries) > 8 {
		t.Errorf("there are %d files", len(entries))
	}
}
