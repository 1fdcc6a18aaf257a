package sidefile

import (
	"context"
	"fmt"
	"strings"

	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/sdk"
)

// A Digester gives texts that change when side files do.
type Digester struct{ store *storage.Store }

// In returns the digester of a registry's lister.
func In(lister listing.Lister) Digester { return Digester{lister.(*storage.Store)} }

// Options returns a digest for each path option that is given, by its name.
func (d Digester) Options(ctx context.Context, decoder sdk.Descriptor, given map[string]string) (digests map[string]string) {
	for _, option := range decoder.Options {
		if path := given[option.Name]; path != "" && option.Kind == sdk.PathOption {
			if digests == nil {
				digests = map[string]string{}
			}
			digests[option.Name] = d.store.DigestTree(ctx, path)
		}
	}
	return digests
}

// OptionsText returns [Digester.Options] as one text, which is empty without a path option.
func (d Digester) OptionsText(ctx context.Context, decoder sdk.Descriptor, given map[string]string) string {
	if digests := d.Options(ctx, decoder, given); digests != nil {
		return fmt.Sprint(" ", digests)
	}
	return ""
}

// EncodingPrefix starts the name of a side file that is no sibling, but the plugin of the
// message encoding that follows it.
const EncodingPrefix = "plugin:unspool-encoding-"

// Siblings returns one digest of those files beside a log, which is empty without names.
func (d Digester) Siblings(ctx context.Context, uri string, names ...string) string {
	var digests strings.Builder
	for _, name := range names {
		if encoding, ok := strings.CutPrefix(name, EncodingPrefix); ok {
			digests.WriteString(d.store.DigestEncoding(ctx, encoding))
		} else {
			digests.WriteString(d.store.DigestSibling(ctx, uri, name))
		}
	}
	return digests.String()
}
