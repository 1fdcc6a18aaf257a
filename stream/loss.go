package stream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage"
)

// missingFileTTL is how long a file that has disappeared is remembered, in case it is only on a
// disk that is not mounted.
const missingFileTTL = 7 * 24 * time.Hour

// A loss is a partition whose file is not under its name.
type loss struct {
	id   int
	file *file
	why  string
	// successor has that name now, unless the file has disappeared.
	successor *fileStat
}

// findMoved matches partitions with their renamed or compressed files, and returns the rest.
func (v *survey) findMoved(ctx context.Context, displaced []loss) (losses []loss, _ error) {
	for _, l := range displaced {
		f := l.file
		seen := v.renamed(f, v.newcomers)
		if seen == nil && f.Gone.IsZero() && !storage.IsRemote(string(f.URI)) {
			if seen = v.renamed(f, v.unlistedBeside(f)); seen == nil {
				var err error
				if f, seen, err = v.compressed(ctx, f); err != nil {
					return nil, err
				} else if seen != nil {
					v.epoch.set(l.id, f)
				}
			}
		}
		if seen != nil {
			v.take(ctx, l.id, f, seen)
		} else {
			losses = append(losses, l)
		}
	}
	return losses, nil
}

func (v *survey) renamed(f *file, among []*fileStat) *fileStat {
	if f.isSkippedByName() {
		return nil
	}
	for _, seen := range among {
		// Renaming keeps the time, which tells a finished file from a copy that got its inode.
		if v.taken[seen] != nil || !f.Seen.Equal(seen.fingerprint) && (f.isFinal() || seen.inode != f.Inode) {
			continue
		}
		// Without bytes to compare, any file might have got the inode of a removed one.
		if !f.hasWitness() && !sameStem(string(f.URI), seen.uri) {
			continue
		}
		if why, err := f.differs(seen); why == "" && err == nil {
			return seen
		}
	}
	return nil
}

// sameStem reports whether two paths differ only in their extensions.
func sameStem(a, b string) bool {
	stemA, _, _ := strings.Cut(filepath.Base(a), ".")
	stemB, _, _ := strings.Cut(filepath.Base(b), ".")
	return stemA == stemB && filepath.Dir(a) == filepath.Dir(b)
}

// unlistedBeside returns what is in a file's folder and not in the listing.
func (v *survey) unlistedBeside(f *file) (files []*fileStat) {
	entries, _ := os.ReadDir(filepath.Dir(string(f.URI))) // Without the folder, the file is gone.
	for _, entry := range entries {
		uri := filepath.Join(filepath.Dir(string(f.URI)), entry.Name())
		if v.sources.byURI[uri] != nil || entry.IsDir() {
			continue
		}
		if seen := (&fileStat{uri: uri, name: filepath.Join(filepath.Dir(string(f.Name)), entry.Name())}); seen.refresh() {
			files = append(files, seen)
		}
	}
	return files
}

// compressed finds the compressed copy of a file, as rosbag2 and logrotate make of one that
// they have closed. It returns the file's offset in that copy and the copy, or nil.
func (v *survey) compressed(ctx context.Context, f *file) (*file, *fileStat, error) {
	for _, seen := range v.newcomers {
		if v.taken[seen] != nil || !f.hasWitness() || !seen.isWrapped() || !sameStem(string(f.URI), seen.uri) {
			continue
		}
		holds, finished := false, false
		err := v.registry.Unpacked(ctx, seen.uri, func(content io.ReaderAt, size int64) error {
			sum, err := hashOf(content, f.Witness)
			holds = bytes.Equal(sum, f.Sum) && (size == f.Size || size > f.Size && !f.isFinal())
			finished = f.Finished && size == f.Size
			return err
		})
		if holds && err == nil {
			packed := *f
			packed.URI, packed.Name, packed.Seen = anyText(seen.uri), anyText(seen.name), seen.fingerprint
			packed.State, packed.Partition, packed.Behind, packed.Finished = nil, nil, !finished, finished
			packed.identity, err = seen.identify(seen.fingerprint.Size, endsOf(seen.fingerprint.Size))
			return &packed, seen, err
		} else if err != nil && !errors.Is(err, fault.CorruptFile) {
			return nil, nil, fault.From(err, fault.StorageError).InFile(seen.name)
		}
	}
	return nil, nil, nil
}

// reportLoss reports a file that has disappeared, or applies the change policy to one that has
// changed.
func (v *survey) reportLoss(l loss) error {
	f := l.file
	switch {
	case !f.Gone.IsZero():
		if time.Since(f.Gone) > missingFileTTL {
			v.epoch.set(l.id, nil)
		}
		return nil
	case f.Skipped:
		v.skipSuccessor(l)
		return nil
	}
	v.epoch.Removed = append(v.epoch.Removed, string(f.Name))
	switch {
	case f.isBlank():
		v.epoch.set(l.id, nil)
	case l.why != disappeared:
		return v.changed(l)
	default:
		cost := "any rows after the first %d are lost"
		if f.Finished {
			cost = "it had been read to its end, at row %d"
		}
		v.warn(fault.New(fault.SourceChanged, "the file has disappeared; "+cost, f.Row).InFile(string(f.Name)))
		gone := *f
		gone.Gone = time.Now().UTC()
		v.epoch.set(l.id, &gone)
	}
	return nil
}

func (v *survey) changed(l loss) error {
	report := func(outcome string) *fault.Error {
		return fault.New(fault.SourceChanged, "the file %s, after %d of its rows were read; %s", l.why, l.file.Row, outcome).InFile(string(l.file.Name))
	}
	switch v.config.OnChange {
	case RereadOnChange:
		v.warn(report("it is read again as a new file"))
		v.epoch.set(l.id, nil)
	case SkipOnChange:
		v.warn(report("it is read no more"))
		v.skipSuccessor(l)
	case FailOnChange:
		return report("--on-change reread takes it as a new file, and --on-change skip leaves it out")
	}
	return nil
}

// skipSuccessor skips the file that now has the lost one's name, unless another partition is
// reading it.
func (v *survey) skipSuccessor(l loss) {
	if l.why == disappeared || v.taken[l.successor] != nil {
		v.epoch.set(l.id, nil)
	} else {
		v.skip(l.id, l.successor)
	}
}

// skip leaves a file out, and notes enough of it to know it under another name.
func (v *survey) skip(id int, seen *fileStat) {
	f := &file{URI: anyText(storage.Redact(seen.uri)), Name: anyText(seen.name), Table: true, Seen: seen.fingerprint, Skipped: true}
	f.identity, _ = seen.identify(seen.fingerprint.Size, endsOf(seen.fingerprint.Size)) // If it cannot be read, its name must do.
	v.taken[seen] = f
	v.epoch.set(id, f)
}
