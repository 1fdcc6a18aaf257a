package registry

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unspool/unspool/internal/sidefile"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/sdk"
)

// withSideFiles returns an identity that also changes with the side files that are known before
// a log is opened: its sidecars, and what the path options name. A plugin gets it as the
// source's id, and so does not take an open file for this one after such a change.
func (r *Registry) withSideFiles(ctx context.Context, file storage.Identity, uri string, d sdk.Descriptor, options map[string]string) storage.Identity {
	file = r.store.WithSidecars(ctx, file, uri, d.Layout.Sidecars)
	if r.config.Root == "" { // Otherwise the paths are of copies, and change when the files do.
		file.ID += sidefile.In(r.store).OptionsText(ctx, d, options)
	}
	return file
}

// traceSiblings notes those that the decoder asks for, other than the sidecars.
func (f *openFile) traceSiblings(ctx context.Context) {
	f.openedAt = time.Now()
	f.object.OnSibling = func(name string) {
		ending, extendsLog := strings.CutPrefix(name, f.object.Name())
		if name == filepath.Base(name) && filepath.IsLocal(name) && (!extendsLog || !slices.Contains(f.descriptor.Layout.Sidecars, ending)) {
			f.siblings.Add(name)
			sidefile.Note(ctx, name)
		}
	}
}

// Which siblings a description depends on shows only once it has been made. So their names are
// kept under the plain key, and the description under that key with their digest.
const siblingsKeyPrefix = "siblings "

// withKnownSiblings extends a key by the siblings that were asked for when the file was last described.
func (r *Registry) withKnownSiblings(ctx context.Context, key descriptionKey, uri string) descriptionKey {
	var names []string
	if known := r.descriptions.get(siblingsKeyPrefix + key.text); known != nil {
		names = known.siblings
	} else if key.persistent && r.descriptions.get(key.text) == nil {
		if data := r.descriptions.disk.Get(siblingsKeyPrefix + key.text); len(data) > 0 {
			names = strings.Split(string(data), "/")
		}
	}
	sidefile.Note(ctx, names...)
	return r.withSiblings(ctx, key, uri, names)
}

func (r *Registry) withSiblings(ctx context.Context, key descriptionKey, uri string, names []string) descriptionKey {
	if key.plain, key.siblings = key.text, names; len(names) > 0 {
		key.text += " beside " + strings.Join(names, "/") + " " + sidefile.In(r.store).Siblings(ctx, uri, names...)
	}
	return key
}

// keyAfterListing returns the key for a new description, with the siblings that it took. It
// reports false if one of them was written meanwhile, since either version may have been read.
func (r *Registry) keyAfterListing(ctx context.Context, key descriptionKey, f *openFile, uri string) (descriptionKey, bool) {
	f.siblings.Add(key.siblings...)
	names := f.siblings.Names()
	if len(names) == 0 {
		return key, true
	}
	key.text = key.plain
	key = r.withSiblings(ctx, key, uri, names)
	if r.descriptions.put(siblingsKeyPrefix+key.plain, &Description{siblings: names}); key.persistent {
		r.descriptions.disk.Put(siblingsKeyPrefix+key.plain, []byte(strings.Join(names, "/")))
	}
	return key, !slices.ContainsFunc(names, func(name string) bool { return r.store.SiblingChangedSince(ctx, uri, name, f.openedAt) })
}
