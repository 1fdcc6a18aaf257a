package csv

import (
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
			if ended {
				if t.growing {
					data = data[:t.wholeRecords(data)]
				}
				if len(data) > 0 {
					yield(t.lastBlock(data, at), nil)
				}
				return
			}
			end := t.wholeRecords(data)
			if end == 0 && int64(len(data)) > t.limits.RecordBytes {
				yield(block{}, t.recordTooLarge(at.line))
				return
			}
			rest = append(rest[:0], data[end:]...)
			b := block{data: data[:end], place: at}
			at = place{at.offset + int64(end), at.line + t.countLines(b.data)}
			if end == 0 {
				column.Free(data)
			} else if !yield(b, nil) {
				return
			}
		}
	}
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
