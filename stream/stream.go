// Package stream reads recordings while they are written, and goes on after a restart
// exactly where it was. Its parts are those of Spark's ContinuousStream.
//
// An [Offset] says what has been read. [Stream.Plan] looks for files that have grown, come
// or gone since an offset, and returns an [Epoch] of partitions. Each has a [Reader] that
// reports its own offset, and [Offset.Merge] makes the next global one of those;
// [Epoch.Batches] does both for a caller that reads in one place. A [Checkpoint] commits
// offsets, and [Stream.Wait] returns when planning again is worthwhile.
//
// Every partition is a read plan that [core.Execute] runs. Every error is a [*fault.Error].
package stream

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// Config says what to read and how. The zero value follows the only topic.
type Config struct {
	// Query selects as in a batch read. The columns, and a window that counts from the start
	// of the recording, are settled by the files that have rows when the first one comes.
	// Limit counts the rows that [Epoch.Batches] yields in the life of the [Stream].
	Query catalog.Query
	// Format and DecoderOptions are as Format and Options in [catalog.Config].
	Format         string
	DecoderOptions map[string]string
	// Options are those of each execution. Their OnWarning gets the stream's warnings too.
	Options core.Options

	// OnChange is [FailOnChange] by default.
	OnChange ChangePolicy
	// FinishedAfter, if not nil, is how long a file with an unfinished end must stay the
	// same to be read as a batch read would. By default that end is waited for without limit.
	FinishedAfter *time.Duration
	// Once is for a caller that takes what is there and stops. Nothing is then put off in
	// the hope of a better moment, and a source that does not exist is an error.
	Once bool
	// Poll is the time between listings of the sources. By default it is five seconds for
	// remote ones, and for local ones a second, or more where listing is slow.
	Poll time.Duration
	// NoWatch does without the operating system's notifications.
	NoWatch bool
	// Ignore, which may be nil, leaves out files by their URI, such as the caller's own
	// output. It is called from several goroutines.
	Ignore func(uri string) bool
}

// A ChangePolicy says what becomes of a file that has shrunk, has been replaced, or has
// changed after its end.
type ChangePolicy int

const (
	// FailOnChange makes it the error source-changed.
	FailOnChange ChangePolicy = iota
	// RereadOnChange warns, and reads it from the start as a new file.
	RereadOnChange
	// SkipOnChange warns, and reads it no more.
	SkipOnChange
)

// A Stream is a query over sources that change. It is not safe for concurrent use, though
// the readers of its partitions may run at once.
type Stream struct {
	registry *registry.Registry
	config   Config
	query    map[string]string
	sources  *sources
	// idle has the files, by URI, of which nothing can be read as they are.
	idle map[string]*file
	// checked is set once every file of an offset has been compared with what is there.
	checked bool
	// typeWaitStart is when the stream began to wait for enough rows to guess types.
	typeWaitStart        time.Time
	warnedOfMissingTopic bool
	// hasPrimary is set once a file has been seen that auxiliary ones give way to.
	hasPrimary bool
	// hostHasTopic is set once the stream's topic has been seen in a file that guests give way to.
	hostHasTopic bool
	// warnedFormats has those that are known to be decoded whole.
	warnedFormats map[string]bool
	// told has the file and the text of each warning that every stretch would repeat.
	told sync.Map
	// left is nil without a limit.
	left *uint64
}

// Open prepares a stream over files, folders, globs and addresses, which need not exist
// yet. The caller must stop it before closing the registry.
func Open(ctx context.Context, r *registry.Registry, sourceNames []string, config Config) (*Stream, error) {
	if config.Options.OnWarning == nil {
		config.Options.OnDamage, config.Options.OnWarning = core.FailOnDamage, func(*fault.Error) {}
	}
	options := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(config.DecoderOptions)) {
		options[strings.ToLower(key)] = config.DecoderOptions[key]
	}
	config.Format, config.DecoderOptions = strings.ToLower(config.Format), options
	if q, none := config.Query, new(catalog.Instant); q.Tail != nil || cmp.Or(q.Start, none).FromEnd || cmp.Or(q.End, none).FromEnd {
		return nil, fault.New(fault.InvalidRequest, "a stream has no end from which --tail or a time such as -10s could count; use --from latest, or give a date")
	}
	s := &Stream{registry: r, config: config, idle: map[string]*file{}, warnedFormats: map[string]bool{}}
	if limit := config.Query.Limit; limit != nil {
		s.left, s.config.Query.Limit = new(*limit), nil
	}
	if err := s.checkConfig(ctx, sourceNames); err != nil {
		return nil, err
	}
	s.query, s.sources = describeQuery(sourceNames, config), newSources(r, sourceNames, config)
	return s, nil
}

