package stream

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/registry"
)

const (
	// minPause between plans gathers the writes of a busy recorder.
	minPause = 15 * time.Millisecond
	// The few files that were written last are checked every tick, for file systems without
	// notifications.
	tick   = 100 * time.Millisecond
	maxHot = 16
	hotFor = time.Minute
	// The pause between listings is this many times what a listing takes, within these bounds.
	listingPauseFactor           = 500
	minPoll, maxPoll, remotePoll = time.Second, 15 * time.Second, 5 * time.Second
)

// sources keeps a listing up to date.
type sources struct {
	registry *registry.Registry
	names    []string
	config   Config
	watcher  *watcher

	// files is in the order of the listing, and byURI has them without their secrets.
	files []*fileStat
	byURI map[string]*fileStat
	hot   []*fileStat
	// missing is set once a missing source has been reported.
	missing bool
	warned  map[string]bool

	lookedAt, nextListing time.Time
	// waited is set if the watcher has had its chance to tell what has changed.
	waited bool
	// again asks for another plan after a tick, and stale for a listing at once.
	again, stale bool
}

func newSources(r *registry.Registry, names []string, config Config) *sources {
	return &sources{registry: r, names: names, config: config, warned: map[string]bool{}, watcher: newWatcher(r.Lister(), config)}
}

func (s *sources) stop() { s.watcher.stop() }

// look brings the listing up to date, and returns the URIs that were written to.
func (s *sources) look(ctx context.Context) (written map[string]bool, _ error) {
	written, relist := s.watcher.take()
	relist = relist || s.stale || !s.waited || time.Now().After(s.nextListing)
	s.lookedAt, s.waited, s.again, s.stale = time.Now(), false, false, false
	for uri := range written {
		if f := s.byURI[uri]; f != nil && !f.refresh() {
			relist = true
		}
	}
	if relist {
		return written, s.list(ctx)
	}
	return written, nil
}

func (s *sources) list(ctx context.Context) error {
	began := time.Now()
	s.files, s.byURI = nil, make(map[string]*fileStat, len(s.byURI))
	// A recording that lacks a piece is no failure here: old ones are often cleared away.
	config := catalog.Config{Format: s.config.Format, Lister: s.watcher, Parallel: s.config.Options.Partitions, OnDamage: core.SkipDamage, OnWarning: s.warnOnce}
	for f, err := range catalog.List(ctx, s.registry, s.names, config) {
		switch {
		case errors.Is(err, fault.SourceNotFound):
			if err := s.noteMissing(fault.From(err, fault.SourceNotFound)); err != nil {
				return err
			}
		case err != nil:
			s.stale = true
			return err
		case s.config.Ignore == nil || !s.config.Ignore(f.URI):
			seen := &fileStat{uri: f.URI, name: f.Name, entry: f, fingerprint: f.Fingerprint}
			s.files, s.byURI[storage.Redact(f.URI)] = append(s.files, seen), seen
		}
	}
	pause := s.config.Poll
	if pause == 0 && slices.ContainsFunc(s.names, storage.IsRemote) {
		pause = remotePoll
	} else if pause == 0 {
		pause = min(max(listingPauseFactor*time.Since(began), minPoll), maxPoll)
	}
	s.nextListing = time.Now().Add(pause)
	return nil
}

func (s *sources) warnOnce(warning *fault.Error) {
	if !s.warned[warning.File] {
		s.warned[warning.File] = true
		s.config.Options.OnWarning(warning)
	}
}

// noteMissing warns once of a source without files, unless it is an empty folder. With Once, a
// local path that has never existed is an error.
func (s *sources) noteMissing(missing *fault.Error) error {
	if _, err := os.Stat(missing.File); err == nil || s.missing {
		return nil
	}
	if s.config.Once && !storage.IsRemote(missing.File) {
		return missing
	}
	s.missing = true
	s.config.Options.OnWarning(fault.New(fault.SourceNotFound, "there are no files there yet").InFile(missing.File))
	return nil
}

// keepHot chooses, among files that may grow, those to look at often.
func (s *sources) keepHot(files []*fileStat) {
	files = slices.DeleteFunc(files, func(f *fileStat) bool { return !f.isLocal() || time.Since(f.fingerprint.Modified) > hotFor })
	slices.SortFunc(files, func(a, b *fileStat) int { return b.fingerprint.Modified.Compare(a.fingerprint.Modified) })
	s.hot = files[:min(len(files), maxHot)]
}

func (s *sources) wait(ctx context.Context) error {
	for woken := s.stale; !woken; {
		pause := time.Until(s.nextListing)
		if s.again || len(s.hot) > 0 {
			pause = min(pause, tick)
		}
		select {
		case <-ctx.Done():
			return fault.From(context.Cause(ctx), fault.Canceled)
		case <-s.watcher.wake:
			woken = true
		case <-time.After(pause):
			woken = s.hotHasChanged() || s.again || time.Now().After(s.nextListing)
		}
	}
	time.Sleep(minPause - time.Since(s.lookedAt))
	s.waited = true
	return nil
}

func (s *sources) hotHasChanged() (changed bool) {
	for _, f := range s.hot {
		before := f.fingerprint
		s.stale = !f.refresh() || s.stale
		changed = changed || s.stale || !before.Equal(f.fingerprint)
	}
	return changed
}
