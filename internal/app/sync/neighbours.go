package sync

import (
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/sidefile"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/memo"
)

// A table belongs to no recording, and is joined with the files beside it; see docs/timeline.md.
// This file finds those that an output may depend on by their names alone, so that a run without
// work opens nothing. The catalog then decides which of them give values.

// A fileSet is some files that the steps of many jobs may read.
type fileSet struct {
	files  []catalog.File
	digest func() string
	// catalogs has one of only the tables, under true, and one of all the files.
	catalogs memo.Map[bool, *catalog.Catalog]
}

// setOf returns nil for no files.
func setOf(files []catalog.File) *fileSet {
	if len(files) == 0 {
		return nil
	}
	return &fileSet{files: files, digest: sync.OnceValue(func() string {
		return digestOf(files) + strings.Join(each.Map(files, baseOf), "/")
	})}
}

// neighbours are what the files of one folder may take values from.
type neighbours struct {
	// named are the files that are named after an input, and unnamed the inputs that none is.
	named   *fileSet
	unnamed []op.Topic
	// all may have those. For a table that was named as a source and is alone, they are all sources.
	all, forTable *fileSet
}

func folderOf(f catalog.File) string { return path.Dir(filepath.ToSlash(f.Recording)) }
func baseOf(f catalog.File) string   { return path.Base(filepath.ToSlash(f.Name)) }

// names reports whether an input, which may end in a list of fields, has that name.
func names(input op.Topic, topic string) bool { return strings.HasPrefix(input.Name+":", topic+":") }

func isNamedAfter(f catalog.File, input op.Topic) bool {
	name, _, _ := strings.Cut(filepath.ToSlash(input.Name), ":")
	return names(input, f.Name) || lake.IsNamedAfter(name, f.Name) || strings.HasSuffix(filepath.ToSlash(f.Name), "/"+name)
}

func neighboursByFolder(files []catalog.File, inputs []op.Topic) map[string]*neighbours {
	if inputs == nil {
		return nil
	}
	isInput := func(f catalog.File) bool {
		return slices.ContainsFunc(inputs, func(input op.Topic) bool { return isNamedAfter(f, input) })
	}
	inFolder := map[string][]catalog.File{}
	for _, f := range files {
		inFolder[folderOf(f)] = append(inFolder[folderOf(f)], f)
	}
	// A table that is named as a source and is alone in its folder goes with all sources, unless
	// one of its name has company: then each run has its own.
	hasCompany, paired := map[string]bool{}, map[string]bool{}
	for folder, some := range inFolder {
		hasCompany[folder] = len(some) > 1 && slices.ContainsFunc(some, func(f catalog.File) bool { return !isInput(f) })
		for _, f := range some {
			paired[baseOf(f)] = paired[baseOf(f)] || hasCompany[folder]
		}
	}
	isLone := func(f catalog.File) bool { return !f.Listed && !paired[baseOf(f)] }
	lone := slices.DeleteFunc(slices.Clone(files), func(f catalog.File) bool { return !isLone(f) || !isInput(f) })

	folders, everything := map[string]*neighbours{}, setOf(files)
	for folder, some := range inFolder {
		named := slices.DeleteFunc(slices.Clone(some), func(f catalog.File) bool { return !isInput(f) || isLone(f) })
		named = append(named, lone...)
		n := &neighbours{named: setOf(named), unnamed: lacking(inputs, func(input op.Topic) bool {
			return slices.ContainsFunc(named, func(f catalog.File) bool { return isNamedAfter(f, input) })
		})}
		n.all = setOf(append(slices.DeleteFunc(slices.Clone(some), isInput), named...))
		if n.forTable = n.all; isLone(some[0]) {
			n.forTable = everything
		}
		folders[folder] = n
	}
	return folders
}

// lacking returns the inputs that are not found. One of the optional ones is enough.
func lacking(inputs []op.Topic, isFound func(op.Topic) bool) []op.Topic {
	hasOptional := slices.ContainsFunc(inputs, func(input op.Topic) bool { return input.Optional && isFound(input) })
	return slices.DeleteFunc(slices.Clone(inputs), func(input op.Topic) bool { return input.Optional && hasOptional || isFound(input) })
}

// filesBeside returns those outside a job's recording that its steps may read, or nil.
func (r *run) filesBeside(j *job, format string, topics []string) *fileSet {
	n := j.neighbours
	if n == nil {
		return nil
	}
	missing := lacking(n.unnamed, func(input op.Topic) bool {
		return slices.ContainsFunc(topics, func(topic string) bool {
			return slices.ContainsFunc(r.namesFor(format, topic), func(name string) bool { return names(input, name) })
		})
	})
	switch {
	case len(missing) == 0:
		return n.named
	case r.recipes[format].isTable:
		return n.forTable
	case j.recording != nil: // Another split may have the topic.
		return n.named
	}
	return n.all
}

// openBeside returns nil if none of the files can give values to one of that format. A log
// takes none from another log.
func (c *converter) openBeside(ctx context.Context, set *fileSet, format string) (*catalog.Catalog, error) {
	if set == nil {
		return nil, nil
	}
	onlyTables := !c.recipes[format].isTable
	return set.catalogs.Get(onlyTables, func() (*catalog.Catalog, error) {
		ctx := sidefile.Trace(ctx, new(sidefile.Siblings)) // What other files ask for is not this job's.
		config := c.Catalog
		config.Options, config.OnWarning = map[string]string{}, func(*fault.Error) {} // Each file's own job gives its warnings.
		var files []catalog.File
		for _, f := range set.files {
			// A file of no known format is passed over, or fails, in its own job.
			found, err := c.formatOf(ctx, f)
			if errors.Is(err, fault.UnsupportedFormat) || err == nil && (onlyTables && !c.recipes[found].isTable || f.Listed && c.givesWay(ctx, found)) {
				continue
			} else if err != nil {
				return nil, fault.From(err, fault.StorageError).InFile(f.Name)
			}
			files = append(files, f)
			maps.Copy(config.Options, c.recipes[found].options)
		}
		if files == nil {
			return nil, nil
		}
		return catalog.OpenFiles(ctx, c.registry, files, config)
	})
}
