// Package scratch makes temporary files that the system removes when they are closed or their
// process ends, even if it is killed.
package scratch

import (
	"errors"
	"io/fs"
	"os"

	"github.com/unspool/unspool/core/fault"
)

// A File has no name that another process could open. Its errors are storage-error.
type File struct{ file *os.File }

// Create returns an empty file in the folder for temporary files.
func Create() (*File, error) {
	file, err := create(os.TempDir())
	if err != nil {
		return nil, explain(err)
	}
	return &File{file}, nil
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, explain(err)
}

// ReadAt treats the end of the file as an error too.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	return n, explain(err)
}

// Close frees the file's space.
func (f *File) Close() error { return f.file.Close() }

func explain(err error) error {
	if err == nil {
		return nil
	}
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err
	}
	return fault.New(fault.StorageError, "rows that do not fit in memory cannot be kept in %s: %w; set %s to a folder with room, or raise --memory",
		os.TempDir(), err, folderVariable)
}
