package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/sdk"
)

// Detect returns a file's format: by its magic bytes, then by a probe's claim, and then by its
// extension in any letter case. A format whose probe declines the file is left out.
// Where several fit, the longest match wins, and then the decoder
// found first. If none does, the error is unsupported-format.
func (r *Registry) Detect(ctx context.Context, uri string) (string, error) {
	if s := r.stretches[uri]; s != nil {
		return s.request.Format, nil
	}
	file, err := r.signatureOf(ctx, uri)
	if err != nil {
		return "", err
	}
	format, declined, probeErr := r.bestFit(ctx, file)
	switch {
	case ctx.Err() != nil:
		return "", fault.From(context.Cause(ctx), fault.Canceled)
	case format != "":
		return format, nil
	case probeErr != nil:
		return "", probeErr
	case len(file.Head) == 0 && declined == "":
		return "", r.unsupported(ctx, "the file is empty, and no decoder knows its extension")
	case declined != "":
		return "", r.unsupported(ctx, "by its first bytes it is no "+declined+" file; --format "+declined+" reads it as one all the same")
	}
	return "", r.unsupported(ctx, "no decoder knows its first bytes or its extension; --format NAME chooses one")
}

// A fit says how well a format suits a file. Each part counts for more than the next.
type fit struct{ magic, claim, extension int }

func (f fit) beats(other fit) bool {
	return cmp.Or(f.magic-other.magic, f.claim-other.claim, f.extension-other.extension) > 0
}

// bestFit also returns a format that would have fitted but for its probe, and the failure of a
// probe. That leaves the file to magic bytes and extensions, so that it harms no other format.
func (r *Registry) bestFit(ctx context.Context, file signature) (format, declined string, probeErr error) {
	// An overridden bundled decoder still detects its format, in case the override is broken.
	all := r.loadAll(ctx, time.Now().Add(-retryInterval))
	slices.SortStableFunc(all, func(a, b *loaded) int { return b.fit(file).magic - a.fit(file).magic })
	var best fit
	refused := map[string]bool{}
	for _, l := range all {
		f := l.fit(file)
		if f.magic < best.magic {
			break // No probe can change the outcome.
		}
		verdict, err := r.probe(ctx, l, file)
		switch {
		case err != nil:
			failure := fault.From(err, fault.PluginCrashed)
			probeErr = fault.New(failure.Kind, "the probe of the format %s failed, and no other knows the file: %s", l.name, failure.Message)
		case verdict == sdk.Mine:
			f.claim = 1
		case verdict == sdk.NotMine:
			if refused[l.name] = true; f != (fit{}) {
				declined = l.name
			}
		}
		if !refused[l.name] && f.beats(best) {
			format, best = l.name, f
		}
	}
	return format, declined, probeErr
}

// A signature is what detection looks at: a file's name and first bytes.
type signature struct{ Name, Head []byte }

// signatureOf caches the result on disk if it took a remote request or decompression.
func (r *Registry) signatureOf(ctx context.Context, uri string) (a signature, err error) {
	const keyPrefix = "signature "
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
	head := make([]byte, min(object.Size(), sdk.ProbeBytes))
	if err := sdk.ReadFull(object, head, 0); err != nil {
		return a, err
	}
	if a = (signature{[]byte(object.Name()), head}); object.Costly() && object.Lasting {
		data, _ := json.Marshal(a)
		r.descriptions.disk.Put(keyPrefix+object.ID, data)
	}
	return a, nil
}

// fit returns the lengths of the longest magic and extension that match.
func (l *loaded) fit(file signature) (f fit) {
	d := l.Descriptor
	// A manifest with a fault keeps its files, so that none is passed over or goes to another format.
	if l.unusable != nil && l.descriptor != nil {
		d = *l.descriptor
	}
	for _, magic := range d.Magic {
		if seen := magic[:min(len(magic), storage.HeadBytes)]; bytes.HasPrefix(file.Head, []byte(seen)) {
			f.magic = max(f.magic, len(seen))
		}
	}
	for _, extension := range d.Extensions {
		if strings.HasSuffix(strings.ToLower(string(file.Name)), strings.ToLower(extension)) {
			f.extension = max(f.extension, len(extension))
		}
	}
	return f
}

func (r *Registry) unsupported(ctx context.Context, cause string) error {
	var installed []string
	for _, l := range r.loadAll(ctx, time.Now().Add(-retryInterval)) {
		switch {
		case r.named(l.name) != l.entry:
		case l.unusable != nil && r.isManifest(l.path):
			installed = append(installed, fmt.Sprintf("%s (broken: %v)", l.name, l.unusable))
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
