package command

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/unspool/unspool/core/fault"
)

const (
	// These bound the outputs that are held open. The newest stays whatever its size, or its
	// command would run for every call.
	maxOpenBytes = 4 << 30
	maxOpen      = 256
)

// An outputKey stands for one version of a log and of the manifest.
type outputKey [sha256.Size]byte

// An output is what a command has printed. Its file is closed when nothing refers to it any more.
type output struct {
	key  outputKey
	file *os.File
	size int64
}

// outputs keeps them for this process, and in the cache, unless that is nil, for later ones.
type outputs struct {
	cache func(room int64) (folder string)

	mu sync.Mutex
	// open has the newest last.
	open []*output
	// running has a channel for each command under way, which is closed when that ends.
	running map[outputKey]chan struct{}
}

func (o *outputs) path(key outputKey) string {
	return filepath.Join(o.cache(0), hex.EncodeToString(key[:]))
}

// held returns nil unless this process has the output open.
func (o *outputs) held(key outputKey) *output {
	if i := slices.IndexFunc(o.open, func(out *output) bool { return out.key == key }); i >= 0 {
		return o.open[i]
	}
	return nil
}

// load returns nil if the folder lacks the output, or has it damaged. What is read to check
// that goes to progress.
func (o *outputs) load(key outputKey, progress io.Writer) *output {
	if o.cache == nil {
		return nil
	}
	file, err := os.Open(o.path(key))
	if err != nil {
		return nil
	}
	sum, stored := newChecksum(), make([]byte, crc32.Size)
	size, err := file.Seek(-crc32.Size, io.SeekEnd)
	if err == nil {
		_, err = io.ReadFull(file, stored)
	}
	if err == nil {
		_, err = io.CopyBuffer(io.MultiWriter(sum, progress), io.NewSectionReader(file, 0, size), make([]byte, 1<<20))
	}
	if err != nil || !bytes.Equal(sum.Sum(nil), stored) {
		_ = file.Close() // It was only read.
		return nil
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // It only decides what is removed first.
	return &output{key, file, size}
}

// newChecksum makes the sum that follows an output in its stored file.
func newChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

// get returns an output, and calls produce if it is not kept. Without produce it returns nil
// then. Calls for one key take turns.
func (o *outputs) get(ctx context.Context, key outputKey, progress io.Writer, produce func(io.Writer) error) (out *output, err error) {
	o.mu.Lock()
	for o.running[key] != nil {
		ended := o.running[key]
		o.mu.Unlock()
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, fault.From(context.Cause(ctx), fault.Canceled)
		}
		o.mu.Lock()
	}
	if out := o.held(key); out != nil {
		o.mu.Unlock()
		return out, nil
	}
	if o.running == nil {
		o.running = map[outputKey]chan struct{}{}
	}
	o.running[key] = make(chan struct{})
	o.mu.Unlock()

	if out = o.load(key, progress); out == nil && produce != nil {
		if out, err = record(key, produce); err == nil && o.cache != nil {
			_ = o.store(out) // A later process runs the command again.
		}
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.running[key])
	if delete(o.running, key); out != nil {
		o.hold(out)
	}
	return out, err
}

// record writes to a file without a name, so that a command which is killed leaves nothing.
func record(key outputKey, produce func(io.Writer) error) (*output, error) {
	file, err := os.CreateTemp("", "unspool-output-")
	if err != nil {
		return nil, fault.New(fault.StorageError, "the command's output cannot be kept: %w; TMPDIR chooses another folder", err)
	}
	_ = os.Remove(file.Name()) // Windows refuses. There the host removes the plugin's TMPDIR.
	out := &output{key: key, file: file}
	if err = produce(file); err == nil {
		out.size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		_ = file.Close() // It is discarded.
		return nil, err
	}
	return out, nil
}

func (o *outputs) hold(out *output) {
	o.open = append(o.open, out)
	room := int64(maxOpenBytes)
	for i, held := range slices.Backward(o.open) {
		if room -= held.size; held != out && (room < 0 || len(o.open)-i > maxOpen) {
			o.open = slices.Delete(o.open, 0, i+1)
			return
		}
	}
}

// store copies an output to the folder, where it appears whole or not at all.
func (o *outputs) store(out *output) error {
	folder := o.cache(out.size)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	staged, err := os.CreateTemp(folder, "new-")
	if err != nil {
		return err
	}
	defer os.Remove(staged.Name()) //nolint:errcheck // After the rename there is nothing to remove.
	sum := newChecksum()
	if _, err = io.Copy(io.MultiWriter(staged, sum), io.NewSectionReader(out.file, 0, out.size)); err == nil {
		_, err = staged.Write(sum.Sum(nil))
	}
	if err := errors.Join(err, staged.Sync(), staged.Close()); err != nil {
		return err
	}
	return os.Rename(staged.Name(), o.path(out.key))
}
