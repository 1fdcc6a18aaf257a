package registry

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/unspool/unspool/internal/storage"
)

// ClaimsArchive reports whether a zip or tar file is a log of some format, by its extension, by
// its magic bytes, or because format, which may be empty, names one. No bundled format is stored
// that way, so naming one of those chooses it for the members.
//
// Deprecated: Only for unspool's own packages. catalog.List tells archives from logs.
func (r *Registry) ClaimsArchive(ctx context.Context, uri, format string) bool {
	mayClaim := func(e *entry) bool { return e != nil && e.origin != "bundled" }
	if format != "" {
		return mayClaim(r.named(strings.ToLower(format)))
	}
	name, _ := storage.CutQuery(uri)
	name = strings.ToLower(name)
	hasMagic := false
	for _, l := range r.loadAll(ctx, time.Now().Add(-retryInterval)) {
		if l.err != nil || r.named(l.name) != l.entry {
			continue
		}
		if slices.ContainsFunc(l.Extensions, func(extension string) bool {
			extension = strings.ToLower(extension)
			return strings.HasSuffix(name, extension) || strings.HasSuffix(storage.Unwrapped(name), extension)
		}) {
			return true
		}
		hasMagic = hasMagic || mayClaim(l.entry) && len(l.Magic) > 0
	}
	if !hasMagic {
		return false // Looking would unpack a wrapped archive for nothing.
	}
	format, err := r.Detect(ctx, uri)
	return err == nil && mayClaim(r.named(format))
}
