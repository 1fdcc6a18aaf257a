package catalog

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
)

// openRepresentatives opens, of each kind of file, as many as it takes to meet the topic. If they
// fail, it opens all, so that the error is the one that a read would give.
func openRepresentatives(ctx context.Context, r *registry.Registry, sources []string, config Config, topic string) (*Catalog, error) {
	files, err := collect(List(ctx, r, sources, config))
	if err != nil {
		return nil, err
	}
	config.OnWarning = func(*fault.Error) {}
	var kinds []string
	unopened := map[string][]File{}
	for _, f := range files {
		kind := kindOf(f)
		if unopened[kind] == nil {
			kinds = append(kinds, kind)
		}
		unopened[kind] = append(unopened[kind], f)
	}
	var chosen []File
	for count := 1; ; count *= 8 {
		for _, kind := range kinds {
			n := min(count, len(unopened[kind]))
			chosen, unopened[kind] = append(chosen, unopened[kind][:n]...), unopened[kind][n:]
		}
		c, err := OpenFiles(ctx, r, chosen, config)
		if err != nil {
			return OpenFiles(ctx, r, files, config)
		}
		for _, f := range c.files {
			if f.has(topic) || topic == "" && len(f.Topics) > 0 {
				delete(unopened, kindOf(f.File))
			}
		}
		if !slices.ContainsFunc(kinds, func(kind string) bool { return len(unopened[kind]) > 0 }) {
			return c, nil
		}
	}
}

// kindOf is the same for files with one extension, whose folders give the same columns and types.
func kindOf(f File) string {
	kind := []byte(path.Ext(f.Name))
	for _, k := range keysIn(f.Name) {
		kind = fmt.Appendf(kind, " %q %t", k.name, k.value == "" || isInteger(k.value))
	}
	return string(kind)
}
