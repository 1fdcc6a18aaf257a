package sdk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/beneath"
)

// A FileSource is a [Source] on the local disk.
type FileSource struct {
	file       *os.File
	path, name string
	size       int64
	// root, if set, is a folder that path is relative to, and must not lead out of.
	root string

	mu       sync.Mutex
	siblings []*FileSource
	// private is the folder of the copy that LocalPath has made.
	private string
}

// OpenFile opens a local file as a source, as a test of a decoder needs to.
func OpenFile(path string) (*FileSource, error) {
	// Opening a pipe would wait for its writer, so the kind of file is checked first.
	info, err := os.Stat(path)
	if err != nil {
		return nil, openFault(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errIrregular
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, openFault(err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, openFault(err)
	}
	return &FileSource{file: file, path: path, name: filepath.Base(path), size: info.Size()}, nil
}

var errIrregular = fault.New(fault.InvalidRequest, "it is not a regular file; a log is read at many offsets, so save a stream to a file first")

func openFault(err error) error {
	if outside := beneath.Escaped(err); outside != nil {
		return outside
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.SourceNotFound, "there is no such file; check the path")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.New(fault.StorageError, "the file cannot be read: %w", err)
}

// ReadAt implements [Source].
func (s *FileSource) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fault.New(fault.CorruptFile, "the decoder was led to the offset %d", offset)
	}
	n, err := s.file.ReadAt(p, offset)
	switch {
	case err == nil:
	case !errors.Is(err, io.EOF):
		err = openFault(err)
	case offset+int64(n) < s.size:
		err = fault.New(fault.StorageError, "the file became shorter while it was being read; read it again")
	}
	return n, err
}

// Size implements [Source].
func (s *FileSource) Size() int64 { return s.size }

// Name implements [Source].
func (s *FileSource) Name() string { return s.name }

// CurrentSize implements [Source].
func (s *FileSource) CurrentSize(context.Context) (int64, error) {
	info, err := s.file.Stat()
	if err != nil {
		return 0, openFault(err)
	}
	return info.Size(), nil
}

// Sibling implements [Source].
func (s *FileSource) Sibling(_ context.Context, name string) (Source, error) {
	if name != filepath.Base(name) || !filepath.IsLocal(name) {
		return nil, fault.New(fault.InvalidRequest, "%q is not the name of a file in the same folder", name)
	}
	open := OpenFile
	if s.root != "" {
		open = func(path string) (*FileSource, error) { return OpenFileIn(s.root, path) }
	}
	sibling, err := open(filepath.Join(filepath.Dir(s.path), name))
	if err != nil {
		f := fault.From(err, fault.StorageError)
		f.Message = name + ": " + f.Message
		return nil, f
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.siblings = append(s.siblings, sibling)
	return sibling, nil
}

// LocalPath implements [Source].
func (s *FileSource) LocalPath(ctx context.Context) (string, error) {
	if s.root != "" || s.moved() {
		return s.privateCopy(ctx)
	}
	return s.path, nil
}

// moved reports whether the file has been renamed, replaced or removed since it was opened.
func (s *FileSource) moved() bool {
	open, openErr := s.file.Stat()
	named, err := os.Stat(s.path)
	return openErr == nil && (err != nil || !os.SameFile(open, named))
}

// Close closes the file and its siblings.
func (s *FileSource) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := errors.Join(s.file.Close(), os.RemoveAll(s.private))
	for _, sibling := range s.siblings {
		err = errors.Join(err, sibling.Close())
	}
	s.siblings = nil
	return err
}
