package stream_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/stream"
)

// threeCommits returns a checkpoint with a row in each commit, whose number is its note.
func threeCommits(t *testing.T) (r *rig, path string) {
	t.Helper()
	r, path = newRig(t, catalog.Query{}), filepath.Join(t.TempDir(), "checkpoint")
	c := must(stream.OpenCheckpoint(path))
	defer c.Close()
	r.append("a.csv", header)
	s, offset := r.open()
	for n := range 3 {
		r.append("a.csv", first)
		r.check(s.Wait(t.Context()))
		epoch := must(s.Plan(t.Context(), offset))
		for batch, err := range epoch.Batches(t.Context()) {
			must(batch, err).Release()
		}
		offset = epoch.Offset()
		r.check(c.Commit(offset, json.RawMessage(strconv.Itoa(n+1))))
	}
	return r, path
}

// reopen returns "refused", or the note and whether there is a warning.
func (r *rig) reopen(path, text string) string {
	r.Helper()
	r.check(os.WriteFile(path, []byte(text), 0o600))
	c, err := stream.OpenCheckpoint(path)
	if errors.Is(err, fault.InvalidRequest) {
		return "refused"
	}
	r.check(err)
	defer c.Close()
	if c.Warning() != nil {
		return string(c.Note()) + " with a warning"
	}
	return string(c.Note())
}

// inVersion1 takes away the checksums and numbers.
func inVersion1(text string) string {
	return regexp.MustCompile(`(?m)^\w{8} \d+ `).ReplaceAllString(strings.Replace(text, "checkpoint 2", "checkpoint 1", 1), "")
}

func TestNoDamageToACheckpointPassesInSilence(t *testing.T) {
	r, path := threeCommits(t)
	whole := contents(path)
	for i := range len(whole) {
		// No checksum covers the header or a line's end, so each of their bits is tried.
		unsummed := i < strings.IndexByte(whole, '\n') || whole[i] == '\n'
		for bit := range 8 {
			if !unsummed && bit != i%8 {
				continue
			}
			flipped := []byte(whole)
			flipped[i] ^= 1 << bit
			if got := r.reopen(path, string(flipped)); got != "refused" {
				t.Fatalf("with bit %d of byte %d changed: %s", bit, i, got)
			}
		}
		if got := r.reopen(path, whole[:i]); got != "refused" && !strings.HasSuffix(got, "warning") && i < len(whole)-1 {
			t.Fatalf("cut at byte %d: %s", i, got)
		}
	}
}

func TestWhatBecomesOfACheckpoint(t *testing.T) {
	r, path := threeCommits(t)
	whole := contents(path)
	lines, old := strings.SplitAfter(whole, "\n"), inVersion1(whole)
	for name, c := range map[string]struct{ text, beside, alone string }{
		"saved by an editor":      {"\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n") + "\r\n", "3", "3"},
		"a crash in a commit":     {whole + lines[3][:40], "3", "3 with a warning"},
		"cut in the last commit":  {whole[:len(whole)-9], "refused", "2 with a warning"},
		"an older copy":           {lines[0] + lines[1] + lines[2], "2 with a warning", "2"},
		"empty":                   {"", "refused", ""},
		"without a middle line":   {lines[0] + lines[1] + lines[3], "refused", "refused"},
		"without the first line":  {lines[0] + lines[2] + lines[3], "refused", "refused"},
		"marked as version 1":     {strings.Replace(whole, "checkpoint 2", "checkpoint 1", 1), "refused", "refused"},
		"marked as version 3":     {strings.Replace(whole, "checkpoint 2", "checkpoint 3", 1), "refused", "refused"},
		"version 1":               {old, "3 with a warning", "3"},
		"version 1, marked as 2":  {strings.Replace(old, "checkpoint 1", "checkpoint 2", 1), "refused", "refused"},
		"version 1, cut":          {old[:len(old)-9], "refused", "2 with a warning"},
		"version 1, a wrong key":  {strings.Replace(old, `"row"`, `"rov"`, 1), "refused", "refused"},
		"version 1, a file twice": {strings.Replace(old, `{"0":`, `{"1":`, 1), "refused", "refused"},
		"version 1, lines joined": {strings.Replace(old, "}\n{", "} {", 1), "refused", "refused"},
	} {
		beside, alone := r.reopen(path, c.text), r.reopen(filepath.Join(t.TempDir(), "copy"), c.text)
		if beside != c.beside || alone != c.alone {
			t.Errorf("%s: got %q beside its lock file and %q without, want %q and %q", name, beside, alone, c.beside, c.alone)
		}
	}

	r.check(os.Remove(path))
	c := must(stream.OpenCheckpoint(path))
	if !c.Offset().IsZero() || c.Warning() == nil {
		t.Error("a deleted checkpoint must start anew, with a warning")
	}
	_, initial := r.open()
	r.check(c.Commit(initial, json.RawMessage("4")))
	c.Close()
	if got := r.reopen(path, contents(path)); got != "4" {
		t.Errorf("its successor: %s", got)
	}
}

func TestARowCountOfVersion1IsHeldAgainstThePosition(t *testing.T) {
	r, path := threeCommits(t)
	old := inVersion1(contents(path))
	r.append("a.csv", strings.Repeat(first, 5))
	for row, isSound := range map[string]bool{"3": true, "2": false, "7": false} {
		r.check(os.WriteFile(path, []byte(strings.Replace(old, `"row":3`, `"row":`+row, 1)), 0))
		c := must(stream.OpenCheckpoint(path))
		c.Close()
		s, _ := r.open()
		if _, err := s.Plan(t.Context(), c.Offset()); isSound && err != nil || !isSound && !errors.Is(err, fault.InvalidRequest) {
			t.Errorf("at row %s: %v", row, err)
		}
	}
}
