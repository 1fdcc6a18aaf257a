package catalog

import (
	"context"
	"maps"

	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/slash"
)

// matchSpellings decides which files take a topic's name with or without its leading slash.
// Where the sources have a topic in both spellings, it is listed with the slash.
func (c *Catalog) matchSpellings(ctx context.Context) error {
	stored := map[string]bool{}
	for _, f := range c.files {
		for _, t := range f.Topics {
			stored[f.nameOf(t)] = true
		}
	}
	joined, err := c.joinedInLakes(ctx, stored)
	if err != nil {
		return err
	}
	reserved := maps.Clone(stored)
	for _, f := range c.files {
		// A table does not record its source format. If no file has the other spelling,
		// that spelling can only mean this topic.
		origin := f.origin()
		if f.anySpelling = f.OptionalSlash || origin != "" && (!stored[slash.Toggle(origin)] || joined[slash.With(origin)]); !f.anySpelling {
			continue
		}
		own := make(map[string]bool, len(f.Topics))
		for _, t := range f.Topics {
			own[f.nameOf(t)] = true
		}
		f.reserved = reserved
		for name := range own {
			delete(reserved, name)
			if rooted := slash.With(name); stored[rooted] && !own[rooted] {
				if f.respelled == nil {
					f.respelled = map[string]string{}
				}
				f.respelled[name] = rooted
			}
		}
	}
	return nil
}

// joinedInLakes returns the topics, with their slash, that a lake holds in both spellings
// though they are one in the logs that it was made from.
func (c *Catalog) joinedInLakes(ctx context.Context, stored map[string]bool) (map[string]bool, error) {
	lakes, joined := lake.Finder{Registry: c.registry}, map[string]bool{}
	for _, f := range c.files {
		rooted := slash.With(f.origin())
		if rooted == f.origin() || !stored[rooted] || joined[rooted] {
			continue
		}
		format, err := lakes.Format(ctx, f.URI)
		if err != nil {
			return nil, f.fault(err)
		}
		if format == "" {
			continue
		}
		// The decoder need not be installed where the lake is read.
		if decoder, err := c.registry.Decoder(ctx, format); err == nil {
			joined[rooted] = decoder.Descriptor().OptionalSlash
		}
	}
	return joined, nil
}

// logSpellings returns each name that selects a topic of some log.
func (c *Catalog) logSpellings() map[string]bool {
	names := map[string]bool{}
	for _, f := range c.files {
		for _, t := range f.Topics {
			if !f.Table {
				names[t.Name] = true
			}
			if !f.Table && f.OptionalSlash {
				names[slash.Toggle(t.Name)] = true
			}
		}
	}
	return names
}
