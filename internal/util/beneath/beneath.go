// Package beneath opens files within a folder. No path or link leads out of it, even one
// that changes meanwhile.
package beneath

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/unspool/unspool/core/fault"
)

// Open opens a file or a folder for reading. It does not wait for the writer of a pipe.
func Open(folder, path string) (*os.File, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // Nothing was written.
	return root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Escaped returns an outside-root fault if err is the refusal of an [os.Root], or else nil.
func Escaped(err error) error {
	// The os package does not export this error.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Err.Error() == "path escapes from parent" {
		return fault.New(fault.OutsideRoot, "a link leads out of the root; only a relative link that stays inside it is followed")
	}
	return nil
}
