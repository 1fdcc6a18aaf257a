package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// maxArchiveDepth bounds archives within archives, since one can contain itself.
const maxArchiveDepth = 4

// IsArchive reports whether a name has the ending of a zip or a tar archive, wrapped or not.
func IsArchive(name string) bool {
	name, _ = CutQuery(name)
	return slices.Contains([]string{".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst"}, strings.ToLower(path.Ext(Unwrapped(name))))
}

// CutQuery splits a web address before its query or fragment. Other names have neither.
func CutQuery(name string) (address, query string) {
	if i := strings.IndexAny(name, "?#"); i >= 0 && strings.HasPrefix(Scheme(name), "http") {
		return name[:i], name[i:]
	}
	return name, ""
}

// IsLocalMember reports whether a path leads into an archive on disk.
func IsLocalMember(name string) bool { return StoredPath(name) != name }

// StoredPath returns the archive on disk that a path leads into, or else the path itself.
func StoredPath(name string) string {
	for _, end := range archiveEnds(name) {
		if _, err := (disk{}).Stat(context.Background(), name[:end]); err == nil {
			return name[:end]
		}
	}
	return name
}

// archiveEnds returns where the folders end that are named as archives are.
func archiveEnds(address string) (ends []int) {
	skipped := 0
	if Scheme(address) == "" {
		address = filepath.ToSlash(address)
	} else {
		skipped = 3 // A host or a bucket is no archive.
	}
	for start, i := 0, 0; i < len(address); i++ {
		if address[i] != '/' {
			continue
		}
		if skipped--; skipped < 0 && IsArchive(address[start:i]) {
			ends = append(ends, i)
		}
		start = i + 1
	}
	return ends
}

// within runs use on the backend for a name, which is an archive if the name leads through one.
func within[T any](ctx context.Context, s *Store, name string, use func(backend) (T, error)) (result T, _ error) {
	b, err := s.backend(name)
	if err != nil {
		return result, err
	}
	address, query := CutQuery(name)
	var doubt error
	depth := 0
	for _, end := range archiveEnds(address) {
		if err := checkIsFile(ctx, b, address[:end]+query); err == nil {
			if depth == 0 && s.isShadowed(ctx, b, address[:end]) {
				continue
			}
			b, depth = &archive{store: s, outer: b, address: address[:end], query: query}, depth+1
		} else if !errors.Is(err, fault.SourceNotFound) {
			doubt = err // A server may deny what is only a folder.
		}
		if depth > maxArchiveDepth {
			return result, fault.New(fault.LimitExceeded, "archives nest more than %d deep; unpack the outer ones", maxArchiveDepth)
		}
	}
	if result, err = use(b); errors.Is(err, fault.SourceNotFound) {
		err = cmp.Or(doubt, err)
	}
	return result, err
}

// IsShadowed reports whether an archive's name is also a prefix of keys in its bucket. Names
// that lead through it are then those keys, and not its members.
func IsShadowed(ctx context.Context, lister listing.Lister, name string) bool {
	s, ok := lister.(*Store)
	if !ok {
		return false
	}
	b, err := s.backend(name)
	return err == nil && s.isShadowed(ctx, b, name)
}

func (s *Store) isShadowed(ctx context.Context, b backend, name string) bool {
	if inBucket := Scheme(name) == "s3" || s.root != nil && s.root.only == "" && Scheme(s.root.prefix) == "s3"; !inBucket {
		return false
	}
	// An archive that has been indexed was not shadowed, which saves a request for each member.
	if identity, err := b.identify(ctx, name); err != nil || s.indexes.get(identity.ID) != nil {
		return false
	}
	page, err := b.List(ctx, name+"/", "") // A reader need not have the right to list.
	return err == nil && (len(page.Leaves)+len(page.Prefixes) > 0 || page.Next != "")
}

// checkIsFile makes no request for a remote file that has just been seen.
func checkIsFile(ctx context.Context, b backend, name string) (err error) {
	if _, local := b.(disk); local {
		_, err = b.Stat(ctx, name)
	} else {
		_, err = b.identify(ctx, name)
	}
	return err
}

