package sync

import (
	"context"
	"os"
	"path"
	"strings"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/lake"
)

// A placer sees to it that no two sources share a place, and that no source has two.
type placer struct {
	*run
	listed map[string]bool
	// holders has the source in each place. It is made when it is first needed.
	holders map[string]string
}

func (p *placer) place(ctx context.Context, j *job) error {
	if j.old != nil && j.old.Place == j.Relative {
		j.place = j.Relative
		return nil
	}
	// A second file of one relative path is told apart by where it is.
	twin := j.Relative + "-" + lake.Digest(j.source)
	// A run over a part of the tree leaves its files where a wider one has put them.
	if j.old != nil && (strings.HasSuffix(j.old.Place, "/"+j.Relative) || strings.HasSuffix("/"+j.old.Place, "/"+twin)) {
		j.place = j.old.Place
		return nil
	}
	if p.holders == nil {
		p.holders = make(map[string]string, len(p.listed))
		for source, e := range p.journal.entries {
			p.holders[e.Place] = source
		}
	}
	j.place = j.Relative
	if holder, taken := p.holders[j.place]; taken && p.listed[holder] {
		j.place = twin
	} else if taken {
		if err := p.takeOver(ctx, j, p.journal.entries[holder]); err != nil {
			return err
		}
	}
	p.holders[j.place] = j.source
	return nil
}

// takeOver gives j the place of a source that this run has not listed.
func (p *placer) takeOver(ctx context.Context, j *job, holder *lake.Entry) error {
	switch {
	case j.old == nil && p.hasMoved(ctx, holder, j):
		moved := *holder
		moved.Source, j.old = j.source, &moved
		return p.journal.record(&moved, &lake.Entry{Source: holder.Source})
	case !holder.HasOutputs() || p.Prune && p.hasVanished(ctx, holder):
		return p.remove(holder)
	}
	return fault.New(fault.OutputError, "its outputs would replace those of %s; name both in one sync, add --prune if that file is gone, or choose another folder for -o", holder.Source)
}

// hasMoved reports whether j is the entry's file by another path. Two files may happen to
// share a size and a time, though not an ETag.
func (p *placer) hasMoved(ctx context.Context, e *lake.Entry, j *job) bool {
	return e.Fingerprint.Equal(j.Fingerprint) && (j.Fingerprint.ETag != "" || isSameFile(e.Source, j.source) || p.hasVanished(ctx, e))
}

func isSameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// unlisted returns the entries that this run has not met: those beneath the folders that
// it listed, and those beside the files that were named.
func (p *placer) unlisted(files []catalog.File) (entries []*lake.Entry) {
	listedRoot, unreachable := map[string]bool{}, map[string]bool{}
	for _, f := range files {
		// A link to a disk that is not mounted is listed as a file of which nothing is known.
		if f.Fingerprint == (listing.Fingerprint{}) {
			unreachable[sourceOf(f)] = true
		}
		listedRoot[rootOf(f)] = listedRoot[rootOf(f)] || f.Listed
	}
	for source, e := range p.journal.entries {
		if p.listed[source] {
			continue
		}
		dir, _ := path.Split(source)
		_, covered := listedRoot[dir]
		cutOff := false
		for i := range len(dir) {
			if dir[i] == '/' {
				covered, cutOff = covered || listedRoot[dir[:i+1]], cutOff || unreachable[dir[:i]]
			}
		}
		if covered && !cutOff {
			entries = append(entries, e)
		}
	}
	return entries
}
