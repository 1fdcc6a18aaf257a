package sync

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/util/atomicfile"
)

const (
	stagingFolder = lake.StateFolder + "/staging"
	lockName      = lake.StateFolder + "/lock"
)

// A folder is the locked output folder. Names are slash paths within it, and not even a
// link leads one outside. It is safe for concurrent use.
type folder struct {
	dir    string
	root   *os.Root
	lock   *flock.Flock
	staged atomic.Int64
	// shaping keeps a folder from being removed as empty just before a file moves in.
	shaping sync.RWMutex
	// topicFolders saves working out their names for each file.
	topicFolders sync.Map
}

func openFolder(dir string) (_ *folder, err error) {
	f := &folder{dir: dir}
	f.lock = flock.New(f.pathOf(lockName), flock.SetPermissions(0o666))
	if err = os.MkdirAll(dir, 0o777); err == nil {
		f.root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return nil, f.failure(".", err)
	}
	if err := f.claim(); err != nil {
		f.close()
		return nil, f.failure(lake.StateFolder, err)
	}
	return f, nil
}

// claim takes the lock, and clears what a killed run has left.
func (f *folder) claim() error {
	if err := f.root.MkdirAll(lake.StateFolder, 0o777); err != nil {
		return err
	}
	if locked, err := f.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fault.New(fault.OutputError, "another sync is writing to this folder; run this one when that has ended").InFile(f.dir)
	}
	if err := f.root.RemoveAll(stagingFolder); err != nil {
		return err
	}
	return f.root.Mkdir(stagingFolder, 0o777)
}

func (f *folder) close() {
	_ = f.root.Close()
	_ = f.lock.Close()
}

func (f *folder) pathOf(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

// topicFolder returns the name of a topic's folder, with a slash.
func (f *folder) topicFolder(topic string) string {
	name, known := f.topicFolders.Load(topic)
	if !known {
		name = lake.TopicFolder(topic) + "/"
		f.topicFolders.Store(topic, name)
	}
	return name.(string)
}

// failure gives an error of the disk its kind and its file. It passes on any other, and nil.
func (f *folder) failure(name string, err error) error {
	if _, known := errors.AsType[*fault.Error](err); known || err == nil {
		return err
	}
	return fault.New(fault.OutputError, "it cannot be written: %w; make room or give access, or choose another folder for -o",
		cmp.Or(errors.Unwrap(err), err)).InFile(f.pathOf(name))
}

// A stagedFile is whole and durable, and not yet in its place.
type stagedFile struct {
	name    string
	content lake.Content
}

// stage leaves nothing behind if it fails.
func (f *folder) stage(write func(io.Writer) error) (*stagedFile, error) {
	s := &stagedFile{name: stagingFolder + "/" + strconv.FormatInt(f.staged.Add(1), 10)}
	file, err := f.root.OpenFile(s.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	if err = write(io.MultiWriter(atomicfile.WriteBack(file), &s.content)); err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		f.discard(s)
		return nil, err
	}
	return s, nil
}

// discard may fail, since the next run clears the staging folder.
func (f *folder) discard(s *stagedFile) { _ = f.root.Remove(s.name) }

func (f *folder) install(s *stagedFile, name string) error {
	f.shaping.RLock()
	defer f.shaping.RUnlock()
	err := f.root.Rename(s.name, name)
	if errors.Is(err, fs.ErrNotExist) {
		if err = f.root.MkdirAll(path.Dir(name), 0o777); err == nil {
			err = f.root.Rename(s.name, name)
		}
	}
	if err == nil {
		f.settle(path.Dir(name))
	}
	return err
}

// settle makes a change of names survive a power loss, on the systems that can.
func (f *folder) settle(name string) {
	if dir, err := f.root.Open(name); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

// isForeign reports whether something has the name and is none of the known outputs.
func (f *folder) isForeign(name string, known []lake.Output) (bool, error) {
	info, err := f.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return false, nil
	case err != nil:
		return false, err
	case !info.Mode().IsRegular() || !slices.ContainsFunc(known, func(p lake.Output) bool { return p.Exists() && p.Content.Size == info.Size() }):
		return true, nil
	}
	file, err := f.root.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	var found lake.Content
	_, err = io.Copy(&found, file)
	return !slices.ContainsFunc(known, func(p lake.Output) bool { return p.Content == found }), err
}

// remove deletes a file, and the folders that this leaves empty.
func (f *folder) remove(name string) error {
	if err := f.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return err
	}
	f.settle(path.Dir(name))
	f.shaping.Lock()
	defer f.shaping.Unlock()
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if info, err := f.root.Lstat(name); err != nil || !info.IsDir() || f.root.Remove(name) != nil {
			break
		}
	}
	return nil
}

// An inventory tells whether outputs are still there. It reads each folder once, which
// costs far less than asking for each file.
type inventory struct {
	*folder
	folders map[string]map[string]bool
}

func (v inventory) has(dir, base string) bool {
	names, known := v.folders[dir]
	if !known {
		var found []string
		if file, err := v.root.Open(dir); err == nil {
			found, _ = file.Readdirnames(0) // What is missed is looked for by its name.
			_ = file.Close()
		}
		names = make(map[string]bool, len(found))
		for _, name := range found {
			names[name] = true
		}
		v.folders[dir] = names
	}
	// A disk may list a name in another spelling.
	return names[base] || v.holds(dir+base)
}

func (f *folder) holds(name string) bool {
	_, err := f.root.Lstat(name)
	return err == nil
}
