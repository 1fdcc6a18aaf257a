package sync

import (
	"context"

	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/sidefile"
)

// checkSiblings notes whether those that a file was converted with have changed.
func (r *run) checkSiblings(ctx context.Context, j *job) {
	if j.old == nil {
		return
	}
	for _, s := range j.old.Siblings {
		j.siblingChanged = j.siblingChanged || s.Digest != sidefile.In(r.registry.Lister()).Siblings(ctx, j.URI, s.Name)
	}
}

// addSiblings gives an entry the asked ones that it lacks. A digest from before the read is
// kept, so that a change during the read shows in the next run.
func (r *run) addSiblings(ctx context.Context, j *job, e *lake.Entry, asked *sidefile.Siblings) {
	known := map[string]bool{}
	for _, s := range e.Siblings {
		known[s.Name] = true
	}
	for _, name := range asked.Names() {
		if !known[name] {
			e.Siblings = append(e.Siblings, lake.Sibling{Name: name, Digest: sidefile.In(r.registry.Lister()).Siblings(ctx, j.URI, name)})
		}
	}
}
