package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/registry"
)

// OpenFor is [Open] for one query. The key=value folders that its Where rules out are
// not listed, and their files are not opened. The catalog plans no query with another
// Where.
func OpenFor(ctx context.Context, r *registry.Registry, sources []string, config Config, q Query) (*Catalog, error) {
	if config.OnlyQueried {
		config.narrower = newNarrower(q)
	}
	if config.Sample {
		return openRepresentatives(ctx, r, sources, config, q.Topic)
	}
	return openFolders(ctx, r, sources, config, q)
}

// openFolders opens those that the query does not rule out.
func openFolders(ctx context.Context, r *registry.Registry, sources []string, config Config, q Query) (*Catalog, error) {
	where := q.folderFilter()
	if where == nil {
		return Open(ctx, r, sources, config)
	}
	for {
		s := &skipper{where: where, seen: map[key]bool{}}
		files, err := collect(list(ctx, r, sources, config, s.skips))
		if err != nil {
			return nil, err
		}
		if s.keys == nil {
			return OpenFiles(ctx, r, files, config)
		}
		// Warnings wait until it is certain which files are read.
		var warnings []*fault.Error
		held := config
		if config.OnWarning != nil {
			held.OnWarning = func(warning *fault.Error) { warnings = append(warnings, warning) }
		}
		c, err := openWithTopic(ctx, r, files, held, q.Topic)
		if c == nil && err == nil {
			c, err = openSample(ctx, r, sources, held, q.Topic)
			warnings = nil // They concern files of which no row is read.
		}
		if err != nil {
			return nil, err
		}
		if c == nil {
			return Open(ctx, r, sources, config) // Planning says if no file has the topic.
		}
		operators, _ := q.operators() // Planning reports a fault.
		if _, err := c.resolveTopics(needsOf(operators).Topics); err != nil {
			return Open(ctx, r, sources, config) // Only a skipped file could have the topic.
		}
		c.skipped = skipped{q.Where, s.keys}
		switch topicFiles, err := c.topicFiles(q.Topic); {
		case err != nil: // Planning reports it.
		case s.meetsStored(topicFiles):
			continue
		case !c.knowsNames(ctx, topicFiles, q, operators):
			return Open(ctx, r, sources, config) // Only a skipped file could have the field.
		}
		if config.OnWarning != nil {
			c.config.OnWarning = config.OnWarning
		}
		for _, warning := range warnings {
			config.OnWarning(warning)
		}
		return c, nil
	}
}

// openWithTopic returns nil, and no error, if none of the files has the topic.
func openWithTopic(ctx context.Context, r *registry.Registry, files []File, config Config, topic string) (*Catalog, error) {
	c, err := OpenFiles(ctx, r, files, config)
	if errors.Is(err, fault.UnsupportedFormat) && !slices.ContainsFunc(files, func(f File) bool { return !f.Listed }) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// A table answers to any name only if no file at all has it, which these cannot show.
	if !slices.ContainsFunc(c.files, func(f *file) bool { return f.has(topic) || topic == "" && len(f.Topics) > 0 }) {
		return nil, nil
	}
	return c, nil
}

// openSample opens the first file with the topic, or returns nil. A read without rows
// takes its schema from that.
func openSample(ctx context.Context, r *registry.Registry, sources []string, config Config, topic string) (*Catalog, error) {
	for f, err := range List(ctx, r, sources, config) {
		if err != nil {
			return nil, err
		}
		// A file of which no row is wanted may be damaged.
		if c, _ := openWithTopic(ctx, r, []File{f}, config, topic); c != nil {
			return c, nil
		}
	}
	return nil, nil
}

// knowsNames reports whether each field that the query names is a column of some file.
func (c *Catalog) knowsNames(ctx context.Context, topicFiles []*topicFile, q Query, operators []op.Operator) bool {
	if len(topicFiles) == 0 {
		return false
	}
	known := columns{read: topicFiles, all: topicFiles, keys: c.keyFields(topicFiles, q.folderFilter())}
	q.SchemaMode = Union
	_, _, err := known.choose(new(core.Plan), q, c.binder(ctx, c, operators))
	return !errors.Is(err, fault.FieldNotInFile)
}

// skipped tells what a listing has left out.
type skipped struct {
	where string
	// keys are those in the names that were skipped, each once.
	keys []key
}

// A skipper holds the names of one listing against a filter.
type skipper struct {
	where *folderFilter
	keys  []key
	seen  map[key]bool
}

func (s *skipper) skips(name string) bool {
	keys, known := keysIn(name), map[string]string{}
	for _, k := range keys {
		known[k.name] = k.value
	}
	if s.where.mayHold(known) {
		return false
	}
	for _, k := range keys {
		if !s.seen[k] {
			s.keys, s.seen[k] = append(s.keys, k), true
		}
	}
	return true
}

// meetsStored reports whether a key by which it skipped is in truth a stored field, so
// that the listing has to be made again.
func (s *skipper) meetsStored(topicFiles []*topicFile) (found bool) {
	for _, name := range s.where.Columns() {
		isKey := slices.ContainsFunc(s.keys, func(k key) bool { return k.name == name })
		if isKey && !s.where.hidden[name] && stores(topicFiles, name) {
			s.where.hidden[name], found = true, true
		}
	}
	return found
}
