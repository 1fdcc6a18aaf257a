package stream

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/memo"
)

// A survey matches the partitions of an offset with the files that are there.
type survey struct {
	*Stream
	epoch   *Epoch
	written map[string]bool
	// taken and inodes find a partition by its file and by its inode.
	taken  map[*fileStat]*file
	inodes map[uint64]*file
	nextID int

	// newcomers are the files that were under no partition's name.
	newcomers  []*fileStat
	candidates []*candidate
	growing    []*fileStat
	// missingTopic is the error of a polled file that lacks the topic.
	missingTopic *fault.Error

	// relisted is set if the sources have been listed for this survey.
	relisted bool
	// decodings are by format, and outdated has the names of files by what has changed for them.
	decodings memo.Map[string, *decoding]
	outdated  map[string][]string
}

// survey returns an epoch without partitions, and the files that have rows for it.
func (s *Stream) survey(ctx context.Context, from Offset) (*Epoch, []*candidate, error) {
	// A source that once had files was not mistyped, so its absence needs no warning.
	s.sources.missing = s.sources.missing || len(from.files) > 0
	v, losses, err := s.match(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	if from.unchecked && !s.checked {
		if err := v.checkRows(ctx); err != nil {
			return nil, nil, err
		}
	}
	for _, l := range losses {
		if err := v.reportLoss(l); err != nil {
			return nil, nil, err
		}
	}
	for _, seen := range v.newcomers {
		v.admit(seen)
	}
	v.warnOfOutdated()
	polled, err := v.pollAll(ctx)
	s.sources.keepHot(v.growing)
	s.sources.stale, s.checked = s.sources.stale || v.epoch.stale, err == nil
	return v.epoch, polled, err
}

// match gives each partition its file, and returns the partitions that have none. A file may
// have moved since the listing, so it is lost only if a second listing lacks it too.
func (s *Stream) match(ctx context.Context, from Offset) (*survey, []loss, error) {
	written, suspected, due := map[string]bool{}, map[int]bool{}, s.sources.nextListing
	for {
		more, err := s.sources.look(ctx)
		if err != nil {
			return nil, nil, err
		}
		maps.Copy(written, more)
		v := &survey{Stream: s, epoch: &Epoch{stream: s, from: from}, written: written, taken: map[*fileStat]*file{}, inodes: map[uint64]*file{}}
		v.relisted, v.outdated = !s.sources.nextListing.Equal(due), map[string][]string{}
		displaced, err := v.confirm(ctx, from)
		if err != nil {
			return nil, nil, err
		}
		v.findNewcomers()
		losses, err := v.findMoved(ctx, displaced)
		for _, l := range losses {
			if l.file.Gone.IsZero() && !suspected[l.id] {
				suspected[l.id], s.sources.stale = true, true
			}
		}
		if err != nil || !s.sources.stale {
			return v, losses, err
		}
	}
}

// confirm takes the files that are where they were, and returns the others by number.
func (v *survey) confirm(ctx context.Context, from Offset) (displaced []loss, _ error) {
	for id, f := range from.files {
		v.nextID = max(v.nextID, id+1)
		seen := v.sources.byURI[string(f.URI)]
		isSame := seen != nil && f.Gone.IsZero() && v.checked && !v.written[seen.uri] && f.Seen.Equal(seen.fingerprint)
		if seen == nil && f.Gone.IsZero() && !storage.IsRemote(string(f.URI)) {
			seen = &fileStat{uri: string(f.URI), name: string(f.Name)} // It may have a name that no source covers.
		}
		switch {
		case isSame:
			seen.inode = f.Inode
		case seen == nil || !seen.refresh():
			displaced = append(displaced, loss{id: id, file: f, why: disappeared})
			continue
		case !f.isSkippedByName():
			if why, err := f.differs(seen); err != nil {
				return nil, err
			} else if why != "" {
				displaced = append(displaced, loss{id, f, why, seen})
				continue
			}
		}
		v.take(ctx, id, f, seen)
	}
	slices.SortFunc(displaced, func(a, b loss) int { return a.id - b.id })
	return displaced, nil
}

// take gives a file to its partition.
func (v *survey) take(ctx context.Context, id int, f *file, seen *fileStat) {
	v.taken[seen] = f
	moved := anyText(storage.Redact(seen.uri)) != f.URI || seen.inode != f.Inode || !f.Gone.IsZero()
	if f.Skipped {
		if !f.isSkippedByName() && (moved || !f.Seen.Equal(seen.fingerprint)) {
			v.skip(id, seen)
		}
		return
	}
	if f.Finished && f.MayGrow && seen.fingerprint.Size > f.Size {
		f = new(*f)
		f.Finished = false
	}
	if touched := f.Finished && !f.Seen.Equal(seen.fingerprint); moved || touched {
		now := *f
		now.URI, now.Name, now.Inode, now.Gone = anyText(storage.Redact(seen.uri)), anyText(seen.name), seen.inode, time.Time{}
		if touched {
			now.Seen = seen.fingerprint
		}
		f = &now
		v.epoch.set(id, f)
	}
	f = v.checkDecoding(ctx, id, f, seen)
	if v.inodes[f.Inode] = f; !f.Finished {
		v.consider(id, f, seen)
	}
}

// consider queues a file for polling if it may have new rows.
func (v *survey) consider(id int, f *file, seen *fileStat) {
	v.growing = append(v.growing, seen)
	if f.Behind || !f.Seen.Equal(seen.fingerprint) || f.Unfinished && v.waitIsOver(seen) {
		v.candidates = append(v.candidates, &candidate{id: id, fileStat: *seen, before: f})
	} else if f.Unfinished {
		v.epoch.Unfinished = append(v.epoch.Unfinished, seen.name)
	}
}

// waitIsOver reports whether an unfinished end is no longer waited for.
func (s *Stream) waitIsOver(seen *fileStat) bool {
	after := s.config.FinishedAfter
	return !seen.isLocal() || after != nil && (*after == 0 || time.Since(seen.fingerprint.Modified) >= *after)
}

func (v *survey) findNewcomers() {
	maps.DeleteFunc(v.idle, func(uri string, _ *file) bool { return v.sources.byURI[uri] == nil })
	for _, seen := range v.sources.files {
		if v.taken[seen] != nil {
			continue
		}
		if f := v.idle[storage.Redact(seen.uri)]; f != nil && f.Seen.Equal(seen.fingerprint) && !v.written[seen.uri] || seen.refresh() {
			v.newcomers = append(v.newcomers, seen)
		}
	}
}

// admit considers a file that no partition has.
func (v *survey) admit(seen *fileStat) {
	if v.taken[seen] != nil {
		return
	}
	// A file that is being renamed may be listed under both names.
	if f := v.inodes[seen.inode]; f != nil && seen.inode != 0 && f.isAt(seen.uri) {
		return
	}
	f := v.idle[storage.Redact(seen.uri)]
	if f == nil {
		f = new(file)
	}
	v.consider(noID, f, seen)
}
