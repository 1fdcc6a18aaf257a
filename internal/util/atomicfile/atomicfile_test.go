package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, path, content string) *File {
	t.Helper()
	f, err := Create(path)
	check(t, err)
	t.Cleanup(f.Abort)
	_, err = f.Write([]byte(content))
	check(t, err)
	return f
}

func expectContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func expectEntries(t *testing.T, folder string, want int) {
	t.Helper()
	if got, err := os.ReadDir(folder); err != nil || len(got) != want {
		t.Errorf("got %v, %v; want %d entries", got, err, want)
	}
}

func TestFileAppearsOnCommit(t *testing.T) {
	t.Chdir(t.TempDir())
	path := strings.Repeat("é", 120)
	f := start(t, path, "new")
	if _, err := os.Stat(path); err == nil {
		t.Error("the file exists before Commit")
	}
	check(t, f.Commit())
	f.Abort()
	expectContent(t, path, "new")
	expectEntries(t, ".", 1)
}

func TestAbortKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	check(t, start(t, path, "old").Commit())
	f := start(t, path, "new")
	f.Abort()
	if f.Commit() == nil {
		t.Error("Commit succeeds after Abort")
	}
	expectContent(t, path, "old")
	expectEntries(t, filepath.Dir(path), 1)
}

func TestFailedCommitLeavesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	f := start(t, path, "new")
	check(t, os.MkdirAll(filepath.Join(path, "taken"), 0o755))
	if err := f.Commit(); !errors.Is(err, fault.OutputError) {
		t.Errorf("got %v", err)
	}
	expectEntries(t, filepath.Dir(path), 1)
}

func TestErrorsNameThePathAndARemedy(t *testing.T) {
	folder := t.TempDir()
	for path, remedy := range map[string]string{folder: "name a file", filepath.Join(folder, "no", "out"): "create its folder"} {
		_, err := Create(path)
		if !errors.Is(err, fault.OutputError) || !strings.HasPrefix(err.Error(), path+": ") ||
			!strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), ".tmp") {
			t.Errorf("got %v", err)
		}
	}
}
