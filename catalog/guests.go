package catalog

import (
	"slices"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/stray"
)

// markGuests finds the logs, such as can.log, that merely lie in a folder of other formats.
func (c *Catalog) markGuests() {
	mayBeGuest := func(f *file) bool {
		return f.Listed && len(f.options) == 0 && stray.IsGuest(*f.decoder)
	}
	if c.config.Format != "" || !slices.ContainsFunc(c.files, func(f *file) bool { return !mayBeGuest(f) && !stray.IsAuxiliary(*f.decoder) }) {
		return
	}
	for _, f := range c.files {
		f.isGuest = mayBeGuest(f)
	}
}

// policyFor lets a guest's damage pass until the file itself is read.
func (c *Catalog) policyFor(f *file) core.DamagePolicy {
	if f.isGuest {
		return core.SkipDamage
	}
	return c.config.OnDamage
}

// topicFilesBeforeGuests is [Catalog.topicFiles], in which guests do not count unless they are named.
func (c *Catalog) topicFilesBeforeGuests(name string) ([]*topicFile, error) {
	if hosts := c.withoutGuests(name); hosts != nil {
		if topicFiles, err := hosts.topicFiles(name); err == nil {
			return topicFiles, nil
		}
	}
	return c.topicFiles(name)
}

// withoutGuests returns the catalog in which to look for a topic first, or nil if that is c.
func (c *Catalog) withoutGuests(name string) *Catalog {
	isGuest := func(f *file) bool { return f.isGuest }
	if !slices.ContainsFunc(c.files, isGuest) || slices.ContainsFunc(c.files, func(f *file) bool { return f.has(name) }) {
		return nil
	}
	hosts := *c
	if hosts.files = slices.DeleteFunc(slices.Clone(c.files), isGuest); len(hosts.files) == 0 {
		return nil
	}
	return &hosts
}

// warnOfGuests names those that a read passes over although it may have meant them.
func (c *Catalog) warnOfGuests(read []*topicFile, name string) {
	if c.withoutGuests(name) == nil || slices.ContainsFunc(read, func(p *topicFile) bool { return p.isGuest }) {
		return
	}
	var names []string
	for _, f := range c.files {
		if f.isGuest {
			names = append(names, f.Name)
		}
	}
	c.config.OnWarning(stray.AuxiliaryWarning(names))
}
