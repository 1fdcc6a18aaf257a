// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/unspool/unspool/core/fault"
)

const (
	maxLinks = 255
	// maxNameBytes of the target's name leave room for the rest of a temporary name.
	maxNameBytes = 100
)

// A File is an output on its way to a path. Its errors are of kind
// [fault.OutputError]. It is not safe for concurrent use.
type File struct {
	file *os.File
	path string // as the caller gave it
	// target is what Commit renames the file to; empty if it is written directly.
	target string
	err    error // the first failed write, which rules out a commit
	ended  bool
	// out writes to file.
	out io.Writer
}

// Create starts a hidden temporary file in the folder of path, or of the file
// that path links to. A device or pipe cannot be replaced, and is written directly.
func Create(path string) (*File, error) {
	f := &File{path: path}
	existing, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = f.createBeside(nil)
	case err != nil:
	case existing.IsDir():
		err = syscall.EISDIR
	case existing.Mode().IsRegular():
		err = f.createBeside(existing)
	default:
		f.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	}
	if err != nil {
		return nil, f.failure(err)
	}
	if f.out = f.file; f.target != "" {
		f.out = WriteBack(f.file)
	}
	return f, nil
}

func (f *File) createBeside(existing fs.FileInfo) (err error) {
	if f.target, err = followLinks(f.path); err != nil {
		return err
	}
	folder, name := filepath.Split(f.target)
	if name == "" {
		return syscall.EISDIR
	}
	name = strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
	mode := fs.FileMode(0o666)
	if existing != nil {
		mode = existing.Mode().Perm()
	}
	// os.CreateTemp would ignore the umask.
	f.file, err = os.OpenFile(folder+"."+name+"."+rand.Text()[:10]+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil && existing != nil {
		// This restores what the umask took. Some file systems have no permissions to set.
		_ = f.file.Chmod(mode)
	}
	return err
}

// followLinks differs from [filepath.EvalSymlinks] in that the last link may dangle.
func followLinks(path string) (string, error) {
	for range maxLinks {
		if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, nil //nolint:nilerr // creating the file reports it better
		}
		next, err := os.Readlink(path)
		if err != nil {
			return "", err
		}
		if !filepath.IsAbs(next) {
			// Not joined: cleaning "link/../x" would change its meaning.
			folder, _ := filepath.Split(path)
			next = folder + next
		}
		path = next
	}
	return "", syscall.ELOOP
}

// Name returns where the file is until the commit, for another program to write it.
func (f *File) Name() string { return f.file.Name() }

// Write appends to the file, without buffering.
func (f *File) Write(p []byte) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	n, err := f.out.Write(p)
	if err != nil {
		f.err = f.failure(err)
	}
	return n, f.err
}

// Commit makes the file durable and puts it in place. If that fails, or a write
// did, the path is left as it was.
func (f *File) Commit() error {
	defer f.Abort()
	if f.err != nil {
		return f.err
	}
	if err := f.install(); err != nil {
		return f.failure(err)
	}
	f.ended = true
	return nil
}

func (f *File) install() error {
	if f.target == "" {
		return f.file.Close()
	}
	if err := f.file.Sync(); err != nil {
		return err
	}
	if err := f.file.Close(); err != nil {
		return err
	}
	if err := os.Rename(f.file.Name(), f.target); err != nil {
		return err
	}
	// The new name should survive a power loss too, but not every system can sync a folder.
	folder, _ := filepath.Split(f.target)
	if dir, err := os.Open(folder + "."); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

// Abort discards what was written. After Commit it does nothing, so it can be deferred.
func (f *File) Abort() {
	if f.ended {
		return
	}
	f.ended = true
	_ = f.file.Close()
	if f.target != "" {
		_ = os.Remove(f.file.Name())
	}
}

// failure names the caller's path in place of the temporary one.
func (f *File) failure(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fault.New(fault.OutputError, "cannot write the file: %w; %s", err, remedy(err)).InFile(f.path)
}

func remedy(err error) string {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return "create its folder first"
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return "choose a folder that you may write to"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return "free some space or choose another disk"
	case errors.Is(err, syscall.EISDIR):
		return "name a file, not a folder"
	}
	return "choose another path"
}
