package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/sdk"
)

// Detect returns a file's format: by its first bytes, and then by its extension in
// any letter case. Where several fit, the longest match wins, and then the decoder
// found first. If none does, the error is unsupported-format.
func (r *Registry) Detect(ctx context.Context, uri string) (string, error) {
	if s := r.stretches[uri]; s != nil {
		return s.request.Format, nil
	}
	file, err := r.signatureOf(ctx, uri)
	if err != nil {
		return "", err
	}
	var format string
	var best [2]int
	// An overridden bundled decoder still detects its format, in case the override is broken.
	for _, l := range r.loadAll(ctx, time.Now().Add(-retryInterval)) {
		if fit := matchLengths(l.Descriptor, file); slices.Compare(fit[:], best[:]) > 0 {
			format, best = l.name, fit
		}
	}
	switch {
	case ctx.Err() != nil:
		return "", fault.From(context.Cause(ctx), fault.Canceled)
	case format != "":
		return format, nil
	case len(file.Head) == 0:
		return "", r.unsupported(ctx, "the file is empty, and no decoder knows its extension")
	}
	return "", r.unsupported(ctx, "no decoder knows its first bytes or its extension; --format NAME chooses one")
}

// A signature is what detection looks at: a file's name and first bytes.
type signature struct{ Name, Head []byte }

// signatureOf caches the result on disk if it took a remote request or decompression.
func (r *Registry) signatureOf(ctx context.Context, uri string) (a signature, err error) {
	const keyPrefix = "appearance "
	if cache := r.descriptions.disk; cache.Folder != "" {
		file, err := r.store.Identify(ctx, uri)
		if err != nil || json.Unmarshal(cache.Get(keyPrefix+file.ID), &a) == nil {
			return a, err
		}
	}
	object, err := r.store.Peek(ctx, uri)
	if err != nil {
		return a, err
	}
	defer object.Close() //nolint:errcheck // It was only read.
	if a = (signature{[]byte(object.Name()), object.Head}); object.Costly() && object.Lasting {
		data, _ := json.Marshal(a)
		r.descriptions.disk.Put(keyPrefix+object.ID, data)
	}
	return a, nil
}

// matchLengths returns the lengths of the longest magic and extension that match.
func matchLengths(d sdk.Descriptor, file signature) (fit [2]int) {
	for _, magic := range d.Magic {
		if seen := magic[:min(len(magic), storage.HeadBytes)]; bytes.HasPrefix(file.Head, []byte(seen)) {
			fit[0] = max(fit[0], len(seen))
		}
	}
	for _, extension := range d.Extensions {
		if strings.HasSuffix(strings.ToLower(string(file.Name)), strings.ToLower(extension)) {
			fit[1] = max(fit[1], len(extension))
		}
	}
	return fit
}

func (r *Registry) unsupported(ctx context.Context, cause string) error {
	var installed []string
	for _, l := range r.loadAll(ctx, time.Now().Add(-retryInterval)) {
		switch {
		case r.named(l.name) != l.entry:
		case l.err != nil:
			installed = append(installed, l.name+" (broken: see `unspool plugin list`)")
		default:
			installed = append(installed, l.name)
		}
	}
	slices.Sort(installed)
	if len(installed) == 0 {
		installed = []string{"none"}
	}
	return fault.New(fault.UnsupportedFormat,
		"%s. Installed formats: %s. To add one, put its %sNAME executable on UNSPOOL_PLUGIN_PATH or run `unspool plugin install`; `unspool plugin new NAME` starts a decoder",
		cause, strings.Join(installed, ", "), executablePrefix)
}
