package sync

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/storage"
)

func (r *run) prune(ctx context.Context, leftovers []*lake.Entry) {
	const maxAtOnce = 32
	var group errgroup.Group
	group.SetLimit(maxAtOnce)
	for _, e := range leftovers {
		group.Go(func() error {
			if !r.hasVanished(ctx, e) {
				return nil
			}
			if err := r.remove(e); err != nil {
				r.fail(ctx, e.Source, err)
			}
			return nil
		})
	}
	_ = group.Wait()
}

// hasVanished asks the store, since a glob passes over files that are still there. A web
// address is stored without its query, so its absence would show nothing.
func (r *run) hasVanished(ctx context.Context, e *lake.Entry) bool {
	if ctx.Err() != nil || strings.HasPrefix(storage.Scheme(e.Source), "http") {
		return false
	}
	lister := r.Catalog.Lister
	if lister == nil {
		lister = r.registry.Lister()
	}
	_, err := lister.Stat(ctx, e.Source)
	return errors.Is(err, fault.SourceNotFound)
}

// remove deletes a source's outputs, and counts it.
func (r *run) remove(e *lake.Entry) error {
	if err := r.forget(e); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Format != "" {
		r.summary.Removed++
	}
	return nil
}

// forget deletes the outputs before the entry, so that a kill leaves none unowned.
func (r *run) forget(e *lake.Entry) error {
	if err := r.removeOutputs(e, func(string) bool { return true }); err != nil {
		return err
	}
	return r.journal.record(&lake.Entry{Source: e.Source})
}

// removeOutputs deletes those of some topics, unless somebody else has changed them.
func (r *run) removeOutputs(e *lake.Entry, chosen func(topic string) bool) error {
	for _, p := range e.Outputs {
		if !p.Exists() || !chosen(p.Topic) {
			continue
		}
		name := r.folder.topicFolder(p.Topic) + lake.OutputName(e.Place)
		foreign, err := r.folder.isForeign(name, e.OutputsOf(p.Topic))
		if err == nil && foreign {
			r.Catalog.OnWarning(fault.New(fault.SkippedFiles, "it is no longer what sync wrote of %s, and so is not removed",
				filepath.Base(e.Source)).InFile(r.folder.pathOf(name)))
		} else if err == nil {
			err = r.folder.remove(name)
		}
		if err != nil {
			return r.folder.failure(name, err)
		}
	}
	return nil
}
