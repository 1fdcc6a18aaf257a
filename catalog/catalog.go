// Package catalog turns files into what can be read from them: a list of topics, a
// topic's schema, and the read plan for a selection.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/slash"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/stray"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// Config says how to open the sources. The zero value is ready to use.
type Config struct {
	// Format overrides detection.
	Format string
	// Options go to each decoder that knows them. Keys ignore case, and one that no
	// decoder of the sources knows is an error.
	Options map[string]string
	// OnDamage and OnWarning are as in [core.Options].
	OnDamage  core.DamagePolicy
	OnWarning func(*fault.Error)
	// Lister takes the place of the registry's. The registry must be able to open its leaves.
	Lister listing.Lister
	// Parallel is how many files are described, or remote prefixes listed, at once. The
	// default is 32.
	Parallel int
	// Growing says that the files may be unfinished. Types that were guessed from the first
	// rows of each are then made to agree in any schema mode, as far as the values allow.
	//
	// Deprecated: Only for unspool's own packages. Package stream reads files that grow.
	Growing bool
	// OnlyQueried makes [OpenFor] keep only the names of the topics that its query does not read,
	// so that memory does not grow with them. The catalog then serves no other query, and
	// [Catalog.Topics] fails.
	OnlyQueried bool
	// Sample makes [OpenFor] describe only as many files as show the topic's columns, those of all
	// key=value folders included. It gives no warnings, and a plan lacks the other files' rows.
	Sample bool

	narrower *narrower
}

func (c Config) parallel() int { return max(cmp.Or(c.Parallel, 32), 1) }

// A Catalog holds the descriptions of a set of files.
type Catalog struct {
	registry *registry.Registry
	config   Config
	files    []*file
	// beside are further files, which only steps read.
	beside []*file
	// damaged are the files that the damage policy has left out.
	damaged []*file
	// unrelated are the names of the listed files that are no logs.
	unrelated []string
	skipped   skipped
}

// A file is one log among the sources.
type file struct {
	File
	format  string
	options map[string]string
	decoder *sdk.Descriptor
	keys    []key
	*registry.Description
	// narrowed is set if the description has only the names of the topics.
	narrowed *narrowed
	// recorded is the topic that a table was exported from, and selects it as its own name does.
	// If a log among the sources has that topic, copyOf is set instead.
	recorded, copyOf string
	// isGuest is set by [Catalog.markGuests].
	isGuest bool
	// lakePath is set for an output whose topic only its folder may tell.
	lakePath string
	// anySpelling is set if a topic can be named with or without a leading slash. respelled has
	// the topics that this file stores without a slash and the catalog lists with one.
	anySpelling bool
	respelled   map[string]string
	// reserved has the names that belong to other files only, and is shared by all files.
	// For example, beside imu.csv the name imu does not select this file's /imu.
	reserved map[string]bool
	err      error
}

// Open describes the files that [List] finds among the sources. Every error, here and
// from the methods, is a [*fault.Error].
func Open(ctx context.Context, r *registry.Registry, sources []string, config Config) (*Catalog, error) {
	files, err := collect(List(ctx, r, sources, config))
	if err != nil {
		return nil, err
	}
	return OpenFiles(ctx, r, files, config)
}

