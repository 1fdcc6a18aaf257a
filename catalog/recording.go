package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/suggest"
)

// A membership says which recording a file is a piece of. It is zero for a file that
// stands alone.
type membership struct {
	recording string
	number    int
}

// within returns the membership of a piece whose series is a recording of its own in a folder.
func (p piece) within(folder string) membership {
	return membership{folder + "/" + cmp.Or(p.first, p.stem), p.number}
}

// isGrouped reports whether a page has files that go with others, so that the rest of
// their folder must be known before any is yielded.
func (w *walk) isGrouped(prefix string, page listing.Page) bool {
	return slices.ContainsFunc(page.Leaves, func(leaf listing.Leaf) bool {
		base := leaf.Name[len(prefix):]
		layout, _ := w.layouts.of(base)
		_, isManifest := w.layouts.withManifest(base)
		_, isPiece := w.layouts.patterned(base)
		return isManifest || isPiece || layout.Numbered || len(layout.Sidecars)+len(layout.Scratch) > 0 || w.layouts.isNamedAfter(prefix, base)
	})
}

// A group is the files of one folder, by their names within it.
type group struct {
	*walk
	root   root
	prefix string
	leaves map[string]listing.Fingerprint
	sorted *folderSeries
	// listed has the files that a manifest names, and series those that they are in.
	listed map[string]bool
	series map[series]bool
	// unpacked has the listed names without their wrappers' endings.
	unpacked map[string]bool
	// hidden has the files that are not logs in their own right.
	hidden map[string]bool
	// unlisted has the logs that could be pieces of the listed recording, and are not.
	unlisted []string
}

// regroup drops the children that only go with others, and puts the pieces of each
// recording in numeric order. all has the names in the folder, of past pages too.
func (w *walk) regroup(ctx context.Context, r root, prefix string, page listing.Page, all map[string]bool, children []child) []child {
	g := &group{
		walk: w, root: r, prefix: prefix,
		leaves: map[string]listing.Fingerprint{}, listed: map[string]bool{}, series: map[series]bool{}, hidden: map[string]bool{},
		unpacked: map[string]bool{},
	}
	for _, leaf := range page.Leaves {
		g.leaves[g.base(leaf.Name)] = leaf.Fingerprint
	}
	g.sorted = w.layouts.seriesIn(prefix, slices.Collect(maps.Keys(g.leaves)))
	wanted := map[string]bool{}
	for _, c := range children {
		wanted[g.base(c.Name)] = true
	}
	for _, leaf := range page.Leaves {
		if layout, ok := w.layouts.withManifest(g.base(leaf.Name)); ok {
			// A glob that leaves the manifest out asks for some files, not for the recording.
			if err := g.readManifest(ctx, leaf.Name, layout.ManifestKeys, all); err != nil && wanted[g.base(leaf.Name)] {
				w.damaged(ctx, err, r.nameOf(leaf.Name))
			}
		}
	}
	for i := range children {
		if !children[i].isPrefix() {
			g.adopt(&children[i], wanted)
		}
	}
	if g.unlisted != nil && w.config.OnWarning != nil {
		w.config.OnWarning(fault.New(fault.SkippedFiles, "passed over what the recording in its folder does not list, and is read only if named: %s",
			suggest.List(g.unlisted, 3)))
	}
	children = slices.DeleteFunc(children, func(c child) bool { return g.hidden[g.base(c.Name)] })
	orderPieces(children, func(c child) membership { return c.membership })
	return children
}

func (g *group) base(name string) string { return name[len(g.prefix):] }

func (g *group) readManifest(ctx context.Context, name string, keys []string, all map[string]bool) error {
	listed, err := g.manifest(ctx, g.root, name, keys)()
	g.manifests.Delete(name)
	if g.hidden[g.base(name)] = listed != nil || err != nil; errors.Is(err, fault.CorruptFile) {
		return fault.New(fault.CorruptFile, "%s; without that file the recording's pieces are found by their names", fault.From(err, fault.CorruptFile).Message)
	} else if err != nil {
		return err
	}
	present := map[string]bool{}
	for name := range all {
		present[storage.Unwrapped(g.base(name))] = true
	}
	missing := map[string]bool{}
	for _, base := range listed {
		s := g.sorted.place(base).series
		g.listed[base], g.unpacked[storage.Unwrapped(base)], g.series[s] = true, true, s != series{}
		if !present[storage.Unwrapped(base)] {
			missing[base] = true
		}
	}
	if len(missing) > 0 {
		return fault.New(fault.CorruptFile, "the recording lacks %s, which this file lists; restore what is missing, or name the other files one by one",
			suggest.List(slices.Sorted(maps.Keys(missing)), 3))
	}
	return nil
}

