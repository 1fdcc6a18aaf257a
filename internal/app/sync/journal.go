package sync

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
)

// A journal is a file of entries, to which each change adds one line. The last line
// about a source counts. It is safe for concurrent use.
type journal struct {
	folder *folder
	file   *os.File

	mu      sync.Mutex
	entries map[string]*lake.Entry
	lines   int
	// err is the first failed write. It may have left half a line, so none may follow.
	err error
}

func openJournal(f *folder) (*journal, error) {
	j := &journal{folder: f, entries: map[string]*lake.Entry{}}
	data, err := f.root.ReadFile(lake.JournalName)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = j.rewrite()
	case err == nil:
		if err := j.load(data); err != nil {
			return nil, err.InFile(f.pathOf(lake.JournalName))
		}
		if !bytes.HasSuffix(data, []byte("\n")) {
			err = j.rewrite()
		}
	}
	if err == nil {
		j.file, err = f.root.OpenFile(lake.JournalName, os.O_WRONLY|os.O_APPEND, 0)
	}
	if err != nil {
		return nil, f.failure(lake.JournalName, err)
	}
	return j, nil
}

func (j *journal) load(data []byte) *fault.Error {
	damaged := func(line int) *fault.Error {
		return fault.New(fault.OutputError, "line %d is damaged, so it is unknown which files sync wrote; restore it, or sync to an empty folder", line)
	}
	header, data, _ := bytes.Cut(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\n"))
	number, isJournal := strings.CutPrefix(strings.TrimSpace(string(header)), lake.JournalMagic)
	switch version, _ := strconv.Atoi(number); {
	case !isJournal || version < 1:
		return damaged(1)
	case version > lake.JournalVersion:
		return fault.New(fault.OutputError, "it has version %d, and this unspool knows %d; use a newer one, or sync to an empty folder", version, lake.JournalVersion)
	}
	for line := range bytes.Lines(data) {
		switch e := lake.ParseEntry(bytes.TrimRight(line, "\r\n")); {
		case e != nil:
			j.apply(e)
		case bytes.HasSuffix(line, []byte("\n")) && len(bytes.TrimSpace(line)) > 0:
			// A last line without its end was being written at a kill, and nothing relies on it.
			return damaged(j.lines + 2)
		default:
			j.lines++
		}
	}
	return nil
}

func (j *journal) apply(e *lake.Entry) {
	if j.lines++; e.Place == "" {
		delete(j.entries, e.Source)
	} else {
		j.entries[e.Source] = e
	}
}

// record adds entries. A power loss may undo that, until flush has returned.
func (j *journal) record(entries ...*lake.Entry) error {
	var lines []byte
	for _, e := range entries {
		lines = append(lines, e.Line()...)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err != nil {
		return j.err
	}
	if _, err := j.file.Write(lines); err != nil {
		j.err = j.folder.failure(lake.JournalName, err)
		return j.err
	}
	for _, e := range entries {
		j.apply(e)
	}
	return nil
}

func (j *journal) flush() error {
	err := j.folder.failure(lake.JournalName, j.file.Sync())
	j.mu.Lock()
	defer j.mu.Unlock()
	j.err = cmp.Or(j.err, err)
	return j.err
}

func (j *journal) failure() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}

// compact ends the journal's use. It drops the lines that no longer count once they are
// a third of all, so each pays for at most two that are written again.
func (j *journal) compact() error {
	if j.err != nil || 2*j.lines <= 3*len(j.entries) {
		return j.err
	}
	j.close() // Windows cannot replace a file that is open.
	return j.folder.failure(lake.JournalName, j.rewrite())
}

func (j *journal) rewrite() error {
	staged, err := j.folder.stage(func(w io.Writer) error {
		out := bufio.NewWriter(w)
		_, _ = fmt.Fprintf(out, "%s%d\n", lake.JournalMagic, lake.JournalVersion) // Flush returns the error.
		for _, source := range slices.Sorted(maps.Keys(j.entries)) {
			_, _ = out.Write(j.entries[source].Line())
		}
		return out.Flush()
	})
	if err != nil {
		return err
	}
	j.lines = len(j.entries)
	return j.folder.install(staged, lake.JournalName)
}

func (j *journal) close() { _ = j.file.Close() } // What had to last has been flushed.
