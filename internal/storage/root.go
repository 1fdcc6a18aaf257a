package storage

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// A root is the backend of a confined store. Its names are relative slash paths.
type root struct {
	inner backend
	// prefix turns a name into one of inner's.
	prefix string
	// only is set for a root that is one file: stored is its name in inner, behind any link.
	only, stored string
}

// Confine lets the store reach nothing but a folder, a file or an s3:// prefix, by names
// that are relative to it. It must come before any other call, and does nothing for "".
func (s *Store) Confine(ctx context.Context, source string) (err error) {
	switch {
	case source == "":
		return nil
	case Scheme(source) == "s3":
		s.root, err = bucketRoot(ctx, s.s3, source)
	case IsRemote(source):
		err = fault.New(fault.InvalidRequest, "a root must be a folder, a file or an s3:// prefix")
	default:
		s.root, err = diskRoot(source)
	}
	if err != nil {
		return fault.From(err, fault.StorageError).InFile(Redact(source))
	}
	return nil
}

func bucketRoot(ctx context.Context, bucket backend, source string) (*root, error) {
	if !strings.HasSuffix(source, "/") && strings.Count(source, "/") > 2 {
		if _, err := bucket.Stat(ctx, source); err == nil {
			prefix, name := path.Split(source)
			return &root{inner: bucket, prefix: prefix, only: name, stored: name}, nil
		}
	}
	r := &root{inner: bucket, prefix: strings.TrimSuffix(source, "/") + "/"}
	_, err := bucket.List(ctx, r.prefix, "") // Wrong credentials show now, and not to the first client.
	return r, err
}

func diskRoot(source string) (*root, error) {
	given, err := LocalPath(source)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(given)
	if err != nil {
		return nil, err
	}
	target, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return nil, folderFault(err)
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		return &root{inner: folder(target)}, nil
	}
	return &root{inner: folder(filepath.Dir(target)), only: filepath.Base(given), stored: filepath.Base(target)}, nil
}

// RootOf reports whether a lister is a confined store, and its folder if that is on disk.
func RootOf(lister listing.Lister) (onDisk string, confined bool) {
	s, ok := lister.(*Store)
	if !ok || s.root == nil {
		return "", false
	}
	f, _ := s.root.inner.(folder)
	return string(f), true
}

// RootIsFile reports whether a lister is a store that is confined to one file.
func RootIsFile(lister listing.Lister) bool {
	s, ok := lister.(*Store)
	return ok && s.root != nil && s.root.only != ""
}

// Inside returns the name under which a confined store lists a relative path: "." or one
// that starts with "./". Anything else fails with outside-root.
func Inside(name string) (string, error) {
	// Windows, and some object stores, take a backslash for a slash.
	slashed := strings.ReplaceAll(name, `\`, "/")
	if Scheme(name) != "" || path.IsAbs(slashed) || filepath.VolumeName(name) != "" || slices.Contains(strings.Split(slashed, "/"), "..") {
		return "", fault.New(fault.OutsideRoot, `only a path relative to the root can be read: no address, no absolute path and no ".."`)
	}
	if strings.ContainsRune(name, 0) {
		return "", fault.New(fault.InvalidRequest, "a path cannot hold the character NUL")
	}
	if name = path.Clean(name); name == "." {
		return name, nil
	}
	return "./" + name, nil
}

var errNoFile = fault.New(fault.SourceNotFound, "there is no such file; check the path")

// file returns inner's name for a file.
func (r *root) file(name string) (string, error) {
	inside, err := Inside(name)
	inside = strings.TrimPrefix(inside, "./")
	switch {
	case err != nil:
		return "", err
	case inside == "." || r.only != "" && inside != r.only:
		return "", errNoFile
	case inside != strings.TrimPrefix(name, "./"):
		// In a bucket, a//b and a/b are two keys.
		return "", fault.New(fault.OutsideRoot, `the path has an empty part or a "."`)
	case r.only != "":
		return r.prefix + r.stored, nil
	}
	return r.prefix + inside, nil
}

func (r *root) Stat(ctx context.Context, name string) (listing.Leaf, error) {
	inner, err := r.file(name)
	if err != nil {
		return listing.Leaf{}, err
	}
	leaf, err := r.inner.Stat(ctx, inner)
	leaf.Name = name
	return leaf, withoutInnerName(err)
}

func (r *root) List(ctx context.Context, prefix, token string) (listing.Page, error) {
	if _, err := Inside(prefix); err != nil {
		return listing.Page{}, err
	}
	if r.only != "" {
		leaf, err := r.Stat(ctx, prefix+r.only)
		if errors.Is(err, fault.SourceNotFound) {
			return listing.Page{}, nil
		}
		return listing.Page{Leaves: []listing.Leaf{leaf}}, err
	}
	inner := r.prefix + strings.TrimPrefix(prefix, "./")
	page, err := r.inner.List(ctx, inner, token)
	for i, name := range page.Prefixes {
		page.Prefixes[i] = prefix + strings.TrimPrefix(name, inner)
	}
	for i, leaf := range page.Leaves {
		page.Leaves[i].Name = prefix + strings.TrimPrefix(leaf.Name, inner)
	}
	return page, withoutInnerName(err)
}

func (r *root) identify(ctx context.Context, name string) (Identity, error) {
	inner, err := r.file(name)
	if err != nil {
		return Identity{}, err
	}
	identity, err := r.inner.identify(ctx, inner)
	return identity, withoutInnerName(err)
}

func (r *root) open(ctx context.Context, name string, current bool) (*Object, error) {
	inner, err := r.file(name)
	if err != nil {
		return nil, err
	}
	object, err := r.inner.open(ctx, inner, current)
	if err == nil && r.only != "" {
		object.name = r.only
	}
	return object, withoutInnerName(err)
}

// withoutInnerName removes inner's name for the file from an error.
func withoutInnerName(err error) error {
	if err == nil {
		return nil
	}
	f := fault.From(err, fault.StorageError)
	f.File = ""
	return f
}
