package sync

import (
	"context"
	"fmt"
	"strings"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
)

// A recording is the files between which a join carries values. The outputs of each
// depend on all of them.
type recording struct {
	files  []catalog.File
	digest string
}

// relate gives each job its recording, if the query has joins and there are other files in it.
func (r *run) relate(jobs []*job, files []catalog.File) {
	if len(r.Query.With) == 0 {
		return
	}
	pieces := map[string][]catalog.File{}
	for _, f := range files {
		pieces[f.Recording] = append(pieces[f.Recording], f)
	}
	recordings := map[string]*recording{}
	for name, files := range pieces {
		if len(files) > 1 {
			recordings[name] = &recording{files, digestOf(files)}
		}
	}
	for _, j := range jobs {
		j.recording = recordings[j.Recording]
	}
}

// digestOf leaves out the names, so that a tree which has moved is not converted again.
func digestOf(files []catalog.File) string {
	var text strings.Builder
	for _, f := range files {
		version := f.Fingerprint.ETag
		if version == "" {
			version = fmt.Sprint(f.Fingerprint.Modified.UnixNano())
		}
		fmt.Fprintf(&text, "%d %q\n", f.Fingerprint.Size, version)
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

// openRecording leaves the files' warnings to their own jobs.
func (c *converter) openRecording(ctx context.Context, j *job, format string) (*catalog.Catalog, error) {
	config := c.Catalog
	config.Options, config.OnWarning = c.recipes[format].options, func(*fault.Error) {}
	return catalog.OpenFiles(ctx, c.registry, j.recording.files, config)
}

// planPiece takes the rows from one file, and the joined ones from its whole recording.
func planPiece(ctx context.Context, q catalog.Query, own *catalog.Catalog, recording func() (*catalog.Catalog, error)) (*core.Plan, error) {
	whole, err := recording()
	if err != nil {
		return nil, err
	}
	joins := q
	joins.Start, joins.End = nil, nil
	joined, err := whole.Plan(ctx, joins)
	if err != nil {
		return nil, err
	}
	q.With, q.Tolerance = nil, nil
	plan, err := own.Plan(ctx, q)
	if err != nil || len(joined.Partitions) == 0 {
		return plan, err
	}
	for i := range plan.Partitions {
		plan.Partitions[i].Recording = joined.Partitions[0].Recording
	}
	plan.With = joined.With
	return plan, nil
}
