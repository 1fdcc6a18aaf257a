package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A wrapper is a way to compress a whole file.
type wrapper struct {
	name       string
	extensions []string
	open       func(io.Reader, scan.Limits) (io.ReadCloser, error)
}

var zstdExtensions, gzipExtensions = []string{".zst", ".zstd"}, []string{".gz", ".gzip"}

func wrapperOf(head []byte) *wrapper {
	// Parallel zstd writers begin with a skippable frame, 0x184D2A50 to 0x184D2A5F.
	skippable := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	switch {
	case skippable || bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		return &wrapper{"zstd", zstdExtensions, func(r io.Reader, limits scan.Limits) (io.ReadCloser, error) {
			window := min(max(limits.OrDefault().ChunkBytes, zstd.MinWindowSize), 1<<40)
			decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(window)))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		}}
	case bytes.HasPrefix(head, []byte("\x1f\x8b\x08")):
		return &wrapper{"gzip", gzipExtensions, func(r io.Reader, _ scan.Limits) (io.ReadCloser, error) { return gzip.NewReader(r) }}
	}
	return nil
}

func (w *wrapper) innerName(name string) string {
	if extension := filepath.Ext(name); slices.Contains(w.extensions, strings.ToLower(extension)) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// unpack writes out what is inside src. Where the wrapper is damaged, it writes
// what comes before that and returns a warning.
func (w *wrapper) unpack(ctx context.Context, dst io.Writer, src *Object, limits scan.Limits) (damage *fault.Error, err error) {
	var size int64
	packed := io.NewSectionReader(src, 0, src.Size())
	r, err := w.open(packed, limits)
	if err == nil {
		defer r.Close() //nolint:errcheck // Reading has reported any fault.
	}
	maxBytes, buffer := limits.Expanded(src.Size()), make([]byte, 256<<10)
	for err == nil && ctx.Err() == nil {
		var n int
		n, err = r.Read(buffer)
		if size += int64(n); size > maxBytes {
			return nil, fault.New(fault.LimitExceeded, "its %s wrapper expands to more than %d bytes; --max-expansion allows more", w.name, maxBytes)
		}
		if _, err := dst.Write(buffer[:n]); err != nil {
			return nil, err
		}
	}
	at, _ := packed.Seek(0, io.SeekCurrent)
	switch {
	case ctx.Err() != nil:
		return nil, fault.From(context.Cause(ctx), fault.Canceled)
	case errors.Is(err, fault.StorageError):
		return nil, err
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, fault.New(fault.LimitExceeded, "its zstd wrapper needs a window of more than %d bytes; --max-chunk-size allows more", limits.OrDefault().ChunkBytes).AtOffset(at)
	case size == 0 && !errors.Is(err, io.EOF):
		return nil, fault.New(fault.CorruptFile, "nothing can be unpacked from its %s wrapper: %v", w.name, err).AtOffset(at)
	case errors.Is(err, io.ErrUnexpectedEOF):
		damage = fault.New(fault.TruncatedFile, "its %s wrapper is cut short; the %d bytes inside it before that are read", w.name, size).AtOffset(at)
	case !errors.Is(err, io.EOF):
		damage = fault.New(fault.CorruptFile, "its %s wrapper is damaged (%v); what was unpacked may be wrong, and the rest is lost", w.name, err).AtOffset(at)
	}
	return damage, nil
}
