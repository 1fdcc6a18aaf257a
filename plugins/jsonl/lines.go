package jsonl

import (
	"bytes"
	"context"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec/json"
)

const (
	blockBytes    = 1 << 20
	byteOrderMark = "\ufeff"
)

// A line is one that is not blank. Its number, from 0, and its offset count within a block.
type line struct {
	text           []byte
	number, offset int64
}

func lines(data []byte) iter.Seq[line] {
	return func(yield func(line) bool) {
		var l line
		for l.text = range bytes.Lines(data) {
			if !isBlank(l.text) && !yield(line{bytes.TrimSuffix(l.text, []byte("\n")), l.number, l.offset}) {
				return
			}
			l.number, l.offset = l.number+1, l.offset+int64(len(l.text))
		}
	}
}

// isBlank allows for the marks with which Windows starts and ends a text.
func isBlank(text []byte) bool {
	return text[0] != '{' && len(bytes.Trim(text, " \t\r\n\x1a"+byteOrderMark)) == 0
}

// nextBlock returns whole lines from offset on, in a pooled buffer. The last line before
// end counts as whole unless the file is growing.
func (f *file) nextBlock(ctx context.Context, offset, end int64) ([]byte, error) {
	for size := int64(blockBytes); ; size *= 2 {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		data := column.Alloc(int(min(size, end-offset)))
		if err := sdk.ReadFull(f.src, data, offset); err != nil {
			return nil, err
		}
		whole, isLast := bytes.LastIndexByte(data, '\n')+1, size >= end-offset
		switch {
		case isLast && !f.growing:
			return data, nil
		case isLast || whole > 0:
			return data[:whole], nil
		}
		if column.Free(data); size > f.limits.RecordBytes {
			return nil, f.lineTooLong().AtOffset(offset)
		}
	}
}

func (f *file) lineTooLong() *fault.Error {
	return fault.New(fault.LimitExceeded, "a line is longer than %d bytes; raise --max-record-size", f.limits.RecordBytes)
}

// topicOf returns the name under which the index has a line's topic.
func (f *file) topicOf(text []byte) []byte {
	if f.topicKey == "" {
		return nil
	}
	name := json.Member(text, f.topicKey, f.limits)
	if string(name) == f.stem {
		return nil
	}
	return validText(name)
}

func validText(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte("\ufffd"))
}

// checkHasRows names the likely cause if a finished file is not JSON Lines at all.
func (f *file) checkHasRows() error {
	x := &f.index
	isEmpty := x.Damage.Count == 0 && x.Cut == ""
	switch {
	case len(x.Topics) > 0 && !f.isDocument(), isEmpty && f.topicKey != "":
		return nil
	case isEmpty:
		return fault.New(fault.CorruptFile, "the file is empty")
	}
	head := make([]byte, min(x.Size, 64<<10))
	if err := sdk.ReadFull(f.src, head, 0); err != nil {
		return err
	}
	text := strings.TrimLeft(string(head), " \t\r\n"+byteOrderMark)
	first, _, _ := strings.Cut(text, "\n")
	switch first = strings.TrimSpace(first); {
	case strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"), strings.Contains(text, "{\x00"), strings.HasPrefix(text, "\x00\x00\xfe\xff"):
		return fault.New(fault.UnsupportedFormat, "its encoding is UTF-16 or UTF-32, and JSON Lines is UTF-8; save it as UTF-8")
	case strings.Contains(first, "}\r"):
		return fault.New(fault.UnsupportedFormat, "its line endings are carriage returns (CR) alone; save it with LF or CRLF")
	case first == "[" || strings.HasPrefix(first, "[{"):
		return fault.New(fault.UnsupportedFormat, "it is one JSON array, and not an object on each line; jq -c '.[]' converts it")
	case first == "{":
		return fault.New(fault.UnsupportedFormat, "its JSON is indented, and not an object on each line; jq -c . converts it")
	case len(x.Topics) > 0:
		return nil
	case x.Damage.Count == 0:
		return fault.New(fault.CorruptFile, "it has no whole row: %s", x.Cut)
	}
	return fault.New(fault.UnsupportedFormat, "no line is a JSON object: line %d is %s", x.Damage.Line, x.Damage.Cause)
}

// isDocument reports whether the rows may be mere parts of a JSON text of many lines.
func (f *file) isDocument() bool { return f.index.Damage.Line == 1 && f.index.Damage.Count > 1 }
