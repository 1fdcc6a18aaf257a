package storage

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/unspool/unspool/core/fault"
)

// staging keeps unpacked and downloaded copies on disk, since decoders read at any offset. A copy
// outlives its use, because planning and reading open a file one after the other.
type staging struct {
	mu     sync.Mutex
	folder string
	closed bool
	// copies is in order of last use.
	copies []*stagedCopy
}

// maxIdleBytes bounds the copies that are not in use, besides the last one.
// Each counts as at least minCopyBytes, which bounds their number too.
const maxIdleBytes, minCopyBytes = 1 << 30, 128 << 10

type stagedCopy struct {
	id    string
	users int // guarded by staging.mu

	// lock is held while the fields below are set.
	lock   chan struct{}
	path   string
	size   int64
	damage *fault.Error
}

// A filler writes a copy, and returns a warning if it is incomplete.
type filler func(io.Writer) (damage *fault.Error, err error)

// open opens the copy with that id, which fill makes if there is none.
func (s *staging) open(ctx context.Context, id string, fill filler) (*Object, error) {
	c, err := s.acquire(ctx, id, fill)
	if err != nil {
		return nil, err
	}
	o, err := disk{}.open(ctx, c.path, true)
	if err != nil {
		s.release(c)
		return nil, err
	}
	o.Damage, o.release = c.damage, func() { s.release(c) }
	return o, nil
}

func (s *staging) acquire(ctx context.Context, id string, fill filler) (*stagedCopy, error) {
	s.mu.Lock()
	i := slices.IndexFunc(s.copies, func(c *stagedCopy) bool { return c.id == id })
	if i < 0 {
		i, s.copies = len(s.copies), append(s.copies, &stagedCopy{id: id, lock: make(chan struct{}, 1)})
	}
	c := s.copies[i]
	c.users++
	s.mu.Unlock()

	var err error
	select {
	case <-ctx.Done():
		err = fault.From(context.Cause(ctx), fault.Canceled)
	case c.lock <- struct{}{}:
		if c.path == "" {
			err = s.fill(c, fill)
		}
		<-c.lock
	}
	if err != nil {
		s.release(c)
		return nil, err
	}
	return c, nil
}

func (s *staging) fill(c *stagedCopy, fill filler) error {
	file, err := s.create()
	if err != nil {
		return err
	}
	w := &stagingWriter{file: file}
	damage, err := fill(w)
	if closeErr := file.Close(); err == nil && closeErr != nil {
		err = stagingFault(closeErr)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // Closing the store tries again.
		return err
	}
	c.path, c.size, c.damage = file.Name(), w.size, damage
	return nil
}

func (s *staging) create() (file *os.File, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fault.New(fault.Canceled, "the registry has been closed")
	}
	if s.folder == "" {
		if s.folder, err = os.MkdirTemp("", "unspool-unpacked-"); err != nil {
			return nil, stagingFault(err)
		}
	}
	if file, err = os.CreateTemp(s.folder, ""); err != nil {
		return nil, stagingFault(err)
	}
	return file, nil
}

func (s *staging) release(c *stagedCopy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.users--
	others := slices.DeleteFunc(s.copies, func(other *stagedCopy) bool { return other == c })
	var idle int64
	for i, other := range slices.Backward(others) {
		if other.users > 0 {
			continue
		}
		if idle += max(other.size, minCopyBytes); idle > maxIdleBytes || other.path == "" {
			_ = os.Remove(other.path) // Closing the store tries again.
			others[i] = nil
		}
	}
	s.copies = append(slices.DeleteFunc(others, func(other *stagedCopy) bool { return other == nil }), c)
}

func (s *staging) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return os.RemoveAll(s.folder)
}

type stagingWriter struct {
	file *os.File
	size int64
}

func (w *stagingWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.size += int64(n); err != nil {
		return n, stagingFault(err)
	}
	return n, nil
}

func stagingFault(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.New(fault.StorageError, "it cannot be unpacked or copied into %s: %w; set TMPDIR to a folder with room", os.TempDir(), err)
}
