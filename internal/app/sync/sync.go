// Package sync keeps a folder of Parquet files current with a tree of logs.
// docs/sync.md describes the layout and the promises.
package sync

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/stray"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/registry"
)

// Config says what to convert, and where to.
type Config struct {
	Sources []string
	Dir     string
	// Topics are those to convert; none is all. Query applies to each, file by file.
	Topics []string
	Query  catalog.Query
	// Prune removes the outputs of sources that have vanished.
	Prune bool

	// Catalog's OnWarning must be set, and is called from several goroutines.
	Catalog catalog.Config
	// Workers and Memory are as in [core.Options], for all files together.
	Workers int
	Memory  int64

	// OnFailure gets each fault that the run goes on after, and OnProgress the count of
	// the files that need work. Both must be set, and are called one at a time.
	OnFailure  func(*fault.Error)
	OnProgress func(done, total int)
}

// A Summary counts source files. Unrelated ones are in none of the counts.
type Summary struct {
	Converted int
	Unchanged int
	Removed   int
	// Failed includes the sources and folders that could not be listed.
	Failed int
}

// A run is one call of Sync.
type run struct {
	Config
	// surveyed has every job, the unchanged ones too.
	surveyed []*job
	// auxiliary has the names of the files that gave way to others, and is guarded by mu.
	auxiliary []string
	registry  *registry.Registry
	recipes   map[string]recipe
	folder    *folder
	journal   *journal
	// written is what writtenSpellings gave as the run began.
	written map[string]bool

	mu      sync.Mutex
	summary Summary
	// kind is that of the first failure, unless a later one does not blame the call.
	kind      fault.Kind
	unrelated []string
	// topics has those of all logs that were listed.
	topics map[string]bool
}

// Sync converts what has changed. The summary is nil if the run could not start, and
// the error is set if anything failed.
func Sync(ctx context.Context, reg *registry.Registry, config Config) (_ *Summary, err error) {
	config.Workers = cmp.Or(config.Workers, runtime.GOMAXPROCS(0))
	config.Query.OmitKeys = true
	r := &run{Config: config, registry: reg, topics: map[string]bool{}}
	if r.recipes, err = newRecipes(ctx, reg, config); err != nil {
		return nil, err
	}
	if r.folder, err = openFolder(config.Dir); err != nil {
		return nil, err
	}
	defer r.folder.close()

	var loading errgroup.Group
	loading.Go(func() (err error) {
		r.journal, err = openJournal(r.folder)
		return err
	})
	files := r.list(ctx)
	if err := loading.Wait(); err != nil {
		return nil, err
	}
	defer r.journal.close()
	r.written = r.writtenSpellings()

	jobs, leftovers := r.survey(ctx, r.withoutOwn(files))
	r.prune(ctx, leftovers)
	r.surveyed = slices.Clone(jobs)
	r.convertAll(ctx, r.withoutUnchanged(jobs))
	return &r.summary, cmp.Or(context.Cause(ctx), r.journal.compact(), r.outcome())
}

func (r *run) convertAll(ctx context.Context, jobs []*job) {
	// Small files spend most of their time waiting for the store or the disk.
	atOnce := min(max(8, r.Workers), len(jobs), maxFiles(descriptorLimit()))
	converter, done := newConverter(r, atOnce), 0
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, j := range jobs {
		if ctx.Err() != nil || r.journal.failure() != nil {
			break
		}
		group.Go(func() error {
			e, changed, failures := converter.convert(ctx, j)
			j.recording, j.neighbours = nil, nil // The last of its jobs frees its plans.
			if len(failures) > 0 {
				r.fail(ctx, j.Name, failures...)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			switch {
			case len(failures) > 0 || j.isExcused:
			case changed:
				r.count(j, e, &r.summary.Converted)
			default:
				r.count(j, e, &r.summary.Unchanged)
			}
			done++
			r.OnProgress(done, len(jobs))
			return nil
		})
	}
	_ = group.Wait()
}

// count notes a file that is up to date. The caller holds mu, or runs alone.
func (r *run) count(j *job, e *lake.Entry, counter *int) {
	if j.gaveWay {
		r.auxiliary = append(r.auxiliary, j.Name)
		return
	}
	if e.Format == "" {
		r.unrelated = append(r.unrelated, j.Name)
		return
	}
	*counter++
	if len(r.Topics) > 0 {
		for _, p := range e.Outputs {
			for _, name := range r.namesFor(e.Format, p.Topic) {
				if name == p.Topic || slices.Contains(r.Topics, name) {
					r.topics[name] = true
				}
			}
		}
	}
}

// fail counts one file, and reports its faults.
func (r *run) fail(ctx context.Context, name string, errs ...error) {
	if ctx.Err() != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.Failed++
	// Damage is met by every topic.
	reported := map[string]bool{}
	for _, err := range errs {
		failure := fault.From(err, fault.OutputError).InFile(name)
		if r.kind == "" || r.kind == fault.InvalidRequest {
			r.kind = failure.Kind
		}
		if !reported[failure.Error()] {
			reported[failure.Error()] = true
			r.OnFailure(failure)
		}
	}
}

func (r *run) outcome() error {
	s := r.summary
	if slices.Sort(r.auxiliary); len(r.auxiliary) > 0 {
		r.Catalog.OnWarning(stray.AuxiliaryWarning(r.auxiliary))
	}
	if slices.Sort(r.unrelated); len(r.unrelated) > 0 {
		r.Catalog.OnWarning(fault.New(fault.SkippedFiles, "passed over what is in no known format: %s", suggest.List(r.unrelated, 3)))
	}
	if good := s.Converted + s.Unchanged; s.Failed > 0 {
		if r.kind == fault.InvalidRequest && good > 0 {
			r.kind = fault.OutputError // The call suits the other files.
		}
		return fault.New(r.kind, "%d of %d sources failed, as reported above; the next sync tries them again", s.Failed, s.Failed+good)
	} else if good+s.Removed == 0 {
		return fault.New(fault.UnsupportedFormat, "none of the files is a log in a known format; `unspool plugin list` shows the formats")
	}
	for _, topic := range r.Topics {
		if !r.topics[topic] {
			return suggest.NoTopic(topic, slices.Sorted(maps.Keys(r.topics)))
		}
	}
	return nil
}

func (r *run) wants(format, topic string) bool {
	return len(r.Topics) == 0 || slices.ContainsFunc(r.namesFor(format, topic), func(name string) bool { return slices.Contains(r.Topics, name) })
}

// options returns those of one read.
func (r *run) options(memory int64) core.Options {
	return core.Options{
		OnDamage: r.Catalog.OnDamage, OnWarning: r.Catalog.OnWarning, Workers: r.Workers, Spill: r.registry,
		Memory: max(memory, 1), BatchBytes: int(min(max(memory/8, 64<<10), 2<<20)),
	}
}

// asList returns the errors that are not nil.
func asList(errs ...error) []error {
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}
