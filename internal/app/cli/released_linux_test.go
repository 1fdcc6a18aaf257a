package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The first release wrote testdata/released in this folder, from logs of this time.
const releasedRoot = "/srv/unspool-released"

var releasedTime = time.Unix(1_700_000_000, 0)

// A released is a copy of testdata/released.
type released struct {
	*testing.T
	root string
}

func copyReleased(t *testing.T) released {
	t.Helper()
	t.Parallel()
	r := released{t, t.TempDir()}
	noError(t, os.CopyFS(r.root, os.DirFS("testdata/released")))
	for _, name := range namesIn(r.path("logs")) {
		noError(t, os.Chtimes(r.path("logs/"+name), releasedTime, releasedTime))
	}
	return r
}

func (r released) path(name string) string { return filepath.Join(r.root, name) }

// text returns a file, with its paths leading into the copy.
func (r released) text(name string) string {
	r.Helper()
	data, err := os.ReadFile(r.path(name))
	noError(r.T, err)
	return strings.ReplaceAll(string(data), releasedRoot, r.root)
}

func (r released) run(args ...string) string {
	r.Helper()
	return runIn(r.T, r.root, args...)
}

func (r released) execute(plan string) string {
	r.Helper()
	putFile(r.T, r.path("moved.json"), plan)
	return r.run("exec", "moved.json")
}

func (r released) wantRows(got, name string) {
	r.Helper()
	if want := r.text(name); got != want {
		r.Errorf("got\n%swant those of %s:\n%s", got, name, want)
	}
}

func TestReleasedPlan(t *testing.T) {
	r := copyReleased(t)
	r.wantRows(r.execute(r.text("plan.json")), "plan.jsonl")
}

func TestReleasedSlices(t *testing.T) {
	r := copyReleased(t)
	var plans []json.RawMessage
	noError(t, json.Unmarshal([]byte(r.text("slices.json")), &plans))
	var rows strings.Builder
	for _, plan := range plans {
		rows.WriteString(r.execute(string(plan)))
	}
	r.wantRows(rows.String(), "plan.jsonl")

	putFile(t, r.path("logs/run.mcap"), strings.Replace(r.text("logs/run.mcap"), "Sample", "Simple", 1))
	r.wantRefusal("source-changed", "exec", "moved.json")
}

func (r released) wantRefusal(phrase string, args ...string) {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), "unspool", args...)
	cmd.Dir = r.root
	if told, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(told), phrase) {
		r.Errorf("got %v and %s, want a failure with %q", err, told, phrase)
	}
}

func TestReleasedFlightTickets(t *testing.T) {
	r := copyReleased(t)
	s := startServing(t, r.root)
	var got, want []int64
	for ticket := range strings.Lines(r.text("tickets.jsonl")) {
		got = append(got, s.mustRead(strings.TrimSpace(ticket)).index...)
	}
	for row := int64(2); row < 15; row++ {
		want = append(want, 1000+10*row)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the times %v, want %v", got, want)
	}
}

func TestReleasedLake(t *testing.T) {
	r := copyReleased(t)
	r.wantRows(r.run("read", "lake/a"), "lake.jsonl")
	// Its files do not record their topic, but its journal does.
	r.wantRows(r.run("read", "lake", "-t", "/a"), "lake.jsonl")
	r.wantRows(r.run("follow", "lake", "-t", "/a", "--once", "--checkpoint", "lake.checkpoint"), "lake.jsonl")
	sync := []string{"sync", "logs/run.mcap", "logs/run.bag", "-o", "lake"}
	if got := r.run(sync...); !strings.HasPrefix(got, "0 converted, 2 unchanged, 0 removed, 0 failed") {
		t.Errorf("with the same logs: %s", got)
	}
	// Sync replaces only the outputs that it knows for its own.
	noError(t, os.Chtimes(r.path("logs/run.bag"), time.Now(), time.Now()))
	if got := r.run(sync...); !strings.HasPrefix(got, "1 converted, 1 unchanged, 0 removed, 0 failed") {
		t.Errorf("with a changed log: %s", got)
	}
	r.wantRows(r.run("read", "lake/a"), "lake.jsonl")
}

func TestReleasedLakeWithoutItsJournal(t *testing.T) {
	r := copyReleased(t)
	noError(t, os.RemoveAll(r.path("lake/.unspool-sync")))
	r.wantRows(r.run("read", "lake", "-t", "/a"), "lake.jsonl")
	r.wantRows(r.run("read", "lake", "-t", "a"), "lake.jsonl")
	r.wantRows(r.run("read", "lake/a", "-t", "/any"), "lake.jsonl")
}

// grow gives a follower the whole of its log, and returns its checkpoint with that log's inode.
func (r released) grow(extension, checkpoint string) string {
	r.Helper()
	live := r.path(fmt.Sprintf("follow/%s/run.%[1]s", extension))
	noError(r.T, os.Rename(r.path("logs/run."+extension), live))
	info, err := os.Stat(live)
	noError(r.T, err)
	inode := fmt.Sprint(`"inode":`, info.Sys().(*syscall.Stat_t).Ino)
	return regexp.MustCompile(`"inode":\d+`).ReplaceAllString(r.text("follow/"+extension+"/"+checkpoint), inode)
}

func TestReleasedCheckpoints(t *testing.T) {
	for extension, topic := range map[string]string{"mcap": "/a", "bag": "/a", "ulg": "gyro/1", "csv": "run"} {
		folder := "follow/" + extension
		follow := []string{"follow", folder + "/run." + extension, "-t", topic, "--checkpoint", "checkpoint", "-o", folder + "/out", "--once"}
		parts := func(r released) []string {
			names, _ := filepath.Glob(r.path(folder + "/out/*"))
			return names
		}
		t.Run(extension+" within a poll", func(t *testing.T) {
			r := copyReleased(t)
			putFile(t, r.path("checkpoint"), r.grow(extension, "checkpoint"))
			r.run(follow...)
			r.run(follow...) // By now it has the new version.
			r.wantRows(readParts(t, parts(r)), folder+"/rows.jsonl")
		})
		t.Run(extension+" after a poll", func(t *testing.T) {
			r := copyReleased(t)
			checkpoint := r.grow(extension, "checkpoint.first")
			putFile(t, r.path("checkpoint"), checkpoint)
			r.wantRefusal("newer than the checkpoint", follow...)
			noError(t, os.Remove(parts(r)[1]))
			putFile(t, r.path("checkpoint"), strings.Replace(checkpoint, `7,"partition"`, `9,"partition"`, 1))
			r.wantRefusal("the checkpoint is damaged", follow...)
			putFile(t, r.path("checkpoint"), checkpoint)
			r.run(follow...)
			r.wantRows(readParts(t, parts(r)), folder+"/rows.jsonl")
		})
	}
}
