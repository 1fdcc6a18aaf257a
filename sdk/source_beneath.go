package sdk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/beneath"
)

// OpenFileIn is [OpenFile] for a path relative to a folder. If the path or a link leads out
// of the folder, it fails with outside-root, and so does the opening of a sibling.
func OpenFileIn(folder, path string) (*FileSource, error) {
	file, err := beneath.Open(folder, path)
	if err != nil {
		return nil, openFault(err)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(openFault(err), file.Close())
	}
	if !info.Mode().IsRegular() {
		return nil, errors.Join(errIrregular, file.Close())
	}
	return &FileSource{file: file, root: folder, path: path, name: filepath.Base(path), size: info.Size()}, nil
}

// Stat describes the open file, wherever its path leads by now.
func (s *FileSource) Stat() (fs.FileInfo, error) { return s.file.Stat() }

// privateCopy returns a path in which nobody can swap a link.
func (s *FileSource) privateCopy(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.private == "" {
		folder, err := os.MkdirTemp("", "unspool-copy-")
		if err == nil {
			err = s.copyTo(ctx, filepath.Join(folder, s.name))
		}
		if err != nil {
			_ = os.RemoveAll(folder)
			return "", fault.From(err, fault.StorageError)
		}
		s.private = folder
	}
	return filepath.Join(s.private, s.name), nil
}

func (s *FileSource) copyTo(ctx context.Context, path string) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	// Between two files the system does the copying, or shares their blocks.
	const step = 64 << 20
	_, err = s.file.Seek(0, io.SeekStart)
	for left := s.size; left > 0 && err == nil; left -= step {
		if err = context.Cause(ctx); err == nil {
			_, err = io.CopyN(out, s.file, min(left, step))
		}
	}
	return errors.Join(err, out.Close())
}
