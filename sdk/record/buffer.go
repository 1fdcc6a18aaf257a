package record

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/unspool/unspool/core/fault"
)

const (
	// readAhead is small enough for the processor's cache, and large enough that
	// requests to a remote source are few.
	readAhead = 256 << 10
	// smallRead is for bytes of which a pass probably needs few: the header before a restart,
	// and the rest of its last record.
	smallRead = 4 << 10
)

// A buffer is a window on the file. Moving it never overwrites bytes of the current
// record, which the loop may still hold.
type buffer struct {
	bytes []byte
	base  int64 // the offset of bytes[0]
	at    int

	spare       []byte
	spareIsLent bool
}

// reuse takes over the memory of a pass that has ended, before this one has begun.
func (b *buffer) reuse(old buffer) { b.bytes, b.spare = append(old.bytes[:0], b.bytes...), old.spare }

// Bytes returns the next n bytes, which stay valid until Next is called.
//
// It is safe to pass a length straight from the file: nothing is allocated for
// one that is negative, runs past the end (which is [io.ErrUnexpectedEOF]) or is
// above the user's --max-record-size.
func (l *Log) Bytes(n int) ([]byte, error) {
	if at := l.at; uint(n) <= uint(len(l.bytes)-at) && int64(n) <= l.recordLimit {
		l.at = at + n
		return l.bytes[at : at+n : at+n], nil
	}
	if err := l.fill(n); err != nil {
		return nil, err
	}
	return l.Bytes(n)
}

// Skip passes over n bytes without reading them. It fails where Bytes would, except
// that it has no limit, and the next read or the end of the loop reports that.
func (l *Log) Skip(n int) {
	switch {
	case l.check(n) != nil:
	case n <= len(l.bytes)-l.at:
		l.at += n
	default:
		l.base, l.bytes, l.at = l.Offset()+int64(n), l.bytes[:0], 0
	}
}

// Peek returns the next n bytes without moving on, or as many as the file has, valid until Next
// is called. A loop can so check a record first, and search within a damaged one for the next.
// In a file that is still being written, too few are [io.ErrUnexpectedEOF].
func (l *Log) Peek(n int) ([]byte, error) {
	if at := l.at; uint(n) <= uint(len(l.bytes)-at) {
		return l.bytes[at : at+n : at+n], nil
	}
	if left := l.size - l.Offset(); int64(n) > left {
		l.meetEnd()
		n = int(left)
	}
	b, err := l.Bytes(n)
	l.at -= len(b)
	return b, cmp.Or(err, l.err)
}

// Buffered returns how many bytes Peek can give without reading the file.
func (l *Log) Buffered() int { return len(l.bytes) - l.at }

// SkipTo moves to the next place that starts with marker, which may be the current one. A loop
// finds a sync word with it after damage. If there is none, it moves to the end of the file
// and is false.
func (l *Log) SkipTo(marker []byte) bool {
	for {
		if ahead, err := l.Peek(len(marker)); err != nil || len(ahead) < len(marker) {
			l.Skip(len(ahead))
			return false
		}
		if i := bytes.Index(l.bytes[l.at:], marker); i >= 0 {
			l.at += i
			return true
		}
		l.at = len(l.bytes) - len(marker) + 1
	}
}

// Line returns the next line without its "\n" or "\r\n", valid until Next is called.
// A last line without one may have been cut, and is [io.ErrUnexpectedEOF].
func (l *Log) Line() ([]byte, error) {
	line, ended, err := l.LineOrRest()
	if err == nil && !ended {
		return nil, l.fail(io.ErrUnexpectedEOF)
	}
	return line, err
}

// LineOrRest is [Log.Line] for a format whose last line need not end. It returns that line too,
// with ended false, unless the file is still being written or is known to be cut. If the
// line does not parse, return [io.ErrUnexpectedEOF].
func (l *Log) LineOrRest() (line []byte, ended bool, err error) {
	for searched := 0; ; {
		unread := l.bytes[l.at:]
		if i := bytes.IndexByte(unread[searched:], '\n'); i >= 0 {
			line, err := l.Bytes(searched + i + 1)
			return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), true, err
		}
		searched = len(unread)
		left := l.size - l.Offset()
		if searched > 0 && int64(searched) == left && !l.file.config.CutShort {
			l.meetEnd()
			line, err := l.Bytes(searched)
			return bytes.TrimSuffix(line, []byte("\r")), false, err
		}
		// Doubling keeps the copying of a long line linear.
		if err := l.fill(max(searched+1, int(min(left, l.recordLimit, 2*int64(searched))))); err != nil {
			return nil, false, err
		}
	}
}

// Read implements [io.Reader], for encoding/binary and the like.
func (l *Log) Read(p []byte) (int, error) {
	if l.at == len(l.bytes) {
		if err := l.fillOrEOF(); err != nil {
			return 0, err
		}
	}
	n := copy(p, l.bytes[l.at:])
	l.at += n
	return n, nil
}

// ReadByte implements [io.ByteReader], for varints.
func (l *Log) ReadByte() (byte, error) {
	if l.at == len(l.bytes) {
		if err := l.fillOrEOF(); err != nil {
			return 0, err
		}
	}
	l.at++
	return l.bytes[l.at-1], nil
}

// fillOrEOF does not fail the pass at the end of the file: a reader stacked on the
// log meets it while it still holds whole records.
func (l *Log) fillOrEOF() error {
	if l.err == nil && l.Offset() == l.size {
		l.meetEnd()
		return io.EOF
	}
	return l.fill(1)
}

// meetEnd notes that the loop has been shown the end of the file. That of a growing file will
// move, so what the loop makes of it must not count.
func (l *Log) meetEnd() {
	if l.ranOut, l.mark = true, 0; l.file.config.Growing {
		_ = l.fail(io.ErrUnexpectedEOF)
	}
}

// check fails the pass unless the file has n more bytes.
func (l *Log) check(n int) error {
	switch {
	case l.err != nil:
		return l.err
	case n < 0:
		return l.fail(fmt.Errorf("a record gives the length %d", n))
	case int64(n) > l.size-l.Offset():
		l.ranOut = true
		return l.fail(io.ErrUnexpectedEOF)
	}
	return nil
}

// ahead returns how many bytes are worth reading at once.
func (l *Log) ahead() int64 {
	offset := l.Offset()
	switch {
	case l.inHeader || l.stop == 0:
		return min(max(smallRead, offset), readAhead)
	case offset >= l.stop:
		return min(max(smallRead, offset-l.stop), readAhead)
	}
	return min(l.stop-offset, readAhead)
}

// fill moves the window, so that it has at least n unread bytes.
func (l *Log) fill(n int) error {
	if err := l.check(n); err != nil {
		return err
	}
	if int64(n) > l.recordLimit {
		return l.fail(fault.New(fault.LimitExceeded, "a record is longer than %d bytes; raise --max-record-size", l.recordLimit))
	}
	if l.ctx.Err() != nil {
		return l.fail(canceled(l.ctx))
	}
	offset := l.Offset()
	length := int(min(max(int64(n), l.ahead()), l.size-offset))
	next := l.spare
	if l.spareIsLent || cap(next) < length {
		next = make([]byte, length)
	}
	next = next[:length]
	kept := copy(next, l.bytes[l.at:])
	if read, err := l.Source().ReadAt(next[kept:], offset+int64(kept)); kept+read < length {
		return l.fail(fault.From(err, fault.StorageError))
	}
	l.buffer = buffer{bytes: next, base: offset, spare: l.bytes, spareIsLent: true}
	return nil
}
