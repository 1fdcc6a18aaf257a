package catalog

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/registry"
)

// A File is one leaf among the sources. It need not be a log.
type File struct {
	// Name is for people: as the user would write it, and without a URL's secrets.
	Name string
	// URI opens the file. That of a local one is its absolute path.
	URI string
	// Relative is the slash path beneath the source, or beneath the part of a glob that
	// has no wildcard. For a file that was named itself it is the base name.
	Relative    string
	Fingerprint listing.Fingerprint
	// Listed is set for a file that was found in a folder or by a glob.
	Listed bool
	// Recording is the same for the pieces of one recording, such as the splits of a ROS 2
	// bag. For a file that stands alone it is Name.
	Recording string

	// piece is the file's number within its recording.
	piece int
}

// List yields the files of the sources: files, folders and globs, by path or address.
// It asks for a page when it needs it, opens no log, and goes through each source in
// the order of names, and a recording's pieces in that of their numbers. Hidden names
// are left out, and so are the files that only go with others; see sdk.Layout. A file that
// is reached twice counts once, since its rows would repeat.
//
// A source with no files is source-not-found. After that error, or one for a folder
// that cannot be listed or lacks a piece, the caller may go on with the rest.
func List(ctx context.Context, r *registry.Registry, sources []string, config Config) iter.Seq2[File, error] {
	return list(ctx, r, sources, config, nil)
}

// list is List without the prefixes and files whose names skip, if not nil, accepts.
func list(ctx context.Context, r *registry.Registry, sources []string, config Config, skip func(name string) bool) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		if len(sources) == 0 {
			yield(File{}, fault.New(fault.InvalidRequest, "name at least one file or folder to read"))
			return
		}
		w := &walk{lister: config.Lister, ahead: config.parallel(), skip: skip, yield: yield, seen: map[string]bool{}, severalSources: len(sources) > 1}
		if w.lister == nil {
			w.lister = r.Lister()
		}
		w.registry, w.config, w.layouts = r, config, loadLayouts(ctx, r, config.Format)
		w.around, w.listed, w.firstPieces = map[string]*folderSeries{}, map[string]map[string]bool{}, map[string]bool{}
		w.base, w.confined = storage.RootOf(w.lister)
		ctx, cancel := context.WithCancel(ctx)
		defer w.fetches.Wait()
		defer cancel()
		for _, source := range sources {
			if err := w.source(ctx, source); err != nil {
				w.fail(ctx, err, storage.Redact(source))
			}
			if w.stopped {
				return
			}
		}
	}
}

// A root is a source, or the fixed start of a glob.
type root struct {
	// written is as the user gave it, and address is the lister's name for it.
	written, address string
	// query is that of an archive on the web. It follows the path of each member.
	query  string
	remote bool
	// confined is set under the registry's root, where addresses are relative to base.
	confined bool
	base     string
}

func (w *walk) newRoot(source string) (root, error) {
	if w.confined {
		address, err := storage.Inside(source)
		return root{written: path.Clean(address), address: address, remote: w.base == "", confined: true, base: w.base}, err
	}
	if storage.IsRemote(source) {
		return root{written: storage.Redact(source), address: source, remote: true}, nil
	}
	written, err := storage.LocalPath(source)
	if err != nil {
		return root{}, err
	}
	absolute, err := filepath.Abs(written)
	return root{written: written, address: filepath.ToSlash(absolute)}, err
}

func (r root) prefix() string { return strings.TrimSuffix(r.address, "/") + "/" }

// isWeb reports whether an address is one that cannot be listed.
func isWeb(address string) bool { return strings.HasPrefix(storage.Scheme(address), "http") }

// nameOf returns the name for people of something beneath the root.
func (r root) nameOf(address string) string {
	if r.confined {
		return r.uriOf(address)
	}
	if r.remote {
		return storage.Redact(address)
	}
	return filepath.Join(r.written, address[len(r.prefix()):])
}

func (r root) uriOf(address string) string {
	if r.confined {
		return strings.TrimPrefix(address, "./")
	}
	if r.remote {
		return address + r.query
	}
	return filepath.FromSlash(address)
}

// source takes a name as a file, else as a folder, else as a glob.
func (w *walk) source(ctx context.Context, source string) error {
	r, err := w.newRoot(source)
	if err != nil {
		return err
	}
	w.found = false
	if source == "" {
		return fault.New(fault.SourceNotFound, "a source's name is empty")
	}
	if isFile, err := w.namedFile(ctx, r); isFile || err != nil {
		return err
	}
	if w.folder(ctx, r, r.prefix(), nil, nil); w.found {
		return nil
	}
	fixed, pattern := splitGlob(r.written)
	if pattern == "" && !r.remote && !r.confined && !exists(r.address) {
		return fault.New(fault.SourceNotFound, "there is no such file; check the path")
	}
	if pattern != "" {
		g, err := newGlob(pattern)
		if err != nil {
			return err
		}
		if r, err = w.newRoot(cmp.Or(fixed, ".")); err != nil {
			return err
		}
		w.folder(ctx, r, r.prefix(), g, nil)
	}
	if w.found {
		return nil
	}
	return fault.New(fault.SourceNotFound, "there are no files there; check the path")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// namedFile yields the root, if it is a file, or its members if it is an archive.
func (w *walk) namedFile(ctx context.Context, r root) (bool, error) {
	if r.remote && !r.confined && !isWeb(r.address) && (strings.HasSuffix(r.address, "/") || strings.Count(r.address, "/") == 2) {
		return false, nil
	}
	leaf, err := w.lister.Stat(ctx, r.address)
	if errors.Is(err, fault.SourceNotFound) && !isWeb(r.address) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if isArchive(ctx, w.registry, r.uriOf(r.address), w.config.Format) {
		if storage.IsShadowed(ctx, w.lister, r.address) {
			return true, fault.New(fault.InvalidRequest, "it names both an archive and a prefix; end it with a slash for the prefix, or rename the archive")
		}
		r.address, r.query = storage.CutQuery(r.address)
		if w.folder(ctx, r, r.prefix(), nil, nil); !w.found {
			return true, fault.New(fault.SourceNotFound, "the archive holds no files")
		}
		return true, nil
	}
	if identity := resolved(r, r.address); !w.skips(r.written) && w.isNew(identity) {
		f := File{Name: r.written, URI: r.uriOf(r.address), Relative: path.Base(filepath.ToSlash(r.written)), Fingerprint: leaf.Fingerprint}
		w.adoptNamed(ctx, r, &f)
		w.send(f, nil)
	}
	return true, nil
}
