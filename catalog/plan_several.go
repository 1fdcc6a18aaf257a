package catalog

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/slash"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/sdk"
)

// PlanTopics returns a plan of the query for each topic that a pattern matches, by name. Its
// TopicID is that name. A pattern is a name, or a glob in which * stands for any text, slashes
// included, and ? for one character. No patterns match every topic.
//
// A time such as +1s is the same moment for all of them.
//
// A pattern that matches nothing is an error. A topic that cannot be decoded is an error if it
// is named, and is otherwise left out with a warning.
func (c *Catalog) PlanTopics(ctx context.Context, patterns []string, q Query) ([]*core.Plan, error) {
	names, named, err := c.matchTopics(patterns)
	if err == nil {
		names, err = c.readable(names, named)
	}
	if err == nil {
		q, err = c.withOneOrigin(ctx, names, q)
	}
	if err != nil {
		return nil, err
	}
	// A window misses the rare topics all the time, which is worth a warning only if it misses all.
	var misses []*fault.Error
	quiet := *c
	quiet.config.OnWarning = func(warning *fault.Error) {
		if warning.Kind == fault.EmptyWindow {
			misses = append(misses, warning)
		} else {
			c.config.OnWarning(warning)
		}
	}
	plans := make([]*core.Plan, len(names))
	for i, name := range names {
		q.Topic, quiet.files = name, c.withoutOtherTables(name)
		if plans[i], err = quiet.Plan(ctx, q); err != nil {
			return nil, err
		}
	}
	if len(misses) > 0 && len(misses) >= len(plans) {
		c.config.OnWarning(misses[0])
	}
	return plans, nil
}

// withOneOrigin makes the query's window absolute. Topics on clocks of their own, such as tables,
// would otherwise each count from their own start.
func (c *Catalog) withOneOrigin(ctx context.Context, names []string, q Query) (Query, error) {
	none := new(Instant)
	if len(names) < 2 || !cmp.Or(q.Start, none).isRelative() && !cmp.Or(q.End, none).isRelative() {
		return q, nil
	}
	quiet := *c
	quiet.config.OnWarning = func(*fault.Error) {} // Planning gives them.
	var all []*topicFile
	for _, name := range names {
		quiet.files = c.withoutOtherTables(name)
		own, err := quiet.topicFilesIn(q.SchemaMode, name)
		if err != nil {
			return q, err
		}
		all = append(all, own...)
	}
	if err := quiet.setClocks(ctx, all, q); err != nil {
		return q, err
	}
	window, err := quiet.window(ctx, all, c.files, q)
	if err != nil {
		return q, err
	}
	q.Start, q.End = &Instant{Nanos: window.Start}, &Instant{Nanos: window.End}
	return q, nil
}

// withoutOtherTables leaves out the tables that are listed under another name. A read of one topic
// appends those that are named as sources, which here would repeat their rows in every topic.
func (c *Catalog) withoutOtherTables(name string) []*file {
	return slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool {
		return f.Table && !slices.ContainsFunc(f.Topics, func(t sdk.Topic) bool { return f.nameOf(t) == name })
	})
}

// matchTopics returns the names that match, and which of them a pattern gives without wildcards.
func (c *Catalog) matchTopics(patterns []string) (names []string, named map[string]bool, _ error) {
	// Files may spell one topic with and without its slash, and either name reads both.
	all, seen := c.TopicNames(), map[string]bool{}
	for _, name := range all {
		if seen[slash.With(name)] && !c.hasBoth(name) {
			continue
		}
		seen[name], names = true, append(names, name)
	}
	chosen, named := map[string]bool{}, map[string]bool{}
	for _, pattern := range patterns {
		matches := []string{pattern}
		if !seen[pattern] {
			glob := globOf(pattern)
			matches = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !glob.MatchString(slash.With(name)) })
		}
		if len(matches) == 0 && len(c.files) > 0 {
			return nil, nil, suggest.NoTopic(pattern, all)
		}
		for _, name := range matches {
			chosen[name], named[name] = true, named[name] || seen[pattern] || !strings.ContainsAny(pattern, "*?")
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return len(patterns) > 0 && !chosen[name] }), named, nil
}

// hasBoth reports whether one file has a topic of that name, and another with a slash before it.
func (c *Catalog) hasBoth(name string) bool {
	return slices.ContainsFunc(c.files, func(f *file) bool {
		var bare, slashed bool
		for _, t := range f.Topics {
			bare, slashed = bare || t.Name == name, slashed || t.Name == slash.With(name)
		}
		return bare && slashed
	})
}

// readable leaves out the topics that cannot be decoded, unless they are named or none is left.
func (c *Catalog) readable(names []string, named map[string]bool) ([]string, error) {
	var kept []string
	var failures []*fault.Error
	for _, name := range names {
		own := *c
		own.files = c.withoutOtherTables(name)
		_, err := own.topicFiles(name)
		if err == nil || named[name] {
			kept = append(kept, name)
			continue
		}
		// A topic whose schemas disagree is read as its parts, such as /imu#1.
		isPart := func(other string) bool { return strings.HasPrefix(other, name+"#") }
		if !errors.Is(err, fault.AmbiguousTopic) || !slices.ContainsFunc(names, isPart) {
			failures = append(failures, fault.From(err, fault.UnsupportedFormat))
		}
	}
	if len(kept) == 0 && len(failures) > 0 {
		return nil, failures[0]
	}
	for _, failure := range failures {
		warning := *failure
		warning.Message += "; the topic is left out"
		c.config.OnWarning(&warning)
	}
	return kept, nil
}

// globOf matches names that have their leading slash, which the pattern may lack.
func globOf(pattern string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	return regexp.MustCompile("(?s)^/?" + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))) + "$")
}
