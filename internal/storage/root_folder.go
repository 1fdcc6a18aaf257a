package storage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/util/beneath"
	"github.com/unspool/unspool/sdk"
)

// A folder is the part of the disk beneath one path. Names are relative to it. Every use goes
// through an [os.Root] of its own, as in a plugin, so that both see the same files.
type folder string

func folderFault(err error) error {
	if absent(err) {
		return errNoFile
	}
	return cmp.Or[error](beneath.Escaped(err), fault.New(fault.StorageError, "it cannot be read: %w", withoutPath(err)))
}

func (f folder) stat(name string) (fs.FileInfo, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, folderFault(err)
	}
	defer root.Close() //nolint:errcheck // Nothing was written.
	info, err := root.Stat(name)
	if err != nil {
		return nil, folderFault(err)
	}
	if info.IsDir() {
		return nil, errNoFile
	}
	return info, nil
}

func (f folder) Stat(_ context.Context, name string) (listing.Leaf, error) {
	info, err := f.stat(name)
	if err != nil {
		return listing.Leaf{}, err
	}
	return localLeaf(name, info), nil
}

// List gives a link that cannot be followed as a leaf, so that opening it can say why.
func (f folder) List(ctx context.Context, prefix, _ string) (page listing.Page, _ error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return page, folderFault(err)
	}
	defer root.Close() //nolint:errcheck // Nothing was written.
	entries, err := f.entries(cmp.Or(prefix, "."))
	if absent(err) {
		return page, nil
	} else if err != nil {
		return page, folderFault(err)
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return listing.Page{}, canceled(ctx)
		}
		name, isLink := prefix+entry.Name(), entry.Type()&fs.ModeSymlink != 0
		switch info, err := root.Stat(name); {
		case absent(err) && !isLink: // It has just been removed.
		case err != nil:
			page.Leaves = append(page.Leaves, listing.Leaf{Name: name})
		case info.Mode().IsRegular():
			page.Leaves = append(page.Leaves, localLeaf(name, info))
		case info.IsDir() && (!isLink || !leadsBack(f.path(name))):
			page.Prefixes = append(page.Prefixes, name+"/")
		}
	}
	return page, nil
}

func (f folder) entries(name string) ([]fs.DirEntry, error) {
	dir, err := beneath.Open(string(f), filepath.Clean(name))
	if err != nil {
		return nil, err
	}
	defer dir.Close() //nolint:errcheck // Nothing was written.
	return dir.ReadDir(-1)
}

// path must not be opened.
func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) identify(_ context.Context, name string) (Identity, error) {
	info, err := f.stat(name)
	if err != nil {
		return Identity{}, err
	}
	return f.identity(name, info, info.Size()), nil
}

// identity differs from the file's own, since what an unconfined host has cached about that
// may stem from siblings outside the folder.
func (f folder) identity(name string, info fs.FileInfo, size int64) Identity {
	return localIdentity(string(f)+"\x00"+name, info, size)
}

func (f folder) open(_ context.Context, name string, _ bool) (*Object, error) {
	file, err := sdk.OpenFileIn(string(f), name)
	if absent(err) {
		return nil, errNoFile
	} else if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(folderFault(err), file.Close())
	}
	return &Object{source: file, Identity: f.identity(name, info, file.Size()), name: file.Name(), folder: string(f), path: name, opened: info}, nil
}