// ArchiveDamage returns what is wrong with the archive that a prefix leads into, if members may
// be missing from its listing.
func ArchiveDamage(ctx context.Context, lister listing.Lister, prefix string) (damage *fault.Error) {
	if s, ok := lister.(*Store); ok {
		damage, _ = within(ctx, s, prefix, func(b backend) (*fault.Error, error) { // Listing it meets the error.
			a, ok := b.(*archive)
			if !ok {
				return nil, nil
			}
			index, err := a.index(ctx)
			if err != nil {
				return nil, err
			}
			return index.damage, nil
		})
	}
	return damage
}

// An archive is the backend for the members of one zip or tar file. A member is named as if the
// archive were a folder. Its name is only ever looked up, and never becomes a path on disk.
type archive struct {
	store          *Store
	outer          backend
	address, query string
}

var errNoMember = fault.New(fault.SourceNotFound, "the archive has no such file; check the path")

func (a *archive) name() string { return a.address + a.query }

func (a *archive) escapes() bool { return Scheme(a.address) != "" && Scheme(a.address) != "s3" }

// inside returns a name's slash path within the archive.
func (a *archive) inside(name string) string {
	name, _ = CutQuery(name)
	name = filepath.ToSlash(name[len(a.address)+1:])
	if plain, err := url.PathUnescape(name); err == nil && a.escapes() {
		return plain
	}
	return name
}

// index opens the archive only if this version of it has not been listed yet.
func (a *archive) index(ctx context.Context) (*archiveIndex, error) {
	identity, err := a.outer.identify(ctx, a.name())
	if err != nil {
		return nil, err
	}
	if index := a.store.indexes.get(identity.ID); index != nil {
		return index, nil
	}
	file, index, err := a.openFile(ctx, false)
	if err != nil {
		return nil, err
	}
	return index, file.Close()
}

func (a *archive) openFile(ctx context.Context, current bool) (*Object, *archiveIndex, error) {
	file, err := a.outer.open(ctx, a.name(), current)
	if err == nil {
		file, err = a.store.unwrap(ctx, file, "")
	}
	if err != nil {
		return nil, nil, err
	}
	if index := a.store.indexes.get(file.ID); index != nil {
		return file, index, nil
	}
	index, err := readIndex(ctx, file, a.store.limits)
	if err == nil {
		index.stored, err = a.outer.Stat(ctx, a.name())
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	a.store.indexes.put(index)
	return file, index, nil
}

func (a *archive) Stat(ctx context.Context, name string) (listing.Leaf, error) {
	index, err := a.index(ctx)
	if err != nil {
		return listing.Leaf{}, err
	}
	m := index.members[a.inside(name)]
	if m == nil {
		return listing.Leaf{}, errNoMember
	}
	return index.leaf(name, m), nil
}

// List leaves a web address's query out of the names, so that they extend the prefix's path.
func (a *archive) List(ctx context.Context, prefix, _ string) (page listing.Page, _ error) {
	index, err := a.index(ctx)
	if err != nil {
		return page, err
	}
	folder := a.inside(prefix)
	prefix, _ = CutQuery(prefix)
	for _, child := range index.children[folder] {
		name, isFolder := strings.CutSuffix(child, "/")
		if a.escapes() {
			name = escapeName(name)
		}
		if isFolder {
			page.Prefixes = append(page.Prefixes, prefix+name+"/")
		} else {
			page.Leaves = append(page.Leaves, index.leaf(prefix+name, index.members[folder+child]))
		}
	}
	return page, nil
}

func (a *archive) identify(ctx context.Context, name string) (Identity, error) {
	index, err := a.index(ctx)
	if err != nil {
		return Identity{}, err
	}
	if name = a.inside(name); index.members[name] == nil {
		return Identity{}, errNoMember
	}
	return memberIdentity(index.Identity, name), nil
}

func memberIdentity(archive Identity, name string) Identity {
	return Identity{ID: fmt.Sprintf("%s member %q", archive.ID, name), Lasting: archive.Lasting}
}

func (a *archive) open(ctx context.Context, name string, current bool) (*Object, error) {
	file, index, err := a.openFile(ctx, current)
	if err != nil {
		return nil, err
	}
	opened := &openArchive{store: a.store, file: file, index: index}
	member, err := opened.member(ctx, a.inside(name))
	if err != nil {
		return nil, errors.Join(err, opened.close())
	}
	member.release = func() { _ = opened.close() } // It was only read.
	return member, nil
}
