package sync

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/operators"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/memo"
)

// A recording is the files from which a step reads its inputs, such as the splits of a bag.
// The outputs of each depend on all of them.
type recording struct {
	files  []catalog.File
	digest string
	// planners are by format, whose options they have, and by the catalog of the files beside them.
	planners memo.Map[plannerKey, *catalog.SplitPlanner]
}

type plannerKey struct {
	format string
	beside *catalog.Catalog
}

// relate gives each job its recording and its neighbours, if a step reads beyond its own rows.
func (r *run) relate(jobs []*job, files []catalog.File) {
	inputs, readsAround := needsOf(r.Query)
	if inputs == nil && !readsAround {
		return
	}
	splits := map[string][]catalog.File{}
	for _, f := range files {
		splits[f.Recording] = append(splits[f.Recording], f)
	}
	recordings := map[string]*recording{}
	for name, files := range splits {
		if len(files) > 1 {
			recordings[name] = &recording{files: files, digest: digestOf(files)}
		}
	}
	folders := neighboursByFolder(files, inputs)
	for _, j := range jobs {
		j.recording, j.neighbours = recordings[j.Recording], folders[folderOf(j.File)]
	}
}

// needsOf returns the other topics that a query's steps read, and whether one reads around the window.
func needsOf(q catalog.Query) (inputs []op.Topic, readsAround bool) {
	steps, _ := q.Steps() // The query has been validated.
	for _, step := range steps {
		operator, err := operators.Load(step.Op, step.Args)
		if err != nil {
			continue // Planning reports it.
		}
		needs := operator.Needs()
		for i, topic := range needs.Topics {
			topic.Name = step.Inputs[i].TopicID
			inputs = append(inputs, topic)
		}
		readsAround = readsAround || needs.Reach != nil
	}
	return inputs, readsAround
}

// digestOf leaves out the names, so that a tree which has moved is not converted again.
func digestOf(files []catalog.File) string {
	var text strings.Builder
	for _, f := range files {
		fmt.Fprintf(&text, "%d %q\n", f.Fingerprint.Size, storage.Version(f.Fingerprint, time.Time.UnixNano))
	}
	return lake.Digest(text.String())
}

// outputRecipe stands for all that the outputs of a job depend on besides its own file, given
// the file's format and topics.
func (r *run) outputRecipe(j *job, format string, topics []string) string {
	recipe := r.recipes[format].output
	if j.recording != nil {
		recipe = lake.Digest(recipe + j.recording.digest)
	}
	if beside := r.filesBeside(j, format, topics); beside != nil {
		// Their formats are not known until they are opened, so the options of all count.
		recipe = lake.Digest(recipe + beside.digest() + r.recipes[""].opening)
	}
	return recipe
}

// planTopic takes the rows from the job's own file, and the steps' inputs from its recording
// and from the files beside it, if there are any.
func (c *converter) planTopic(ctx context.Context, j *job, own *catalog.Catalog, format, topic string, others *fileSet) (*core.Plan, error) {
	beside, err := c.openBeside(ctx, others, format)
	if err != nil {
		return nil, err
	}
	if j.recording == nil {
		query := c.Query
		query.Topic = topic
		return own.WithInputs(beside).Plan(ctx, query)
	}
	planner, err := j.recording.planners.Get(plannerKey{format, beside}, func() (*catalog.SplitPlanner, error) {
		config := c.Catalog
		config.Options = c.recipes[format].options
		config.OnWarning = func(warning *fault.Error) {
			// Each split's own job gives its warnings.
			if others != nil && slices.ContainsFunc(others.files, func(f catalog.File) bool { return f.Name == warning.File }) {
				c.Catalog.OnWarning(warning)
			}
		}
		whole, err := catalog.OpenFiles(ctx, c.registry, j.recording.files, config)
		if err != nil {
			return nil, err
		}
		return whole.WithInputs(beside).SplitPlanner(c.Query), nil
	})
	if err != nil {
		return nil, err
	}
	return planner.Plan(ctx, own, topic)
}
