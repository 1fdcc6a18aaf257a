package sync

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/query"
	"github.com/unspool/unspool/internal/sidefile"
	"github.com/unspool/unspool/internal/stray"
	"github.com/unspool/unspool/registry"
)

// A recipe has digests of all that an outcome depends on, besides the file's bytes.
type recipe struct {
	// opening decides which topics a file has, and output what is written of each.
	opening, output string
	// options are those that the format's decoder knows.
	options                map[string]string
	isTable, optionalSlash bool
	// These are as in package stray, and false if the call asks for the format.
	isAuxiliary, mayBeGuest bool
}

// newRecipes returns one for each format, and one under "" for unrelated files. It
// also refuses a call that would fail for every file.
func newRecipes(ctx context.Context, r *registry.Registry, config Config) (map[string]recipe, error) {
	if config.Query.Tail != nil {
		return nil, fault.New(fault.InvalidRequest, "sync converts file by file, and has no last rows; use --tail with `unspool read`")
	}
	if err := config.Query.Validate(); err != nil {
		return nil, err
	}
	forced := strings.ToLower(config.Catalog.Format)
	if forced != "" {
		if _, err := r.Decoder(ctx, forced); err != nil {
			return nil, err
		}
	}
	all := map[string]recipe{}
	selection, unknown := query.SyncIdentity(config.Query), maps.Clone(config.Catalog.Options)
	var installed, known []string
	for _, p := range r.Plugins(ctx) {
		options := map[string]string{}
		for _, option := range p.Options {
			known = append(known, option.Name)
			if value, given := config.Catalog.Options[option.Name]; given {
				options[option.Name] = value
				delete(unknown, option.Name)
			}
		}
		sideFiles := sidefile.In(r.Lister()).OptionsText(ctx, p.Descriptor, options)
		decoding := fmt.Sprintf("%q %q %q %d", p.Name, p.Version, options, config.Catalog.OnDamage) + sideFiles
		all[p.Name] = recipe{
			opening: lake.Digest(decoding + forced), output: lake.Digest(decoding + selection),
			options: options, isTable: p.IsTable(options), optionalSlash: p.OptionalSlash,
			isAuxiliary: forced == "" && stray.IsAuxiliary(p.Descriptor),
			mayBeGuest:  forced == "" && len(options) == 0 && stray.IsGuest(p.Descriptor),
		}
		installed = append(installed, p.Name, p.Version, fmt.Sprint(p.Extensions, p.Magic, options)+sideFiles)
	}
	// A file is unrelated until a decoder or an option comes that might make sense of it.
	all[""] = recipe{opening: lake.Digest(fmt.Sprintf("%q %q", installed, forced))}
	if len(unknown) > 0 {
		slices.Sort(known)
		return nil, fault.New(fault.InvalidRequest, "no format has an option %q; they have %s",
			slices.Min(slices.Collect(maps.Keys(unknown))), strings.Join(slices.Compact(known), ", "))
	}
	return all, nil
}
