package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/registry"
)

// isArchive reports whether a file reads like a folder. One that a format claims is a log.
func isArchive(ctx context.Context, r *registry.Registry, uri, format string) bool {
	return r != nil && storage.IsArchive(uri) && !r.ClaimsArchive(ctx, uri, format)
}

// asFolders turns the archives of a page that a glob matches into prefixes. Others stay files,
// to be passed over, since they are often copies of what lies beside them.
func (w *walk) asFolders(ctx context.Context, r root, prefix string, page listing.Page, g glob) listing.Page {
	if g == nil && (prefix != "./" || !storage.RootIsFile(w.lister)) {
		return page
	}
	sorted := listing.Page{Prefixes: slices.Clone(page.Prefixes), Next: page.Next}
	for _, leaf := range page.Leaves {
		if _, matches := g.follow(leaf.Name[len(prefix):]); matches && isArchive(ctx, w.registry, r.uriOf(leaf.Name), w.config.Format) {
			sorted.Prefixes = append(sorted.Prefixes, leaf.Name+"/")
		} else {
			sorted.Leaves = append(sorted.Leaves, leaf)
		}
	}
	return sorted
}

// noteArchiveDamage reports that members may be missing, if the prefix is the first to lead
// into a damaged archive.
func (w *walk) noteArchiveDamage(ctx context.Context, r root, prefix string) {
	if prefix != r.prefix() && !storage.IsArchive(strings.TrimSuffix(prefix, "/")) {
		return
	}
	damage := storage.ArchiveDamage(ctx, w.lister, prefix+r.query)
	if damage == nil {
		return
	}
	name := strings.TrimSuffix(r.nameOf(prefix), "/")
	if w.config.OnWarning == nil {
		w.fail(ctx, core.FailOnDamage.Escalate(damage), name)
	} else if err := w.config.OnDamage.Escalate(damage); err != nil {
		w.fail(ctx, err, name)
	} else {
		w.config.OnWarning(damage.InFile(name))
	}
}
