package frames

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/unspool/unspool/core/fault"
)

// WriteFolder writes a file for each frame, and returns how many. They wait in a hidden folder
// until all are whole. mayReplace is asked about each file that dir already has.
func (j Job) WriteFolder(ctx context.Context, dir string, mayReplace func(path string) error) (count int, err error) {
	dir = filepath.Clean(dir)
	info, err := os.Stat(dir)
	exists, parent := err == nil, filepath.Dir(dir)
	if exists {
		if parent = dir; !info.IsDir() {
			return 0, fault.New(fault.InvalidRequest, "it is a file; give -o a folder, or a name that ends in .mp4").InFile(dir)
		}
	}
	// os.MkdirTemp would ignore the umask.
	s := stage{dir: filepath.Join(parent, ".frames."+rand.Text()[:10]+".tmp"), repeats: map[int64]int{}}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return 0, outputError(err, dir)
	}
	remove := func() { _ = os.RemoveAll(s.dir) } // A hidden leftover harms no result.
	j.AtExit(remove)
	defer remove()
	for f, err := range j.read(ctx, j.Query) {
		if err != nil {
			return 0, err
		}
		if f.codec() != "" {
			return 0, fault.New(fault.InvalidRequest, "the topic is %s video, whose frames are no pictures by themselves; use -o FILE.mp4", f.codec())
		}
		name, err := s.write(f)
		if err != nil {
			return 0, outputError(err, dir)
		}
		if err := mayReplace(filepath.Join(dir, name)); err != nil {
			return 0, err
		}
		count++
	}
	if exists {
		return count, outputError(s.moveInto(dir), dir)
	}
	return count, outputError(os.Rename(s.dir, dir), dir)
}

// A stage is the hidden folder.
type stage struct {
	dir string
	// repeats has the last suffix of each time that several frames share.
	repeats map[int64]int
}

func (s stage) write(f frame) (name string, err error) {
	create := func() (*os.File, error) {
		return os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	name = fmt.Sprintf("%d.%s", f.time, f.extension)
	file, err := create()
	if errors.Is(err, fs.ErrExist) {
		s.repeats[f.time]++
		name = fmt.Sprintf("%d_%d.%s", f.time, s.repeats[f.time], f.extension)
		file, err = create()
	}
	if err != nil {
		return "", err
	}
	_, err = file.Write(f.data)
	return name, errors.Join(err, file.Close())
}

func (s stage) moveInto(dir string) error {
	for {
		names, err := s.someNames()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			if err := os.Rename(filepath.Join(s.dir, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
}

// someNames lists afresh, since a listing may skip names while others are removed.
func (s stage) someNames() ([]string, error) {
	folder, err := os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close() //nolint:errcheck // It is only read.
	return folder.Readdirnames(4096)
}

func outputError(err error, path string) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // Its path is the hidden one.
	}
	return fault.New(fault.OutputError, "the frames cannot be written: %v; check the folder's permissions and free space", err).InFile(path)
}
