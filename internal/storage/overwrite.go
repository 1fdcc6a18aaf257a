package storage

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

const (
	// A file of up to wholeSampleBytes is its own sample. Of a larger one, both ends are kept,
	// and a piece for each sampleSpacing between them.
	wholeSampleBytes, endSampleBytes, innerSampleBytes = 128 << 10, 8 << 10, 2 << 10
	sampleSpacing, minInnerSamples, maxInnerSamples    = 512 << 10, 8, 32
	// maxPatchedBytes allows for the lengths and offsets that a recorder fills in afterwards.
	maxPatchedBytes = 64
	// appendLag is how long a write may take from setting the time to raising the size.
	appendLag = 100 * time.Millisecond
)

var errOverwritten = fault.New(fault.SourceChanged, "the file was overwritten while it was being read; read it again once the writing has ended")

var errWatchClosed = unreadable(fs.ErrClosed)

// A Watch tells whether a local file still has the bytes that it was opened with. Decoders
// open such a file themselves, so it goes by the file's size and times, and by samples of its
// bytes where those have changed. A nil Watch never finds a change.
type Watch struct {
	file   *sdk.FileSource
	opened fs.FileInfo
	inner  sync.Once
	// allowsUpdates is set if some of the samples may change.
	allowsUpdates bool

	mu      sync.Mutex
	samples []sample
	// verified is a state of the file that passed the check, and that any write would change.
	verified fs.FileInfo
	err      error
}

type sample struct {
	offset int64
	data   []byte
}

// Watch must be called before the object is decoded. It returns nil for a private copy, and
// for a remote file, each of whose answers is checked.
func (o *Object) Watch() *Watch {
	if o.archive != nil {
		return o.archive.Watch()
	}
	file, local := o.source.(*sdk.FileSource)
	if !local || o.release != nil {
		return nil
	}
	w := &Watch{file: file, opened: o.opened}
	if size := file.Size(); size <= wholeSampleBytes {
		w.take(0, size)
	} else {
		w.take(0, endSampleBytes)
		w.take(size-endSampleBytes, endSampleBytes)
	}
	if isSettled(o.opened) {
		w.verified = o.opened
	}
	return w
}

// SampleThroughout prepares for a read of more than the file's ends. It costs a seek for each sample.
func (w *Watch) SampleThroughout() {
	if w == nil || w.file.Size() <= wholeSampleBytes {
		return
	}
	w.sampleInner(min(max(w.file.Size()/sampleSpacing, minInnerSamples), maxInnerSamples))
}

// AllowUpdates lets a writer change a few places of the file, as a database does when it
// appends. It must come before any other call. In a small file, a few places are most of it.
func (w *Watch) AllowUpdates() {
	if w != nil && w.file.Size() > wholeSampleBytes {
		w.allowsUpdates = true
		w.sampleInner(maxInnerSamples)
	}
}

func (w *Watch) sampleInner(count int64) {
	w.inner.Do(func() {
		for i := range count {
			w.take(w.file.Size()/(count+1)*(i+1), innerSampleBytes)
		}
	})
}

func (w *Watch) take(offset, length int64) {
	data := column.Alloc(int(length))
	n, _ := w.file.ReadAt(data, offset) // A decoder meets the error, if it needs these bytes.
	w.mu.Lock()
	defer w.mu.Unlock()
	w.samples = append(w.samples, sample{offset, data[:n]})
}

// Close frees the samples for the next file's. Later checks fail.
func (w *Watch) Close() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.samples {
		column.Free(s.data)
	}
	w.samples, w.err = nil, cmp.Or(w.err, errWatchClosed)
}

// Check fails with source-changed unless all that has been read so far is of the file as it
// was opened. A file that has only grown passes.
func (w *Watch) Check() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = w.compare(true)
	}
	return w.err
}

func (w *Watch) compare(mayWait bool) error {
	now, err := w.file.Stat()
	switch {
	case err != nil:
		return unreadable(err)
	case w.verified != nil && sameFingerprint(now, w.verified):
		return nil
	case now.Size() < w.file.Size():
		return errOverwritten
	}
	settled := isSettled(now)
	patched, err := w.compareSamples()
	if err != nil {
		return err
	}
	// If neither growth nor a patch explains the write, it may have hit bytes between the samples.
	unexplained := now.Size() == w.file.Size() && patched == 0 && !now.ModTime().Equal(w.opened.ModTime())
	switch {
	case !unexplained || w.allowsUpdates || w.file.Size() <= wholeSampleBytes:
	case mayWait:
		time.Sleep(appendLag)
		return w.compare(false)
	default:
		return fault.New(fault.SourceChanged, "the file was overwritten or touched while it was being read; read it again once the writing has ended")
	}
	if settled {
		w.verified = now
	}
	return nil
}

// compareSamples allows for patches: a few bytes that a writer had left all zeros or all ones.
// Updates, where they are allowed, may hit a third of the samples.
func (w *Watch) compareSamples() (patched int, _ error) {
	updatesLeft := 0
	if w.allowsUpdates {
		updatesLeft = len(w.samples) / 3
	}
	for _, s := range w.samples {
		now := make([]byte, len(s.data))
		if _, err := w.file.ReadAt(now, s.offset); err != nil {
			if info, statErr := w.file.Stat(); statErr == nil && !info.ModTime().Equal(w.opened.ModTime()) {
				return 0, errOverwritten
			}
			return 0, err
		}
		if string(now) == string(s.data) {
			continue
		}
		if updatesLeft--; updatesLeft >= 0 {
			continue
		}
		for i, before := range s.data {
			if now[i] == before {
				continue
			}
			if patched++; before != 0 && before != 0xff || patched > maxPatchedBytes {
				return 0, errOverwritten
			}
		}
	}
	return patched, nil
}

// Moved reports whether the path that OnDisk gives no longer leads to the open file.
func (o *Object) Moved() bool {
	if o.opened == nil {
		return false
	}
	named, err := os.Stat(filepath.Join(o.folder, o.path))
	return err != nil || !os.SameFile(named, o.opened)
}