func (s *Stream) checkConfig(ctx context.Context, sourceNames []string) error {
	c := s.config
	switch {
	case len(sourceNames) == 0:
		return fault.New(fault.InvalidRequest, "name at least one file or folder to follow")
	case c.Poll < 0 || c.FinishedAfter != nil && *c.FinishedAfter < 0:
		return fault.New(fault.InvalidRequest, "--poll and --finished-after cannot be negative")
	case c.Format != "":
		decoder, err := s.registry.Decoder(ctx, c.Format)
		if err != nil {
			return err
		}
		s.warnIfDecodedWhole(decoder.Descriptor())
	}
	if err := s.checkQuery(); err != nil || len(c.DecoderOptions) == 0 {
		return err
	}
	// It is not known yet which formats will come.
	unknown := maps.Clone(c.DecoderOptions)
	for _, p := range s.registry.Plugins(ctx) {
		for key := range s.optionsFor(p.Descriptor) {
			delete(unknown, key)
		}
	}
	if len(unknown) > 0 {
		return fault.New(fault.InvalidRequest, "no format has the option %q; `unspool plugin list` shows them", slices.Min(slices.Collect(maps.Keys(unknown))))
	}
	return nil
}

func (s *Stream) optionsFor(decoder sdk.Descriptor) map[string]string {
	known := map[string]string{}
	for _, option := range decoder.Options {
		if value, given := s.config.DecoderOptions[option.Name]; given {
			known[option.Name] = value
		}
	}
	return known
}

// A Start says where a new stream begins. The zero value is the earliest row.
type Start struct {
	// Latest passes over the rows that are there already.
	Latest bool
	// Time, if not nil, passes over the rows before it, in nanoseconds on the query's clock.
	Time *int64
}

// InitialOffset returns the offset of a stream that has no checkpoint yet. From the latest
// row, it refuses a query that does not fit the files which are there.
func (s *Stream) InitialOffset(ctx context.Context, start Start) (Offset, error) {
	o := Offset{query: s.query, since: start.Time}
	if !start.Latest {
		return o, nil
	}
	if q, none := s.config.Query, new(catalog.Instant); cmp.Or(q.Start, none).FromStart || cmp.Or(q.End, none).FromStart {
		return o, fault.New(fault.InvalidRequest, "a stream from the latest row does not see the start of the recording; give --start and --end as dates or nanoseconds")
	}
	for {
		e, polled, err := s.survey(ctx, o)
		if err != nil {
			return o, err
		}
		if err := s.tryQuery(ctx, polled); err != nil {
			return o, err
		}
		for _, c := range polled {
			e.set(c.id, c.end)
		}
		if o = e.Offset(); !e.stale {
			return o, nil
		}
	}
}

// Wait returns when the sources may have changed since the last plan, or with an error
// when ctx ends.
func (s *Stream) Wait(ctx context.Context) error { return s.sources.wait(ctx) }

// LimitReached reports whether the stream has yielded as many rows as its query allows.
func (s *Stream) LimitReached() bool { return s.left != nil && *s.left == 0 }

// Stop ends the watching of the sources.
func (s *Stream) Stop() { s.sources.stop() }

func (s *Stream) warn(warning *fault.Error) { s.config.Options.OnWarning(warning) }

// report applies the damage policy to the warnings about a file.
func (s *Stream) report(name string, warnings []*fault.Error) error {
	for _, warning := range warnings {
		if err := s.config.Options.OnDamage.Escalate(warning.InFile(name)); err != nil {
			return err
		}
		if warning.Kind == fault.UnreadFields || warning.Kind == fault.AssumedDefinition {
			if _, isRepeat := s.told.LoadOrStore([2]string{name, warning.Message}, nil); isRepeat {
				continue
			}
		}
		s.warn(warning.InFile(name))
	}
	return nil
}
