package stream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/atomicfile"
)

const (
	// A journal is rewritten once it has grown by its first size and this much.
	journalSlack = 256 << 10
	// Windows keeps other handles from reading the locked bytes at the start of the lock file.
	lockedBytes = 1
)

// A Checkpoint is a file that holds the last committed offset, for one process at a time.
// A commit appends only what has changed, so its cost does not grow with the finished files.
type Checkpoint struct {
	path string
	lock *flock.Flock

	journal
	warning *fault.Error
	// room is how many bytes may be appended. Below zero, the next commit rewrites the file.
	room int
}

// OpenCheckpoint locks the checkpoint at path, by a file beside it that ends in ".lock", and
// reads it if it exists. One that is held already, or is damaged, is refused.
func OpenCheckpoint(path string) (*Checkpoint, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fault.New(fault.InvalidRequest, "a checkpoint is a regular file; name another").InFile(path)
	}
	// The file has one lock, by whatever link it is reached.
	target, _ := filepath.EvalSymlinks(path)
	c := &Checkpoint{path: path, lock: flock.New(cmp.Or(target, path)+".lock", flock.SetPermissions(0o666)), room: -1}
	if locked, err := c.lock.TryLock(); err != nil {
		return nil, c.failure(err)
	} else if !locked {
		return nil, fault.New(fault.OutputError, "another follower holds this checkpoint; stop that one, or name another checkpoint").InFile(path)
	}
	if err := c.load(); err != nil {
		c.Close()
		return nil, c.failure(err)
	}
	atomicfile.RemoveLeftovers(path)
	return c, nil
}

// load reads the file, and compares its last commit's number with the one in the lock file.
// That tells a file which was emptied or truncated from one that a crash interrupted.
func (c *Checkpoint) load() error {
	data, err := os.ReadFile(c.path)
	exists, torn := !errors.Is(err, fs.ErrNotExist), false
	if err == nil && len(data) > 0 { // mktemp leaves an empty one.
		c.journal, torn, err = parseJournal(data)
	}
	if err != nil && exists {
		return err
	}
	last := c.lastNumber()
	doubt := ""
	switch behind := c.number < last; {
	case behind && !exists:
		doubt = "the checkpoint that was here is gone, so the stream starts anew: rows come again, or with --from are passed over"
	case behind && len(data) == 0:
		return damaged("it has been emptied")
	case behind && torn:
		return damaged("its last commit is cut short")
	case behind:
		doubt = "the checkpoint is older than the last one that was written here, so the rows since then come again"
	case torn && last == 0:
		doubt = "the checkpoint ends in half a commit; unless a crash left it so, the rows of that commit come again"
	}
	if doubt != "" {
		c.warning = fault.New(fault.OutputError, "%s", doubt).InFile(c.path)
	}
	c.number = max(c.number, last) // The first commit rewrites the file, so no gap shows.
	return nil
}

// lastNumber returns what recordNumber has written, or zero.
func (c *Checkpoint) lastNumber() uint64 {
	f, err := os.Open(c.lock.Path())
	if err != nil {
		return 0
	}
	defer f.Close() //nolint:errcheck // It is only read.
	var number uint64
	_, _ = fmt.Fscanf(io.NewSectionReader(f, lockedBytes, 64), "commit %d\n", &number)
	return number
}

// recordNumber follows a commit. It may fail or be lost, since a number that is too low only
// lets an older checkpoint pass.
func (c *Checkpoint) recordNumber() {
	if f, err := os.OpenFile(c.lock.Path(), os.O_WRONLY, 0); err == nil {
		_, _ = f.WriteAt(fmt.Appendf(nil, "commit %d\n", c.number), lockedBytes)
		_ = f.Close()
	}
}

// Warning returns nil, unless the checkpoint may have gone back: it has been deleted, or
// replaced by an older copy. Rows that were committed then come again.
func (c *Checkpoint) Warning() *fault.Error { return c.warning }

// Offset returns the last offset that was committed, or the zero one if there is none.
func (c *Checkpoint) Offset() Offset { return c.offset }

// Note returns what was committed with the offset.
func (c *Checkpoint) Note() json.RawMessage { return c.note }

// Commit durably stores an offset together with a note, which may be nil: both or neither.
// An output that names its staged work in the note, and finishes that after the commit and
// after a restart, gets each row exactly once.
func (c *Checkpoint) Commit(o Offset, note json.RawMessage) error {
	changes, changed := o.changesSince(c.offset)
	if !changed && bytes.Equal(note, c.note) {
		return nil
	}
	write := c.append
	if c.room < 0 {
		changes, _ = o.changesSince(Offset{})
		write = c.rewrite
	}
	line, err := commit{changes, note, c.number + 1}.line()
	if err == nil {
		err = write(line)
	}
	if err != nil {
		c.room = -1 // Nothing may follow half a line.
		return c.failure(err)
	}
	c.journal = journal{o, note, c.number + 1}
	c.recordNumber()
	return nil
}

func (c *Checkpoint) append(line []byte) error {
	f, err := os.OpenFile(c.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	c.room -= len(line)
	_, err = f.Write(line)
	return errors.Join(err, f.Sync(), f.Close())
}

func (c *Checkpoint) rewrite(line []byte) error {
	f, err := atomicfile.Create(c.path)
	if err != nil {
		return err
	}
	c.room = len(line) + journalSlack
	_, _ = f.Write(append(fmt.Appendf(nil, checkpointHeader, checkpointVersion), line...)) // Commit returns the error.
	return f.Commit()
}

// Close gives up the lock.
func (c *Checkpoint) Close() { _ = c.lock.Unlock() } // The process's end does so too.

func (c *Checkpoint) failure(err error) error {
	if _, hasKind := errors.AsType[*fault.Error](err); !hasKind {
		err = fault.New(fault.OutputError, "the checkpoint cannot be used: %w; choose a folder that exists and that you may write to", err)
	}
	return fault.From(err, fault.OutputError).InFile(c.path)
}
