package storage

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A wrapper is a way to compress a whole file.
type wrapper struct {
	name       string
	extensions []string
	open       func(io.Reader, scan.Limits) (io.ReadCloser, error)
}

var (
	zstdWrapper = &wrapper{"zstd", []string{".zst", ".zstd"}, func(r io.Reader, limits scan.Limits) (io.ReadCloser, error) {
		window := min(max(limits.OrDefault().ChunkBytes, zstd.MinWindowSize), 1<<40)
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(window)))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}}
	gzipWrapper = &wrapper{"gzip", []string{".gz", ".gzip"}, func(r io.Reader, _ scan.Limits) (io.ReadCloser, error) {
		return gzip.NewReader(r)
	}}
	xzWrapper = &wrapper{"xz", []string{".xz"}, func(r io.Reader, limits scan.Limits) (io.ReadCloser, error) {
		window := min(max(limits.OrDefault().ChunkBytes, lzma.MinDictCap), math.MaxInt32)
		decoder, err := xz.ReaderConfig{DictCap: int(window)}.NewReader(bufio.NewReader(r))
		return io.NopCloser(decoder), err
	}}
	bzip2Wrapper = &wrapper{"bzip2", []string{".bz2"}, func(r io.Reader, _ scan.Limits) (io.ReadCloser, error) {
		return io.NopCloser(bzip2.NewReader(r)), nil
	}}
	lz4Wrapper = &wrapper{"lz4", []string{".lz4"}, func(r io.Reader, _ scan.Limits) (io.ReadCloser, error) {
		return io.NopCloser(lz4.NewReader(r)), nil
	}}
	wrappers = []*wrapper{zstdWrapper, gzipWrapper, xzWrapper, bzip2Wrapper, lz4Wrapper}
)

func wrapperOf(head []byte) *wrapper {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	// Parallel zstd writers begin with a skippable frame, 0x184D2A50 to 0x184D2A5F.
	skippable := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	switch {
	case skippable || starts("\x28\xb5\x2f\xfd"):
		return zstdWrapper
	case starts("\x1f\x8b\x08"):
		return gzipWrapper
	case starts("\xfd7zXZ\x00"):
		return xzWrapper
	case starts("\x04\x22\x4d\x18"):
		return lz4Wrapper
	case starts("BZh") && len(head) >= 10:
		// Text can begin with those letters, so the mark of a block or of the end must follow.
		if mark := string(head[4:10]); mark == "1AY&SY" || mark == "\x17\x72\x45\x38\x50\x90" {
			return bzip2Wrapper
		}
	}
	return nil
}

// endsWhole finds the cuts that the xz and lz4 libraries take for the end: those between blocks.
func (w *wrapper) endsWhole(packed *io.SectionReader) bool {
	// word is -1 beyond the file.
	word := func(offset int64) int64 {
		var b [4]byte
		if n, _ := packed.ReadAt(b[:], offset); n < len(b) {
			return -1
		}
		return int64(binary.LittleEndian.Uint32(b[:]))
	}
	switch w {
	case xzWrapper:
		end := packed.Size()
		for word(end-4) == 0 { // Padding may follow the footer.
			end -= 4
		}
		return word(end-4)>>16 == 'Y'|'Z'<<8
	case lz4Wrapper:
		return lz4End(word) == packed.Size()
	}
	return true
}

// lz4End follows the lengths of frames and blocks, and returns -1 if a frame has no end mark.
func lz4End(word func(offset int64) int64) (end int64) {
	for magic := word(0); magic >= 0; magic = word(end) {
		flags := word(end + 4)
		if flags < 0 {
			return -1
		} else if magic>>4 == 0x184D2A5 { // A skippable frame has its length there.
			end += 8 + flags
			continue
		}
		hasDictionary, hasChecksum, hasSize, hasBlockChecksums := flags&1, flags>>2&1, flags>>3&1, flags>>4&1
		end += 7 + 8*hasSize + 4*hasDictionary
		for length := word(end); length != 0; length = word(end) {
			if length < 0 {
				return -1
			}
			end += 4 + length&math.MaxInt32 + 4*hasBlockChecksums
		}
		end += 4 + 4*hasChecksum
	}
	return end
}

// Unwrapped returns a name without the ending of a wrapper.
func Unwrapped(name string) string {
	for _, w := range wrappers {
		if inner := w.innerName(name); inner != name {
			return inner
		}
	}
	return name
}

func (w *wrapper) innerName(name string) string {
	if extension := filepath.Ext(name); slices.Contains(w.extensions, strings.ToLower(extension)) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// unpack writes out what is inside packed. Where the wrapper is damaged, it writes
// what comes before that and returns a warning.
func (w *wrapper) unpack(ctx context.Context, dst io.Writer, packed *io.SectionReader, limits scan.Limits) (damage *fault.Error, err error) {
	var size int64
	r, err := w.open(packed, limits)
	if err == nil {
		defer r.Close() //nolint:errcheck // Reading has reported any fault.
	}
	maxBytes, buffer := limits.Expanded(packed.Size()), make([]byte, 256<<10)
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
	if errors.Is(err, io.EOF) && !w.endsWhole(packed) {
		err = io.ErrUnexpectedEOF
	}
	at, _ := packed.Seek(0, io.SeekCurrent)
	_, largeDictionary := errors.AsType[*lzma.ErrDictSize](err)
	switch {
	case ctx.Err() != nil:
		return nil, fault.From(context.Cause(ctx), fault.Canceled)
	case errors.Is(err, fault.StorageError):
		return nil, err
	case largeDictionary || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, fault.New(fault.LimitExceeded, "its %s wrapper needs a window of more than %d bytes; --max-chunk-size allows more", w.name, limits.OrDefault().ChunkBytes).AtOffset(at)
	case size == 0 && !errors.Is(err, io.EOF):
		return nil, fault.New(fault.CorruptFile, "nothing can be unpacked from its %s wrapper: %v", w.name, err).AtOffset(at)
	case errors.Is(err, io.ErrUnexpectedEOF):
		damage = fault.New(fault.TruncatedFile, "its %s wrapper is cut short; the %d bytes inside it before that are read", w.name, size).AtOffset(at)
	case !errors.Is(err, io.EOF):
		damage = fault.New(fault.CorruptFile, "its %s wrapper is damaged (%v); what was unpacked may be wrong, and the rest is lost", w.name, err).AtOffset(at)
	}
	return damage, nil
}
