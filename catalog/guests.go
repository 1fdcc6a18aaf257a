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

// topicFilesBeforeGuests is [Catalog.topicFiles], in which guests count only if no other file answers.
func (c *Catalog) topicFilesBeforeGuests(name string) ([]*topicFile, error) {
	hosts := *c
	hosts.files = withoutGuests(c.files, nil)
	has := func(f *file) bool { return f.has(name) }
	onlyGuestsHaveIt := slices.ContainsFunc(c.files, has) && !slices.ContainsFunc(hosts.files, has)
	if len(hosts.files) > 0 && len(hosts.files) < len(c.files) && !onlyGuestsHaveIt {
		if topicFiles, err := hosts.topicFiles(name); err == nil {
			return topicFiles, nil
		}
	}
	return c.topicFiles(name)
}

// withoutGuests returns the files that have a say in a read's times and types: all, if a guest is read.
func withoutGuests(files []*file, read []*topicFile) []*file {
	if readsGuest(read) {
		return files
	}
	return slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.isGuest })
}

func readsGuest(read []*topicFile) bool {
	return slices.ContainsFunc(read, func(p *topicFile) bool { return p.isGuest })
}

// warnOfGuests names those that a read passes over although it may have meant them.
func (c *Catalog) warnOfGuests(read []*topicFile, name string) {
	if readsGuest(read) {
		return
	}
	isNamed := slices.ContainsFunc(c.files, func(f *file) bool { return f.has(name) })
	var names []string
	for _, f := range c.files {
		if f.isGuest && (!isNamed || f.has(name)) {
			names = append(names, f.Name)
		}
	}
	if names != nil {
		c.config.OnWarning(stray.AuxiliaryWarning(names))
	}
}
