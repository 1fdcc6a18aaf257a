package catalog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/registry"
)

// A walk is one listing of the sources, depth first.
type walk struct {
	registry *registry.Registry
	config   Config
	lister   listing.Lister
	layouts  layouts
	// severalSources is set if they could be the pieces of a recording, named one by one.
	severalSources bool
	// manifests has a pendingManifest for each that has been asked for and not yet used.
	manifests sync.Map
	// around has the series in the folders of named files.
	around map[string]*folderSeries
	// listed has the unwrapped names in each manifest that lies beside a named file.
	listed map[string]map[string]bool
	// firstPieces says whether each first piece that was looked for beside a named file exists.
	firstPieces map[string]bool
	// confined and base are as in each root.
	confined bool
	base     string
	// ahead is how many sibling prefixes of a remote store are asked for at once.
	ahead   int
	fetches sync.WaitGroup
	skip    func(name string) bool
	yield   func(File, error) bool
	// seen has the files, and the folders that were listed whole, with links resolved.
	seen map[string]bool
	// found is set once the current source has turned out to name something.
	found, stopped bool
}

func (w *walk) send(f File, err error) {
	f.Recording = cmp.Or(f.Recording, f.Name)
	w.found, w.stopped = true, w.stopped || !w.yield(f, err)
}

func (w *walk) fail(ctx context.Context, err error, name string) {
	w.send(File{}, fault.From(err, fault.StorageError).InFile(name))
	w.stopped = w.stopped || ctx.Err() != nil
}

func (w *walk) skips(name string) bool {
	skipped := w.skip != nil && w.skip(name)
	w.found = w.found || skipped
	return skipped
}

func (w *walk) isNew(identity string) bool {
	known := w.seen[identity]
	w.seen[identity], w.found = true, w.found || known
	return !known
}

// resolved returns what an address is once its links are followed.
func resolved(r root, address string) string {
	if !r.remote {
		if target, err := filepath.EvalSymlinks(filepath.Join(r.base, address)); err == nil {
			return filepath.ToSlash(target)
		}
	}
	return address
}

// A pendingPage waits for a page that has been asked for.
type pendingPage func() (listing.Page, error)

func (w *walk) fetch(ctx context.Context, r root, prefix string) pendingPage {
	page := sync.OnceValues(func() (listing.Page, error) { return w.lister.List(ctx, prefix+r.query, "") })
	w.fetches.Go(func() {
		if listed, err := page(); err == nil {
			w.fetchManifests(ctx, r, prefix, listed)
		}
	})
	return page
}

// folder yields what lies beneath a prefix and matches g. first may be nil.
func (w *walk) folder(ctx context.Context, r root, prefix string, g glob, first pendingPage) {
	identity := strings.TrimSuffix(resolved(r, prefix), "/") + "/"
	// A folder may be listed again for another pattern, but not round a loop of links.
	if visit := identity + r.query + g.String(); !w.isNew(visit) {
		return
	}
	w.noteArchiveDamage(ctx, r, prefix)
	rules := newSiblings(prefix)
	var held listing.Page
	grouped := false
	for token := ""; !w.stopped; first = nil {
		page, err := listing.Page{}, context.Cause(ctx)
		if err == nil && first != nil {
			page, err = first()
		} else if err == nil {
			page, err = w.lister.List(ctx, prefix+r.query, token)
		}
		if err == nil {
			err = rules.admit(page)
		}
		if errors.Is(err, fs.ErrPermission) && prefix != r.prefix() && systemFolders().MatchString(prefix) {
			if w.config.OnWarning != nil {
				w.config.OnWarning(fault.New(fault.SkippedFiles, "passed over, since it is the system's own folder and may not be listed").InFile(r.nameOf(prefix)))
			}
			return
		} else if err != nil {
			w.fail(ctx, err, r.nameOf(prefix))
			return
		}
		page = w.asFolders(ctx, r, prefix, page, g)
		token, grouped = page.Next, grouped || w.isGrouped(prefix, page)
		if !grouped {
			w.visit(ctx, r, w.wanted(r, prefix, identity, page, g))
		} else if held.Leaves, held.Prefixes = append(held.Leaves, page.Leaves...), append(held.Prefixes, page.Prefixes...); token == "" {
			w.visit(ctx, r, w.regroup(ctx, r, prefix, held, rules.names, w.wanted(r, prefix, identity, held, g)))
		}
		if token == "" {
			return
		}
	}
}

// systemFolders matches what file systems, Windows and network drives keep on a disk for
// themselves. Any other folder that cannot be listed may hold logs, and so is an error.
var systemFolders = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)/(lost\+found|found\.\d{3}|System Volume Information|\$RECYCLE\.BIN|RECYCLER|Config\.Msi|[#@]recycle|#snapshot|@eaDir)/$`)
})

// A child is a leaf, or a prefix with what is left of the glob.
type child struct {
	listing.Leaf
	// name is for people, and identity holds unless the child is a link.
	name, identity string
	rest           glob
	first          pendingPage
	membership
}

func (c child) isPrefix() bool { return strings.HasSuffix(c.Name, "/") }

// wanted returns the children to visit, in order.
func (w *walk) wanted(r root, prefix, identity string, page listing.Page, g glob) []child {
	all := slices.Clone(page.Leaves)
	for _, name := range page.Prefixes {
		all = append(all, listing.Leaf{Name: name})
	}
	slices.SortFunc(all, func(a, b listing.Leaf) int { return strings.Compare(a.Name, b.Name) })
	children := make([]child, 0, len(all))
	for _, leaf := range all {
		below := leaf.Name[len(prefix):]
		rest, matches := g.follow(below)
		if !matches {
			continue
		}
		c := child{Leaf: leaf, name: r.nameOf(leaf.Name), identity: identity + below + r.query, rest: rest}
		if c.isPrefix() && !r.remote && !r.confined {
			c.name += "/"
		}
		if !w.skips(c.name) {
			children = append(children, c)
		}
	}
	return children
}

func (w *walk) visit(ctx context.Context, r root, children []child) {
	asked := 0
	for i := 0; i < len(children) && !w.stopped; i++ {
		for ; r.remote && asked < min(i+w.ahead, len(children)); asked++ {
			if c := &children[asked]; c.isPrefix() {
				c.first = w.fetch(ctx, r, c.Name)
			}
		}
		c := children[i]
		if children[i].first = nil; c.isPrefix() {
			w.folder(ctx, r, c.Name, c.rest, c.first)
			continue
		}
		if !r.remote && isLink(filepath.Join(r.base, c.Name)) {
			c.identity = resolved(r, c.Name)
		}
		if w.isNew(c.identity) {
			w.send(File{
				Name: c.name, URI: r.uriOf(c.Name), Relative: c.Name[len(r.prefix()):], Fingerprint: c.Fingerprint, Listed: true,
				Recording: c.recording, piece: c.number,
			}, nil)
		}
	}
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
