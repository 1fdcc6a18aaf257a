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
	"github.com/unspool/unspool/internal/op/operators"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/memo"
)

// A recording is the files from which a step reads its inputs, such as the splits of a bag.
// The outputs of each depend on all of them.
type recording struct {
	files  []catalog.File
	digest string
	// planners are by format, whose options they have.
	planners memo.Map[string, *catalog.SplitPlanner]
}

// relate gives each job its recording, if a step reads beyond its own rows and there are other files in it.
func (r *run) relate(jobs []*job, files []catalog.File) {
	if !readsOtherFiles(r.Query) {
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
	for _, j := range jobs {
		j.recording = recordings[j.Recording]
	}
}

func readsOtherFiles(q catalog.Query) bool {
	steps, _ := q.Steps() // The query has been validated.
	return slices.ContainsFunc(steps, func(step core.Step) bool {
		operator, err := operators.Load(step.Op, step.Args)
		return err == nil && (len(operator.Needs().Topics) > 0 || operator.Needs().Reach != nil)
	})
}

// digestOf leaves out the names, so that a tree which has moved is not converted again.
func digestOf(files []catalog.File) string {
	var text strings.Builder
	for _, f := range files {
		fmt.Fprintf(&text, "%d %q\n", f.Fingerprint.Size, storage.Version(f.Fingerprint, time.Time.UnixNano))
	}
	return lake.Digest(text.String())
}

// outputRecipe stands for all that the job's outputs depend on besides its own file.
func (j *job) outputRecipe(r recipe) string {
	if j.recording == nil {
		return r.output
	}
	return lake.Digest(r.output + j.recording.digest)
}

// planTopic takes the rows from the job's own file, and the steps' inputs from its recording.
func (c *converter) planTopic(ctx context.Context, j *job, own *catalog.Catalog, format, topic string) (*core.Plan, error) {
	if j.recording == nil {
		query := c.Query
		query.Topic = topic
		return own.Plan(ctx, query)
	}
	planner, err := j.recording.planners.Get(format, func() (*catalog.SplitPlanner, error) {
		// Each file's own job gives its warnings.
		config := c.Catalog
		config.Options, config.OnWarning = c.recipes[format].options, func(*fault.Error) {}
		whole, err := catalog.OpenFiles(ctx, c.registry, j.recording.files, config)
		if err != nil {
			return nil, err
		}
		return whole.SplitPlanner(c.Query), nil
	})
	if err != nil {
		return nil, err
	}
	return planner.Plan(ctx, own, topic)
}
