package container

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"math"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/lz4frame"
)

// A Compression decompresses src into dst and returns the bytes written. It fails
// with io.ErrShortBuffer if dst is too small, and with io.ErrUnexpectedEOF, after
// writing what it can, if src ends early.
type Compression func(dst, src []byte) (int, error)

const (
	// The decoders' fast loops copy in wide strides, and need this much room to spare.
	slack = 64
	// A declared size above this is not allocated until the data confirms it.
	trustedBytes = 64 << 20
)

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	// The destination is the only window, so a frame may declare any.
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxWindow(1<<41))
})

// Zstd is the [Compression] of Zstandard frames.
func Zstd(dst, src []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	out, err := decoder.DecodeAll(src, dst[:0:len(dst)])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(out) > len(dst) {
		return 0, io.ErrShortBuffer
	}
	if len(out) > 0 && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return len(out), err
}

// IsZstd reports whether data starts as a Zstandard frame does.
func IsZstd(data []byte) bool { return len(data) >= 4 && string(data[:4]) == "\x28\xb5\x2f\xfd" }

// LZ4 is the [Compression] of LZ4 frames.
func LZ4(dst, src []byte) (int, error) { return lz4frame.Decode(dst, src) }

// Bzip2 is the [Compression] of bzip2 streams.
func Bzip2(dst, src []byte) (int, error) {
	r := bzip2.NewReader(bytes.NewReader(src))
	for n := 0; n < len(dst); {
		got, err := r.Read(dst[n:])
		if n += got; errors.Is(err, io.EOF) {
			return n, nil
		} else if err != nil {
			return n, err
		}
	}
	return 0, io.ErrShortBuffer
}

// Unpack decompresses the data of a chunk that declares size bytes. A chunk that is
// [Cut] gives what it can, whatever it declares.
func (f File) Unpack(c *Chunk, decompress Compression, data []byte, size uint64) (b Buffer, err error) {
	limit, flag := f.maxBytes(data, f.Limits.ChunkBytes, "--max-chunk-size")
	switch {
	case c.Form == Cut:
		if b, err = unpackCut(decompress, data, limit); err != nil {
			return Buffer{}, overLimit("a chunk", limit, flag).AtOffset(c.Offset)
		}
		return b, nil
	case size > uint64(limit):
		// A short trial tells a garbled size from a chunk that is that large.
		if b, err = unpackUnsized(decompress, data, min(limit, trustedBytes)); errors.Is(err, io.ErrShortBuffer) {
			return Buffer{}, overLimit("a chunk", limit, flag).AtOffset(c.Offset)
		}
	case size > trustedBytes:
		b, err = unpackUnsized(decompress, data, int64(size))
	default:
		b, err = unpackSized(decompress, data, int64(size))
	}
	if err == nil && uint64(len(b.Data)) == size {
		return b, nil
	}
	b.Free()
	if err == nil || errors.Is(err, io.ErrShortBuffer) {
		return Buffer{}, Damaged("it does not decompress to the %d bytes that it declares", size)
	}
	return Buffer{}, Damaged("it does not decompress (%v)", err)
}

// unpackCut fails only if the result would exceed limit bytes.
func unpackCut(decompress Compression, data []byte, limit int64) (Buffer, error) {
	// Zeros at the end may stand for lost bytes, unless they are just what ends the data.
	if trimmed := bytes.TrimRight(data, "\x00"); len(trimmed) < len(data) {
		b, err := unpackUnsized(decompress, data, limit)
		if err == nil {
			return b, nil
		}
		b.Free()
		data = trimmed
	}
	b, err := unpackUnsized(decompress, data, limit)
	if err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
		return b, nil
	}
	if b.Free(); errors.Is(err, io.ErrShortBuffer) {
		return Buffer{}, err
	}
	return Buffer{}, nil // Nothing vouches for what comes before bytes that make no sense.
}

// UnpackMessage decompresses a message that is a Zstandard frame.
func (f File) UnpackMessage(offset int64, frame []byte) (Buffer, error) {
	limit, flag := f.maxBytes(frame, f.Limits.RecordBytes, "--max-record-size")
	b, err := unpackUnsized(Zstd, frame, limit)
	if err == nil {
		return b, nil
	}
	b.Free()
	if errors.Is(err, io.ErrShortBuffer) {
		return Buffer{}, overLimit("a message", limit, flag).AtOffset(offset)
	}
	return Buffer{}, Damaged("it does not decompress (%v)", err)
}

// maxBytes returns how large stored may become, and the flag that raises that.
func (f File) maxBytes(stored []byte, limit int64, flag string) (int64, string) {
	if expanded := f.Limits.Expanded(int64(len(stored))); expanded < limit {
		limit, flag = expanded, "--max-expansion"
	}
	return min(limit, math.MaxInt/4), flag
}

func overLimit(what string, limit int64, flag string) *fault.Error {
	return fault.New(fault.LimitExceeded, "%s decompresses to more than the limit of %d bytes; raise %s", what, limit, flag)
}

// unpackSized decompresses into a buffer for size bytes. The caller frees the result
// even when there is an error.
func unpackSized(decompress Compression, data []byte, size int64) (Buffer, error) {
	b := NewBuffer(size + slack)
	n, err := decompress(b.Data, data)
	b.Data = b.Data[:n]
	return b, err
}

// unpackUnsized is unpackSized with ever larger buffers, up to limit bytes.
func unpackUnsized(decompress Compression, data []byte, limit int64) (Buffer, error) {
	size := 4*int64(len(data)) + 1024
	var header zstd.Header
	if IsZstd(data) && header.Decode(data) == nil && header.HasFCS {
		if header.FrameContentSize > uint64(limit) {
			return Buffer{}, io.ErrShortBuffer
		}
		size = min(max(int64(header.FrameContentSize), 1), max(size, trustedBytes))
	}
	for ; ; size *= 4 {
		size = min(size, limit)
		b, err := unpackSized(decompress, data, size)
		if int64(len(b.Data)) <= limit && !errors.Is(err, io.ErrShortBuffer) {
			return b, err
		}
		b.Free()
		if size == limit {
			return Buffer{}, io.ErrShortBuffer
		}
	}
}

// UnknownCompression returns the error for a chunk with a compression of that name.
// One that is not even a word is damage.
func UnknownCompression(c *Chunk, name, known string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Damaged("the name of its compression is garbled")
	}
	return fault.New(fault.UnsupportedEncoding, "a chunk is compressed with %.40q, and only %s can be read", name, known).
		AtOffset(c.Offset)
}
