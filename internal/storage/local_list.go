package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// disk is the local file system.
type disk struct{}

// Stat finds a leaf in a pipe or a dangling link too, so that opening it can say
// what is wrong.
func (disk) Stat(_ context.Context, name string) (listing.Leaf, error) {
	path, err := LocalPath(name)
	if err != nil {
		return listing.Leaf{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		info, err = os.Lstat(path)
	}
	switch {
	case absent(err) || err == nil && info.IsDir():
		return listing.Leaf{}, fault.New(fault.SourceNotFound, "there is no such file; check the path")
	case err != nil:
		return listing.Leaf{}, unreadable(err)
	}
	return localLeaf(name, info), nil
}

// List returns a folder as one page, since a folder cannot be read on from a name.
func (disk) List(ctx context.Context, prefix, _ string) (page listing.Page, err error) {
	folder, err := LocalPath(prefix)
	if err != nil {
		return page, err
	}
	entries, err := os.ReadDir(folder)
	if absent(err) {
		return page, nil
	} else if err != nil {
		return page, fault.New(fault.StorageError, "the folder cannot be listed: %w", withoutPath(err)).InFile(prefix)
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return listing.Page{}, canceled(ctx)
		}
		name, path := prefix+entry.Name(), filepath.Join(folder, entry.Name())
		if folder != prefix {
			name = prefix + escapeName(entry.Name())
		}
		if entry.IsDir() {
			page.Prefixes = append(page.Prefixes, name+"/")
			continue
		}
		switch info, err := os.Stat(path); {
		case absent(err) && entry.Type()&fs.ModeSymlink == 0: // It has just been removed.
		case err != nil:
			page.Leaves = append(page.Leaves, listing.Leaf{Name: name})
		case info.Mode().IsRegular():
			page.Leaves = append(page.Leaves, localLeaf(name, info))
		case info.IsDir() && !leadsBack(path):
			page.Prefixes = append(page.Prefixes, name+"/")
		}
	}
	return page, nil
}

func localLeaf(name string, info fs.FileInfo) listing.Leaf {
	return listing.Leaf{Name: name, Fingerprint: listing.Fingerprint{Size: info.Size(), Modified: info.ModTime().UTC()}}
}

// leadsBack reports whether a link's target holds one of the folders above the link.
func leadsBack(link string) bool {
	const separator = string(filepath.Separator)
	link, _ = filepath.Abs(link)
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return false
	}
	target = strings.TrimSuffix(target, separator) + separator
	for folder := filepath.Dir(link); ; folder = filepath.Dir(folder) {
		if resolved, err := filepath.EvalSymlinks(folder); err == nil && strings.HasPrefix(resolved+separator, target) {
			return true
		}
		if folder == filepath.Dir(folder) {
			return false
		}
	}
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func canceled(ctx context.Context) error { return fault.From(context.Cause(ctx), fault.Canceled) }
