package csv

import (
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// A block is whole records, in the form that a [dialect] takes. The receiver
// must pass data to [column.Free].
type block struct {
	data []byte
	place
	// unfinished is set if the file ends here without the last newline of data.
	unfinished bool
	// unseenLines follow data within a quote that is never closed.
	unseenLines int64
}

// A place is a position in the text as UTF-8. Lines count from 1.
type place struct{ offset, line int64 }

// blocks cuts the table's rows into blocks of about size bytes.
func (t *table) blocks(size int) iter.Seq2[block, error] {
	return func(yield func(block, error) bool) {
		r, err := t.text.after(t.start.offset)
		if err != nil {
			yield(block{}, err)
			return
		}
		// No character takes more than three times its stored bytes.
		size = int(min(int64(size), 3*(t.text.size-t.text.origin)+1))
		var rest []byte
		for at := t.start; ; {
			data, ended, err := readMore(r, rest, max(size, len(rest)))
			if err != nil {
				yield(block{}, err)
				return
			}
			b, isLast, err := t.cutBlock(data, at, ended)
			if !isLast {
				rest = append(rest[:0], data[len(b.data):]...)
				at = place{at.offset + int64(len(b.data)), at.line + t.countLines(b.data)}
			}
			if len(b.data) == 0 && err == nil {
				column.Free(data)
			} else if !yield(b, err) {
				return
			}
			if isLast {
				return
			}
		}
	}
}

// cutBlock returns the block with which data starts. It is empty if no record is whole yet.
func (t *table) cutBlock(data []byte, at place, ended bool) (b block, isLast bool, err error) {
	if ended && !t.growing && len(data) > 0 {
		return t.lastBlock(data, at), true, nil
	}
	b = block{data: data[:t.wholeRecords(data)], place: at}
	switch {
	case ended || len(b.data) > 0:
		return b, ended, nil
	case int64(len(data)) > t.limits.RecordBytes:
		return block{}, true, t.recordTooLarge(at.line)
	case len(data) < longRecord || t.countLines(data) < 2:
		return b, false, nil
	}
	// The last line end lies within quotes, or it would have ended the record.
	data = data[:bytes.LastIndexByte(data, t.newline)+1]
	closes, lines, err := t.seekClosingQuote(at, int64(len(data)))
	if err != nil || closes || t.growing {
		return b, err != nil || !closes, err
	}
	return block{data: data, place: at, unseenLines: lines}, true, nil
}

// longRecord is the size from which an open quote must be seen to close before more is buffered.
const longRecord = 4 << 20

// seekClosingQuote reads on from n bytes into a record, where a quote is open, and keeps
// nothing. If the quote never closes, it counts the lines to the end.
func (t *table) seekClosingQuote(record place, n int64) (closes bool, lines int64, err error) {
	r, err := t.text.after(record.offset + n)
	if err != nil {
		return false, 0, err
	}
	// A piece starts with an opening quote, and then with the last one's final quote if that may be doubled.
	start, last := []byte{t.quote}, t.newline
	for n <= t.limits.RecordBytes {
		piece, ended, err := readMore(r, start, 1<<20)
		if err != nil {
			return false, 0, err
		}
		closing, _ := t.closingQuote(piece, 0)
		if len(piece) > len(start) {
			last = piece[len(piece)-1]
		}
		n, lines = n+int64(len(piece)-len(start)), lines+t.countLines(piece)
		column.Free(piece)
		switch start = start[:1]; {
		case closing >= 0 && (ended || closing < len(piece)-1):
			return true, 0, nil
		case closing >= 0:
			start = append(start, t.quote)
		case ended && last != t.newline:
			return false, lines + 1, nil
		case ended:
			return false, lines, nil
		}
	}
	return false, 0, t.recordTooLarge(record.line)
}

func (d dialect) lastBlock(data []byte, at place) block {
	if data[len(data)-1] == d.newline {
		return block{data: data, place: at}
	}
	return block{data: append(data, d.newline), place: at, unfinished: true}
}

// readMore returns start and up to n bytes of r in a pooled buffer, which has room
// for a newline and slack.
func readMore(r io.Reader, start []byte, n int) (data []byte, ended bool, err error) {
	data = column.Alloc(len(start) + n + 1 + slack)[:len(start)+n]
	filled := copy(data, start)
	// io.ReadFull would report the end as a broken connection does.
	for filled < len(data) && err == nil {
		n, err = r.Read(data[filled:])
		filled += n
	}
	if err != nil && (!errors.Is(err, io.EOF) || errors.Is(err, fault.StorageError)) {
		return nil, false, fault.From(err, fault.StorageError)
	}
	return data[:filled], err != nil, nil
}

func (t *table) recordTooLarge(line int64) error {
	return fault.New(fault.LimitExceeded,
		"line %d starts a row of more than %d bytes; raise --max-record-size, or use --option quote=none if a quote is never closed",
		line, t.limits.RecordBytes)
}
