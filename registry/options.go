package registry

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/sdk"
)

// prepareOptions returns the options as the decoder gets them. Under a root, each path is
// that of a private copy, which lasts until release: a decoder follows links, and one may be
// swapped in after any check.
func (r *Registry) prepareOptions(ctx context.Context, d sdk.Descriptor, given map[string]string) (options map[string]string, release func(), err error) {
	if err := checkOptions(d, given); err != nil || r.config.Root == "" {
		return given, func() {}, err
	}
	var held []func()
	options, release = maps.Clone(given), sync.OnceFunc(func() {
		for _, giveUp := range held {
			giveUp()
		}
	})
	for _, o := range d.Options {
		value, isGiven := given[o.Name]
		if !isGiven || o.Kind == sdk.SettingOption {
			continue
		}
		if o.Kind != sdk.PathOption {
			release()
			return nil, nil, fault.New(fault.OutsideRoot, "the %s plugin does not say whether its option %s names a file, so it could lead out of the root; its author must give the option a kind", d.Name, o.Name)
		}
		path, giveUp, err := r.store.Snapshot(ctx, value)
		if err != nil {
			release()
			f := fault.From(err, fault.StorageError)
			return nil, nil, fault.New(f.Kind, "the option %s=%s: %w", o.Name, value, f)
		}
		options[o.Name], held = path, append(held, giveUp)
	}
	return options, release, nil
}

func checkOptions(d sdk.Descriptor, options map[string]string) error {
	known := each.Map(d.Options, func(o sdk.Option) string { return o.Name })
	for _, key := range slices.Sorted(maps.Keys(options)) {
		switch {
		case len(known) == 0:
			return fault.New(fault.InvalidRequest, "the format %s has no option %q, nor any other", d.Name, key)
		case !slices.Contains(known, key):
			return fault.New(fault.InvalidRequest, "the format %s has no option %q; it has %s", d.Name, key, strings.Join(known, ", "))
		case !utf8.ValidString(options[key]):
			return fault.New(fault.InvalidRequest, "the value of the option %s is not UTF-8", key)
		}
	}
	return nil
}
