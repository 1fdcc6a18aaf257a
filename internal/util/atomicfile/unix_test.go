//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/unspool/unspool/core/fault"
)

func expectMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	check(t, err)
	if info.Mode() != want {
		t.Errorf("got mode %v, want %v", info.Mode(), want)
	}
}

func TestPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o027))
	check(t, start(t, "out", "a").Commit())
	expectMode(t, "out", 0o640)
	check(t, os.Chmod("out", 0o664))
	check(t, start(t, "out", "b").Commit())
	expectMode(t, "out", 0o664)
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.Mkdir("links", 0o755))
	check(t, os.Symlink("../real", "links/out"))
	for _, content := range []string{"dangling", "existing"} {
		check(t, start(t, "links/out", content).Commit())
		expectContent(t, "real", content)
	}
	check(t, os.Symlink("loop", "loop"))
	if _, err := Create("loop"); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("got %v", err)
	}
}

func TestPipesAreWrittenDirectly(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, syscall.Mkfifo("pipe", 0o600))
	reader, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	f := start(t, "pipe", "rows")
	got := make([]byte, 4)
	if _, err := reader.Read(got); err != nil || string(got) != "rows" {
		t.Errorf("got %q, %v", got, err)
	}
	check(t, reader.Close())
	_, err = f.Write(got)
	for _, err := range []error{err, f.Commit()} {
		if !errors.Is(err, fault.OutputError) || !errors.Is(err, syscall.EPIPE) {
			t.Errorf("got %v", err)
		}
	}
	expectMode(t, "pipe", fs.ModeNamedPipe|0o600)
}
