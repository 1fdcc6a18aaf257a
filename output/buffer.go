package output

import (
	"io"

	"github.com/unspool/unspool/internal/encode"
)

// directSize is where a copy starts to cost more than a system call.
const directSize = 16 << 10

// A buffer gathers small writes and passes large ones on uncopied, where a
// bufio.Writer would copy their start. It keeps the first error and writes
// nothing after it. It has no Close, so no library can close the underlying writer.
type buffer struct {
	w       io.Writer
	pending []byte
	err     error
}

func (b *buffer) Write(p []byte) (int, error) {
	if len(p) >= directSize {
		b.flush()
		b.send(p)
	} else if b.pending = append(b.pending, p...); len(b.pending) >= encode.BufferSize {
		b.flush()
	}
	if b.err != nil {
		return 0, b.err
	}
	return len(p), nil
}

func (b *buffer) flush() {
	b.send(b.pending)
	b.pending = b.pending[:0]
}

func (b *buffer) send(p []byte) {
	if b.err == nil && len(p) > 0 {
		_, b.err = b.w.Write(p)
	}
}
