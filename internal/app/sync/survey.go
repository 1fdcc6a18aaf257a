package sync

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/each"
)

// A job is a listed file, and what the journal knows of it.
type job struct {
	catalog.File
	source, place string
	// old is nil for a file that is new.
	old *lake.Entry
	// recording and neighbours are nil unless the file's outputs may depend on other files.
	recording  *recording
	neighbours *neighbours
	// siblingChanged is set if one of those in old has.
	siblingChanged bool
	// isExcused is set if the file is a guest that has failed.
	isExcused bool
	// gaveWay is set once the file has been passed over as auxiliary.
	gaveWay bool
}

func (r *run) list(ctx context.Context) (files []catalog.File) {
	for f, err := range catalog.List(ctx, r.registry, r.Sources, r.Catalog) {
		if err != nil {
			r.fail(ctx, "", err)
		} else {
			files = append(files, f)
		}
	}
	return files
}

// sourceOf returns the journal's name for a file.
func sourceOf(f catalog.File) string {
	if storage.IsRemote(f.URI) {
		return storage.Redact(f.URI)
	}
	return filepath.ToSlash(f.URI)
}

// rootOf returns the folder that a file's relative path starts from, with a slash.
func rootOf(f catalog.File) string { return strings.TrimSuffix(sourceOf(f), f.Relative) }

// withoutOwn drops all of the output folder where a source holds it, and the outputs
// where it holds a source.
func (r *run) withoutOwn(files []catalog.File) []catalog.File {
	resolved := map[string]string{}
	resolve := func(dir string) string {
		if _, known := resolved[dir]; !known {
			target, _ := filepath.Abs(dir)
			if followed, err := filepath.EvalSymlinks(target); err == nil {
				target = followed
			}
			resolved[dir] = strings.TrimSuffix(filepath.ToSlash(target), "/") + "/"
		}
		return resolved[dir]
	}
	own := resolve(r.Dir)
	var outputs map[string]bool
	return slices.DeleteFunc(files, func(f catalog.File) bool {
		if storage.IsRemote(f.URI) {
			return false
		}
		dir, base := filepath.Split(f.URI)
		within, inside := strings.CutPrefix(resolve(dir), own)
		if !inside || !strings.HasPrefix(resolve(rootOf(f)), own) {
			return inside
		}
		if outputs == nil {
			outputs = r.outputs()
		}
		return outputs[within+base]
	})
}

func (r *run) outputs() map[string]bool {
	names := map[string]bool{}
	for _, e := range r.journal.entries {
		for _, p := range e.Outputs {
			if p.Exists() {
				names[r.folder.topicFolder(p.Topic)+lake.OutputName(e.Place)] = true
			}
		}
	}
	return names
}

// survey gives each file a place of its own. It also returns the entries that --prune
// may remove if their sources turn out to be gone.
func (r *run) survey(ctx context.Context, files []catalog.File) (jobs []*job, leftovers []*lake.Entry) {
	listedWhole := r.summary.Failed == 0 && ctx.Err() == nil
	p := placer{run: r, listed: make(map[string]bool, len(files))}
	for _, f := range files {
		j := &job{File: f, source: sourceOf(f)}
		if p.listed[j.source] {
			r.fail(ctx, f.Name, fault.New(fault.InvalidRequest, "two addresses differ only after the ?, which sync does not store; name one of them"))
			continue
		}
		j.old, p.listed[j.source] = r.journal.entries[j.source], true
		r.checkSiblings(ctx, j)
		jobs = append(jobs, j)
	}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool {
		err := p.place(ctx, j)
		if err != nil {
			r.fail(ctx, j.Name, err)
		}
		return err != nil
	})
	r.relate(jobs, files)
	if r.Prune && listedWhole {
		leftovers = p.unlisted(files)
	}
	return jobs, leftovers
}

// withoutUnchanged counts the files that need no work, and opens none.
func (r *run) withoutUnchanged(jobs []*job) []*job {
	there := inventory{r.folder, map[string]map[string]bool{}}
	return slices.DeleteFunc(jobs, func(j *job) bool {
		if !j.isSame() {
			return false
		}
		recipe, installed := r.recipes[j.old.Format]
		if !installed || j.old.Opening != recipe.opening || j.old.Format == "" && !j.Listed {
			return false
		}
		dir, base := path.Split(lake.OutputName(j.place))
		output := r.outputRecipe(j, j.old.Format, each.Map(j.old.Outputs, func(p lake.Output) string { return p.Topic }))
		if slices.ContainsFunc(j.old.Outputs, func(p lake.Output) bool {
			return r.wants(j.old.Format, p.Topic) && (p.Recipe != output || !there.has(r.folder.topicFolder(p.Topic)+dir, base))
		}) {
			return false
		}
		r.count(j, j.old, &r.summary.Unchanged)
		return true
	})
}

// isSame reports whether the journal's entry is of the same bytes and siblings, in the same place.
func (j *job) isSame() bool {
	return j.old != nil && j.old.Place == j.place && j.old.Fingerprint.Equal(j.Fingerprint) && !j.siblingChanged
}
