package sync

import (
	"slices"

	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/slash"
)

// Where a format's topic names have an optional slash, tf and /tf share the folder of /tf.
// Outputs that a lake already holds under tf stay there, since its readers know that path.

// writtenSpellings returns the topics of such formats that have outputs.
func (r *run) writtenSpellings() map[string]bool {
	written := map[string]bool{}
	for _, e := range r.journal.entries {
		if !r.recipes[e.Format].optionalSlash {
			continue
		}
		for _, output := range e.Outputs {
			written[output.Topic] = written[output.Topic] || output.Exists()
		}
	}
	return written
}

// spell returns the names under which the topics of a file of such a format are written.
func (r *run) spell(j *job, topics []string) []string {
	inOwn := func(topic string) bool { return slices.ContainsFunc(j.old.OutputsOf(topic), lake.Output.Exists) }
	spelled := slices.Clone(topics)
	for i, topic := range topics {
		rooted := slash.With(topic)
		switch bare := slash.Toggle(rooted); {
		case slices.Contains(topics, slash.Toggle(topic)): // The decoder keeps them apart.
		case !inOwn(rooted) && (inOwn(bare) || r.written[bare] && !r.written[rooted]):
			spelled[i] = bare
		default:
			spelled[i] = rooted
		}
	}
	return spelled
}

// outputsApart returns what the journal has under a topic's other spelling, if an earlier sync
// took the two for different topics of this same file.
func (r *run) outputsApart(j *job, topics []string, topic string) []lake.Output {
	if !j.isSame() || !r.recipes[j.old.Format].optionalSlash || slices.Contains(topics, slash.Toggle(topic)) {
		return nil
	}
	return j.old.OutputsOf(slash.Toggle(topic))
}

// namesFor returns the names that select a topic of a format.
func (r *run) namesFor(format, topic string) []string {
	if r.recipes[format].optionalSlash {
		return []string{topic, slash.Toggle(topic)}
	}
	return []string{topic}
}
