package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/sdk"
)

// findRecordedTopics learns which topic each table was written from. Outputs that do not say
// are looked up in the journal of their lake.
func (c *Catalog) findRecordedTopics(ctx context.Context) error {
	lakes := lake.Finder{Registry: c.registry}
	tables := slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool { return !f.Table || len(f.Topics) == 0 || f.Topics[0].Err != nil })
	forEach(c.config.parallel(), tables, func(f *file) { f.recorded, f.err = lakes.Recorded(ctx, f.URI, f.Topics[0].Schema) })
	var inLogs map[string]bool
	if len(tables) > 0 {
		inLogs = c.logSpellings()
	}
	for _, f := range tables {
		if f.err != nil {
			return f.fault(f.err)
		}
		// An export often lies beside its log, whose rows it would repeat.
		if inLogs[f.recorded] && f.Listed {
			f.copyOf, f.recorded = f.recorded, ""
		}
	}
	setLakePaths(tables)
	return nil
}

// nameOf returns the name under which one of the file's topics is listed.
func (f *file) nameOf(t sdk.Topic) string {
	name := cmp.Or(f.recorded, t.Name)
	return cmp.Or(f.respelled[name], name)
}

// origin returns the topic of a log that a table was written from, or "".
func (f *file) origin() string {
	if lake.IsNamedAfter(f.recorded, f.Name) {
		return ""
	}
	return cmp.Or(f.respelled[f.recorded], f.recorded)
}

func (c *Catalog) logTopics() []string { return c.namesIn(func(f *file) bool { return !f.Table }) }

func (c *Catalog) hasLogTopics() bool {
	return slices.ContainsFunc(c.files, func(f *file) bool { return !f.Table && len(f.Topics) > 0 })
}

// namesToSuggest is for a name that no file matches.
func (c *Catalog) namesToSuggest(name string) []string {
	names := c.logTopics()
	if name == "" && len(names) > 0 {
		return names
	}
	names = append(names, c.tableOrigins()...)
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Catalog) tableOrigins() []string {
	origins := map[string]bool{}
	for _, f := range c.files {
		origins[f.origin()] = true
	}
	delete(origins, "")
	return slices.Sorted(maps.Keys(origins))
}

// otherTables returns a predicate for the tables that are read although they lack that name.
func (c *Catalog) otherTables(name string) func(*file) bool {
	noLogs, origins := !c.hasLogTopics(), c.tableOrigins()
	inLog := slices.ContainsFunc(c.files, func(f *file) bool { return !f.Table && f.has(name) })
	found := slices.ContainsFunc(c.files, func(f *file) bool { return f.has(name) })
	oneTopic := noLogs && len(origins) <= 1
	anyName := oneTopic && (!found || slices.Contains(origins, name)) ||
		name == "" && noLogs && !slices.ContainsFunc(c.files, func(f *file) bool { return f.Listed })
	byFolder := noLogs && slices.ContainsFunc(c.files, func(f *file) bool { return f.isInFolderOf(name) })
	return func(f *file) bool {
		if byFolder && f.lakePath != "" {
			return f.isInFolderOf(name)
		}
		return anyName || found && !f.Listed && (inLog || oneTopic || f.origin() == "")
	}
}

// checkOneOrigin refuses a name that selects tables of several topics. That happens in a lake,
// where sync names every topic's file after the log.
func checkOneOrigin(topicFiles []*topicFile, name string) error {
	origins := map[string]bool{}
	for _, p := range topicFiles {
		if origin := p.origin(); origin != "" && origin != name && p.has(name) {
			origins[origin] = true
		}
	}
	if len(origins) <= 1 {
		return nil
	}
	return fault.New(fault.AmbiguousTopic, "the tables named %s hold %d topics; choose one with --topic: %s",
		name, len(origins), suggest.List(slices.Sorted(maps.Keys(origins)), 8))
}

// warnOfTables warns of tables that are read but may hold another topic, and of tables that
// are skipped but may hold this one.
func (c *Catalog) warnOfTables(topicFiles []*topicFile, name string) {
	c.warnOfMergedFolders(topicFiles, name)
	if i := slices.IndexFunc(topicFiles, func(p *topicFile) bool { return !p.Table || p.origin() != "" }); name == "" && i >= 0 {
		name = topicFiles[i].topic.Name
	}
	origins, noLogs := c.tableOrigins(), !c.hasLogTopics()
	if noLogs && len(origins) <= 1 {
		return
	}
	var appended, copies, unknown []string
	read := map[string]bool{}
	for _, p := range topicFiles {
		if read[p.URI] = true; !p.has(name) && !p.isInFolderOf(name) {
			appended = append(appended, p.Name)
		}
	}
	for _, f := range c.files {
		switch {
		case read[f.URI] || !f.Table:
		case f.copyOf != "" && f.copyOf == name:
			copies = append(copies, f.Name)
		case f.recorded == "" && noLogs && slices.Contains(origins, name):
			unknown = append(unknown, f.Name)
		}
	}
	warn := func(kind fault.Kind, files []string, message string) {
		if files != nil {
			c.config.OnWarning(fault.New(kind, message, name, suggest.List(files, 3)))
		}
	}
	warn(fault.AssumedTopic, appended, "tables of another name are appended to %s: %s; leave them out of the sources, or put them beside its rows with --with NAME=FILE")
	warn(fault.SkippedFiles, copies, "passed over tables that were written from %s, which the logs have too: %s; name one as a source to add its rows")
	warn(fault.SkippedFiles, unknown, "passed over tables that do not say whether they hold %s: %s; name one as a source to add its rows")
}
