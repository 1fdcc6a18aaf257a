package container

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A File is the bytes of a log and the limits on reading them, all of them set.
type File struct {
	Source  io.ReaderAt
	Size    int64
	Limits  scan.Limits
	Options sdk.Options
	// Unverified is set if reads ignore the checksums of chunks. A scan never does.
	Unverified bool
}

// A Buffer is bytes in pooled memory.
type Buffer struct {
	// Data may be cut shorter at either end.
	Data   []byte
	pooled []byte
}

// NewBuffer returns a buffer of n bytes, which may hold anything.
func NewBuffer(n int64) Buffer {
	b := column.Alloc(int(n))
	return Buffer{b, b}
}

// Free ends the use of Data. The zero Buffer can be freed too.
func (b Buffer) Free() {
	if b.pooled != nil {
		column.Free(b.pooled)
	}
}

// ReadChunk reads the stored bytes of a chunk.
func (f File) ReadChunk(c *Chunk) (Buffer, error) {
	if c.Length > min(f.Limits.ChunkBytes, math.MaxInt) {
		return Buffer{}, fault.New(fault.LimitExceeded, "a chunk of %d bytes is over the limit of %d; raise --max-chunk-size",
			c.Length, f.Limits.ChunkBytes).AtOffset(c.Offset)
	}
	return f.read(c.Offset, c.Length)
}

// CheckRecord fails if a record of n bytes is over the limit.
func (f File) CheckRecord(offset, n int64) error {
	if n > min(f.Limits.RecordBytes, math.MaxInt) {
		return fault.New(fault.LimitExceeded, "a record of %d bytes is over the limit of %d; raise --max-record-size",
			n, f.Limits.RecordBytes).AtOffset(offset)
	}
	return nil
}

func (f File) read(offset, n int64) (Buffer, error) {
	if offset < 0 || n < 0 || n > f.Size-offset {
		return Buffer{}, Damaged("it runs past the end of the file")
	}
	b := NewBuffer(n)
	if err := sdk.ReadFull(f.Source, b.Data, offset); err != nil {
		if b.Free(); errors.Is(err, fault.CorruptFile) {
			err = Damaged("%v", err)
		}
		return Buffer{}, err
	}
	return b, nil
}

// Buffered returns the file, read so that what the cursor holds is not fetched again.
// Like the cursor, it is not safe for concurrent use.
func (c *Cursor) Buffered() File {
	return File{Source: buffered{c}, Size: c.Size, Limits: c.Limits}
}

type buffered struct{ *Cursor }

func (c buffered) ReadAt(p []byte, offset int64) (n int, err error) {
	if within := offset - c.start; within >= 0 && within < int64(len(c.window.Data)) {
		if n = copy(p, c.window.Data[within:]); n == len(p) {
			return n, nil
		}
	}
	more, err := c.Source.ReadAt(p[n:], offset+int64(n))
	return n + more, err
}

// A Cursor serves many small reads of a file from few large ones. It is not safe
// for concurrent use.
type Cursor struct {
	File
	// Ahead is how many bytes to fetch at a time.
	Ahead int64

	ctx    context.Context
	start  int64
	window Buffer
}

// NewCursor returns a cursor that fails once ctx has ended. The caller closes it.
func (f File) NewCursor(ctx context.Context, ahead int64) *Cursor {
	return &Cursor{File: f, Ahead: ahead, ctx: ctx}
}

// Close frees the cursor's buffer.
func (c *Cursor) Close() {
	c.window.Free()
	c.window = Buffer{}
}

// Holds reports whether Peek would read nothing.
func (c *Cursor) Holds(offset, n int64) bool {
	return offset >= c.start && offset+n <= c.start+int64(len(c.window.Data))
}

// Peek returns n bytes at offset, or as many as the file has. They are valid
// until the next call.
func (c *Cursor) Peek(offset, n int64) ([]byte, error) {
	if n = min(n, c.Size-offset); n <= 0 {
		return nil, nil
	}
	if !c.Holds(offset, n) {
		if err := context.Cause(c.ctx); err != nil {
			return nil, err
		}
		window, err := c.Buffered().read(offset, min(max(n, c.Ahead), c.Size-offset))
		if c.Close(); err != nil {
			return nil, err
		}
		c.start, c.window = offset, window
	}
	return c.window.Data[offset-c.start:][:n], nil
}

// Record is Peek for a length that the file states, which must be within the limit.
func (c *Cursor) Record(offset, n int64) ([]byte, error) {
	if err := c.CheckRecord(offset, n); err != nil {
		return nil, err
	}
	return c.Peek(offset, n)
}

// Each passes the bytes from start up to end to use, a piece at a time, while it
// returns true.
func (c *Cursor) Each(start, end int64, use func([]byte) bool) error {
	for start < min(end, c.Size) {
		piece, err := c.Peek(start, min(end-start, c.Ahead))
		if err != nil || !use(piece) {
			return err
		}
		start += int64(len(piece))
	}
	return nil
}