func collect(listed iter.Seq2[File, error]) (files []File, _ error) {
	for f, err := range listed {
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// OpenFiles describes files. Listed ones in no known format are passed over with one
// warning, unless there are no others: then the error is unsupported-format.
func OpenFiles(ctx context.Context, r *registry.Registry, files []File, config Config) (*Catalog, error) {
	if config.OnWarning == nil {
		config.OnDamage, config.OnWarning = core.FailOnDamage, func(*fault.Error) {}
	}
	c := &Catalog{registry: r, config: config}
	for _, f := range files {
		f.Recording = cmp.Or(f.Recording, f.Name)
		c.files = append(c.files, &file{File: f, keys: keysIn(f.Name)})
	}
	for _, step := range []func(context.Context) error{c.detect, c.shareOptions, c.describe, c.findRecordedTopics, c.matchSpellings} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// forEach works on several elements at once. Each keeps its own error, so that the
// one reported does not depend on timing.
func forEach[T any](maxAtOnce int, elements []T, work func(T)) {
	var group errgroup.Group
	group.SetLimit(maxAtOnce)
	for _, element := range elements {
		group.Go(func() error { work(element); return nil })
	}
	_ = group.Wait()
}

func (c *Catalog) detect(ctx context.Context) error {
	_, confined := storage.RootOf(c.registry.Lister())
	forEach(c.config.parallel(), c.files, func(f *file) {
		if f.format = strings.ToLower(c.config.Format); f.format == "" && f.Listed && isArchive(ctx, c.registry, f.URI, "") {
			f.err = fault.New(fault.UnsupportedFormat, "it is an archive, which is read only if it is named or a glob matches it")
		} else if f.format == "" {
			f.format, f.err = c.registry.Detect(ctx, f.URI)
		} else if confined && f.Listed && f.Fingerprint.Modified.IsZero() {
			_, f.err = c.registry.Lister().Stat(ctx, f.URI) // A link that could not be followed.
		}
	})
	c.passOverLinksOut()
	c.passOver(func(f *file) bool { return errors.Is(f.err, fault.UnsupportedFormat) })
	return c.dropFailed()
}

// passOverLinksOut keeps one stray link from failing every read of its folder.
func (c *Catalog) passOverLinksOut() {
	var names []string
	inside := slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool {
		leadsOut := f.Listed && errors.Is(f.err, fault.OutsideRoot)
		if leadsOut {
			names = append(names, f.Name)
		}
		return leadsOut
	})
	if len(inside) > 0 && len(names) > 0 {
		c.files = inside
		c.config.OnWarning(fault.New(fault.SkippedFiles, "passed over what leads out of the root: %s", suggest.List(names, 3)))
	}
}

// passOver drops the listed files that are unrelated, unless there are no others.
func (c *Catalog) passOver(isUnrelated func(*file) bool) {
	var logs []*file
	var names []string
	for _, f := range c.files {
		if f.Listed && isUnrelated(f) {
			names = append(names, f.Name)
		} else {
			logs = append(logs, f)
		}
	}
	if len(logs) > 0 {
		c.files, c.unrelated = logs, append(c.unrelated, names...)
	}
}

func (c *Catalog) shareOptions(ctx context.Context) error {
	options, decoders := lowerKeys(c.config.Options), map[string]*sdk.Descriptor{}
	unknown, byFormat := maps.Clone(options), map[string]map[string]string{}
	for _, f := range c.files {
		if byFormat[f.format] == nil {
			decoder, err := c.registry.Decoder(ctx, f.format)
			if err != nil {
				return f.fault(err)
			}
			byFormat[f.format], decoders[f.format] = map[string]string{}, new(decoder.Descriptor())
			for _, option := range decoder.Descriptor().Options {
				if value, given := options[option.Name]; given {
					byFormat[f.format][option.Name] = value
					delete(unknown, option.Name)
				}
			}
		}
		f.options, f.decoder = byFormat[f.format], decoders[f.format]
	}
	// The registry refuses these, and lists the ones that it knows.
	for _, known := range byFormat {
		maps.Copy(known, unknown)
	}
	return nil
}

// isStray reports whether a described file only looks like a table or a log.
func (c *Catalog) isStray(f *file) bool {
	if f.err != nil {
		return stray.IsRefused(f.Name, f.Fingerprint.Size, *f.decoder, f.err)
	}
	return c.config.Format == "" && f.Table && stray.IsProse(f.Name, f.Topics[0].Schema)
}

// describeWanted drops the listed auxiliary files, unopened, if there is anything else to read.
func (c *Catalog) describeWanted(ctx context.Context) {
	describe := func(f *file) {
		f.Description, f.err = c.registry.Describe(ctx, f.URI, f.format, f.options)
		c.config.narrower.narrow(f)
	}
	var auxiliary, others []*file
	var names []string
	for _, f := range c.files {
		if c.config.Format == "" && f.Listed && stray.IsAuxiliary(*f.decoder) {
			auxiliary, names = append(auxiliary, f), append(names, f.Name)
		} else {
			others = append(others, f)
		}
	}
	forEach(c.config.parallel(), others, describe)
	isPrimary := func(f *file) bool { return !stray.IsAuxiliary(*f.decoder) && (!f.Listed || !c.isStray(f)) }
	if len(auxiliary) > 0 && slices.ContainsFunc(others, isPrimary) {
		c.files = others
		c.config.OnWarning(stray.AuxiliaryWarning(names))
		return
	}
	forEach(c.config.parallel(), auxiliary, describe)
}

func (c *Catalog) describe(ctx context.Context) error {
	c.describeWanted(ctx)
	c.passOver(c.isStray)
	if c.unrelated != nil {
		c.config.OnWarning(fault.New(fault.SkippedFiles, "passed over what is in no known format: %s", suggest.List(c.unrelated, 3)))
	}
	c.markGuests()
	if err := c.dropFailed(); err != nil {
		return err
	}
	for _, f := range c.files {
		for _, warning := range f.Warnings {
			if err := c.policyFor(f).Escalate(warning); err != nil {
				return f.fault(err)
			}
			c.config.OnWarning(warning.InFile(f.Name))
		}
	}
	return nil
}

// dropFailed returns the first file's error that the damage policy does not excuse.
func (c *Catalog) dropFailed() error {
	for _, f := range c.files {
		if f.err == nil {
			continue
		}
		warning := c.policyFor(f).Excuse(f.err)
		if warning == nil {
			return f.fault(f.err)
		}
		c.config.OnWarning(warning.InFile(f.Name))
		c.damaged = append(c.damaged, f)
	}
	c.files = slices.DeleteFunc(c.files, func(f *file) bool { return f.err != nil })
	return nil
}

// Paths returns the URIs of the files, and of those skipped as damaged.
func (c *Catalog) Paths() []string {
	var paths []string
	for _, f := range slices.Concat(c.files, c.damaged) {
		paths = append(paths, f.URI)
	}
	return paths
}

func (f *file) fault(err error) error { return fault.From(err, fault.CorruptFile).InFile(f.Name) }

func (f *file) has(topic string) bool {
	other := topic
	if f.anySpelling && !f.reserved[topic] {
		other = slash.Toggle(topic)
	}
	return slices.ContainsFunc(f.Topics, func(t sdk.Topic) bool { return t.Name == topic || f.nameOf(t) == topic || f.nameOf(t) == other })
}
