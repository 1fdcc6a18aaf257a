package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/fieldindex"
	"github.com/unspool/unspool/internal/suggest"
)

// parsePath takes a name as typed, or else without the spaces of a list such as "a, b".
func parsePath(fields []arrow.Field, dotted string) (fieldpath.Path, bool) {
	if path, ok := fieldpath.Parse(fields, dotted); ok {
		return path, true
	}
	return fieldpath.Parse(fields, strings.TrimSpace(dotted))
}

// resolve finds a dotted name among the fields, or suggests the nearest names.
func resolve(fields []arrow.Field, dotted string) (fieldpath.Path, error) {
	path, ok := parsePath(fields, dotted)
	if ok {
		return path, nil
	}
	parent := path[:len(path)-1]
	if found := fieldpath.Lookup(fields, parent); len(found) > 0 {
		fields = fieldpath.Children(found[len(found)-1].Type)
	}
	if len(fields) == 0 && len(parent) > 0 {
		return path, fault.New(fault.FieldNotInFile, "there is no field %s; %s has no fields of its own", path, parent).AtField(path)
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = parent.Child(f.Name).String()
	}
	if len(names) == 0 {
		return path, fault.New(fault.FieldNotInFile, "there is no field %s; the topic has no fields", path).AtField(path)
	}
	return path, fault.New(fault.FieldNotInFile, "there is no field %s; the nearest are %s", path, suggest.Nearest(path.String(), names)).AtField(path)
}

// resolver returns [resolve] for many names among the same fields.
func resolver(fields []arrow.Field) func(dotted string) (fieldpath.Path, error) {
	index := sync.OnceValue(func() *fieldindex.Index { return fieldindex.New(fields) })
	return func(dotted string) (fieldpath.Path, error) {
		for _, name := range []string{dotted, strings.TrimSpace(dotted)} {
			if path := index().Parse(name); path != nil {
				return path, nil
			}
		}
		return resolve(fields, dotted)
	}
}

// A selection is a query's Fields and Exclude, resolved.
type selection struct {
	included fieldpath.Selection
	excluded []fieldpath.Path
}

func (c columns) selection(q Query) (s selection, err error) {
	fields := slices.Concat(c.stored, c.keys, c.meta)
	if s.excluded, err = resolveExcluded(fields, c.all, q.Exclude); err != nil || q.Fields == nil {
		return s, err
	}
	s.included, err = selectFields(slices.Concat(fields, c.marked), q.Fields)
	return s, err
}

// paths returns what is selected of the fields.
func (s selection) paths(fields []arrow.Field) []fieldpath.Path {
	return remaining(nil, s.included.Apply(fields), s.included, fieldpath.Select(s.excluded...))
}

func (s selection) apply(fields []arrow.Field) []arrow.Field {
	return fieldpath.Select(s.paths(fields)...).Apply(fields)
}

// selectFields passes over the names of the two columns that every read has.
func selectFields(fields []arrow.Field, names []string) (fieldpath.Selection, error) {
	var paths []fieldpath.Path
	find := resolver(fields)
	for _, name := range names {
		if path, err := find(name); err == nil {
			paths = append(paths, path)
		} else if name = strings.TrimSpace(name); name != "_row" && name != "_index" {
			return fieldpath.Selection{}, err
		}
	}
	return fieldpath.Select(paths...), nil
}

// resolveExcluded accepts a field of any file: excluding is how files that differ
// in it are read together.
func resolveExcluded(fields []arrow.Field, topicFiles []*topicFile, names []string) ([]fieldpath.Path, error) {
	paths, find := make([]fieldpath.Path, len(names)), resolver(fields)
	for i, name := range names {
		var err error
		if paths[i], err = find(name); err != nil && !slices.ContainsFunc(topicFiles, func(p *topicFile) (found bool) {
			paths[i], found = parsePath(p.topic.Schema.Fields(), name)
			return found
		}) {
			return nil, err
		}
	}
	return paths, nil
}

// remaining returns the fewest paths that hold what is included and not excluded.
func remaining(parent fieldpath.Path, fields []arrow.Field, included, excluded fieldpath.Selection) []fieldpath.Path {
	var paths []fieldpath.Path
	for _, f := range fields {
		path := parent.Child(f.Name)
		inside, _ := included.Child(f.Name)
		dropped, isTouched := excluded.Child(f.Name)
		if !isTouched {
			dropped = fieldpath.Select()
		}
		switch {
		case dropped.IsAll():
		case inside.IsAll() && !isTouched:
			paths = append(paths, path)
		default:
			paths = append(paths, remaining(path, fieldpath.Children(f.Type), inside, dropped)...)
		}
	}
	return paths
}
