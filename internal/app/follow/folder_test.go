package follow

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/unspool/unspool/stream"
)

// A kill seldom falls between a commit and the rename after it, so that state is made here.
func TestRecoveryFinishesWhatIsCommittedAndRemovesTheRest(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "checkpoint")
	last := outputFile{Dir: []byte(dir), Follower: "ours", Number: 3}
	note, _ := json.Marshal(last)
	other := outputFile{Dir: last.Dir, Follower: "theirs", Number: 4}
	for name, text := range map[string]string{
		path:          `unspool-checkpoint 1` + "\n" + `{"changes":{"offset_version":1,"query":{"a":"b"}},"note":` + string(note) + "}\n",
		last.staged(): "committed", last.next().staged(): "not committed", other.staged(): "another follower's",
		filepath.Join(dir, "."+filepath.Base(last.next().staged())+".ABCDEFGHIJ.tmp"): "half written",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	checkpoint, err := stream.OpenCheckpoint(path)
	if err != nil {
		t.Fatal(err)
	}
	defer checkpoint.Close()
	for range 2 {
		_, err := NewFolder(checkpoint, dir, Roll{}, false)
		if names, _ := filepath.Glob(filepath.Join(dir, "*")); err != nil || !slices.Equal(names, []string{other.staged(), last.path()}) {
			t.Errorf("got %v, %v", names, err)
		}
	}
}
