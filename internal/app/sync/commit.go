package sync

import (
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
)

// commit puts the staged outputs in place and removes the stale ones. next has the outputs
// of the topics without a task, and gets the rest.
//
// Before anything is touched, the journal durably owns both the old outputs and the new,
// and calls neither current. So after a kill at any point the next run converts the file
// again, and knows what it may replace.
func (r *run) commit(j *job, next *lake.Entry, tasks []*task) error {
	old := j.old
	if old != nil && old.Place != j.place {
		if slices.ContainsFunc(tasks, func(t *task) bool { return t.err != nil }) && old.HasOutputs() {
			return nil // Its outputs stay where they are until all can move.
		}
		if err := r.forget(old); err != nil {
			return err
		}
		old = nil
	}
	pending := *next
	pending.Opening, pending.Outputs = "", slices.DeleteFunc(slices.Clone(next.Outputs), func(p lake.Output) bool { return !p.Exists() })
	if old != nil {
		for _, p := range old.Outputs {
			if p.Exists() && !slices.Contains(next.Outputs, p) {
				pending.Outputs = append(pending.Outputs, lake.Output{Topic: p.Topic, Content: p.Content})
			}
		}
	}
	for _, t := range tasks {
		r.admit(t, &pending, next)
	}
	if slices.ContainsFunc(pending.Outputs, func(p lake.Output) bool { return p.Recipe == "" }) {
		if err := r.replace(&pending, next, tasks); err != nil {
			return err
		}
	}
	return r.journal.record(next)
}

// admit adds a task's outcome to both entries.
func (r *run) admit(t *task, pending, next *lake.Entry) {
	had := pending.OutputsOf(t.topic)
	if t.err == nil {
		fresh := lake.Output{Topic: t.topic, Content: t.staged.content}
		foreign, err := r.folder.isForeign(t.name, append(slices.Clip(had), fresh))
		if t.err = r.folder.failure(t.name, err); t.err == nil && foreign {
			t.err = fault.New(fault.OutputError, "sync did not write this, and so does not replace it; move it away").InFile(r.folder.pathOf(t.name))
		}
		if t.err == nil {
			pending.Outputs = append(pending.Outputs, fresh)
			fresh.Recipe = t.recipe
			next.Outputs = append(next.Outputs, fresh)
			return
		}
	}
	if had == nil {
		had = []lake.Output{{Topic: t.topic}}
	}
	next.Outputs = append(next.Outputs, had...)
}

func (r *run) replace(pending, next *lake.Entry, tasks []*task) error {
	if err := r.journal.record(pending); err != nil {
		return err
	}
	if err := r.journal.flush(); err != nil {
		return err
	}
	isStale := func(topic string) bool { return !slices.ContainsFunc(next.OutputsOf(topic), lake.Output.Exists) }
	if err := r.removeOutputs(pending, isStale); err != nil {
		return err
	}
	for _, t := range tasks {
		if t.err != nil {
			continue
		}
		if err := r.folder.install(t.staged, t.name); err != nil {
			return r.folder.failure(t.name, err)
		}
		t.staged = nil
	}
	return nil
}
