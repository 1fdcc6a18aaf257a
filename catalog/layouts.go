package catalog

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// A layout says which files of one format belong together.
type layout struct {
	sdk.Layout
	extensions []string
	// pieceName is nil if the format has none.
	pieceName *regexp.Regexp
}

// layouts are those of the formats whose files do not all stand alone. Their methods look only
// at file names.
type layouts []layout

// loadLayouts starts no plugin that detection would not.
func loadLayouts(ctx context.Context, r *registry.Registry, format string) (all layouts) {
	var descriptors []sdk.Descriptor
	switch {
	case r == nil:
	case format == "":
		descriptors = r.Descriptors(ctx)
	default:
		if decoder, err := r.Decoder(ctx, strings.ToLower(format)); err == nil {
			descriptors = append(descriptors, decoder.Descriptor())
		}
	}
	for _, d := range descriptors {
		l := layout{Layout: d.Layout, extensions: d.Extensions}
		if l.PieceName != "" {
			l.pieceName, _ = regexp.Compile("^(?:" + l.PieceName + ")$") // The registry refuses a plugin with a wrong one.
		}
		if len(l.Sidecars)+len(l.Scratch) > 0 || l.Manifest != "" || l.Numbered || l.pieceName != nil {
			all = append(all, l)
		}
	}
	return all
}

// of returns the layout of the format that a name's extension stands for, and the name
// without that extension or a wrapper's.
func (all layouts) of(name string) (_ layout, bare string) {
	name = storage.Unwrapped(name)
	for _, l := range all {
		for _, extension := range l.extensions {
			if cut := len(name) - len(extension); cut >= 0 && strings.EqualFold(name[cut:], extension) {
				return l, name[:cut]
			}
		}
	}
	return layout{}, name
}

// withManifest returns the layout whose manifest has that name.
func (all layouts) withManifest(base string) (sdk.Layout, bool) {
	for _, l := range all {
		if l.Manifest == base && base != "" {
			return l.Layout, true
		}
	}
	return sdk.Layout{}, false
}

// withSidecar returns a log's fingerprint that changes when its sidecar does too.
func withSidecar(log, sidecar listing.Fingerprint) listing.Fingerprint {
	if sidecar.Size > 0 {
		log.ETag = fmt.Sprint(storage.Version(log, time.Time.UnixNano), "+", sidecar.Size, "+", storage.Version(sidecar, time.Time.UnixNano))
	}
	return log
}