// adopt assigns a file to its recording, and hides its sidecars and scratch files.
func (g *group) adopt(c *child, wanted map[string]bool) {
	base := g.base(c.Name)
	layout, _ := g.layouts.of(base)
	for _, ending := range layout.Sidecars {
		c.Fingerprint, g.hidden[base+ending] = withSidecar(c.Fingerprint, g.leaves[base+ending]), true
	}
	for _, ending := range layout.Scratch {
		g.hidden[base+ending] = true
	}
	plain := storage.Unwrapped(base)
	switch p := g.sorted.place(base); {
	case g.unpacked[plain] || g.series[p.series] || g.sorted.isWholeFolder(base) && (p.first == "" || len(g.listed) == 0):
		c.membership = membership{folderOf(c.name), p.number}
	case len(g.listed) > 0 && wanted[layout.Manifest]:
		// It is usually a copy or an excerpt, whose rows would repeat.
		g.hidden[base], g.unlisted = true, append(g.unlisted, c.name)
		return
	case p.first != "" || layout.Numbered && p.starts(base, func(first string) bool { _, ok := g.leaves[first]; return ok }):
		c.membership = p.within(folderOf(c.name))
	default:
		return
	}
	// Playing a compressed recording unpacks it in place, and both copies would be read.
	if plain != base && wanted[plain] {
		keepsPacked := g.listed[base] && !g.listed[plain]
		g.hidden[plain], g.hidden[base] = keepsPacked, !keepsPacked
	}
}

// folderOf returns the folder of a display name, which may be a URL.
func folderOf(name string) string {
	if storage.IsRemote(name) {
		return name[:strings.LastIndexByte(name, '/')]
	}
	return filepath.Dir(name)
}

// adoptNamed finds the sidecars and the recording of a file that the user named directly.
func (w *walk) adoptNamed(ctx context.Context, r root, f *File) {
	folder, base := path.Split(storage.Redact(r.address))
	layout, _ := w.layouts.of(base)
	for _, ending := range layout.Sidecars {
		if sidecar, err := w.lister.Stat(ctx, storage.Sidecar(r.address, ending)); err == nil {
			f.Fingerprint = withSidecar(f.Fingerprint, sidecar.Fingerprint)
		}
	}
	// A shell's glob names each piece. Only then is a look beside the file worth a request.
	mayLook := w.severalSources && !isWeb(r.address)
	sorted := w.layouts.seriesIn(folder, []string{base})
	if _, isPiece := w.layouts.patterned(base); isPiece && mayLook {
		sorted = cmp.Or(w.seriesAround(ctx, folder), sorted)
	}
	var listed map[string]bool
	if mayLook && layout.Manifest != "" && !w.layouts.isNamedAfter(folder, base) {
		listed = w.listedIn(ctx, r, folder+layout.Manifest, layout.ManifestKeys)
	}
	var m membership
	switch p := sorted.place(base); {
	case len(listed) == 0 && sorted.isWholeFolder(base) || sorted.isAmong(listed, base):
		m = membership{folderOf(f.Name), p.number}
	case mayLook && (p.first != "" || layout.Numbered && p.starts(base, func(first string) bool { return w.hasFirstPiece(ctx, folder+first) })):
		m = p.within(folderOf(f.Name))
	}
	f.Recording, f.piece = m.recording, m.number
}

// listedIn returns the unwrapped names in the manifest beside a named file. A manifest that
// cannot be read lists nothing, since it was not asked for.
func (w *walk) listedIn(ctx context.Context, r root, manifest string, keys []string) map[string]bool {
	if w.listed[manifest] == nil {
		w.listed[manifest] = map[string]bool{}
		names, _ := w.manifest(ctx, r, manifest, keys)()
		for _, name := range names {
			w.listed[manifest][storage.Unwrapped(name)] = true
		}
	}
	return w.listed[manifest]
}

// hasFirstPiece looks for a series' first piece, once for all its pieces that are named.
func (w *walk) hasFirstPiece(ctx context.Context, address string) bool {
	if _, known := w.firstPieces[address]; !known {
		_, err := w.lister.Stat(ctx, address)
		w.firstPieces[address] = err == nil
	}
	return w.firstPieces[address]
}

// seriesAround lists the folder of a named file, once for all that are named in it. It
// returns nil if that fails.
func (w *walk) seriesAround(ctx context.Context, folder string) *folderSeries {
	if sorted, known := w.around[folder]; known {
		return sorted
	}
	w.around[folder] = nil
	prefix := cmp.Or(folder, "./")
	var bases []string
	for token, rules := "", newSiblings(prefix); ; {
		page, err := w.lister.List(ctx, prefix, token)
		if err != nil || rules.admit(page) != nil {
			return nil
		}
		for _, leaf := range page.Leaves {
			bases = append(bases, leaf.Name[len(prefix):])
		}
		if token = page.Next; token == "" {
			w.around[folder] = w.layouts.seriesIn(folder, bases)
			return w.around[folder]
		}
	}
}

// damaged reports a fault of a recording as a whole, unless the damage policy excuses it.
func (w *walk) damaged(ctx context.Context, err error, name string) {
	if failure := fault.From(err, fault.StorageError); failure.Kind == fault.CorruptFile && w.config.OnWarning != nil {
		if err = w.config.OnDamage.Escalate(failure); err == nil {
			w.config.OnWarning(failure.InFile(name))
			return
		}
	}
	w.fail(ctx, err, name)
}

// orderPieces sorts the pieces of each recording by number, within the places that they hold.
func orderPieces[T any](files []T, of func(T) membership) {
	places := map[string][]int{}
	for i, f := range files {
		if m := of(f); m.recording != "" {
			places[m.recording] = append(places[m.recording], i)
		}
	}
	for _, held := range places {
		pieces := make([]T, len(held))
		for i, place := range held {
			pieces[i] = files[place]
		}
		slices.SortStableFunc(pieces, func(a, b T) int { return cmp.Compare(of(a).number, of(b).number) })
		for i, place := range held {
			files[place] = pieces[i]
		}
	}
}
