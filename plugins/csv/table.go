package csv

import (
	"bytes"
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A table is an open file. Nothing changes it after Open.
type table struct {
	dialect
	text   text
	limits scan.Limits
	nulls  nullWords
	nest   bool

	// growing is set if a last line without its end is yet to be finished.
	growing bool
	// start is where the rows begin, and firstRow is the number of the one there.
	start    place
	firstRow uint64
	// header is the header's line, with its newline, if a row can be told from it.
	header   []byte
	comments commentMarks
	// startsWithValue is set if the first column is not text, so that a line that
	// starts with text is no row.
	startsWithValue bool
	// startsWithEpoch is set if there is no header, and the first cell is an epoch time.
	startsWithEpoch bool

	fields []field
	topic  sdk.Topic
}

func (t *table) Topics(context.Context) ([]sdk.Topic, error) { return []sdk.Topic{t.topic}, nil }

func (*table) Close() error { return nil }

// commentMarks are the texts that start a comment line.
type commentMarks struct {
	marks []string
	// chosen marks are the user's. The usual ones may also start a cell of text.
	chosen bool
}

// cut returns the rest of a line that starts with a mark.
func (c commentMarks) cut(line []byte) (rest []byte, ok bool) {
	line = bytes.TrimLeft(line, " \t")
	for _, mark := range c.marks {
		if rest, ok := bytes.CutPrefix(line, []byte(mark)); ok {
			return rest, c.chosen || !startsWithSpreadsheetError(line)
		}
	}
	return nil, false
}

var spreadsheetErrors = [...]string{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}

func startsWithSpreadsheetError(line []byte) bool {
	for _, word := range spreadsheetErrors {
		if bytes.HasPrefix(line, []byte(word)) {
			return true
		}
	}
	return false
}

// A recordKind says what a record below the header is. It never depends on the fields
// that a read asks for. All but notRow have a row number.
type recordKind uint8

const (
	soundRow recordKind = iota
	// notRow is a blank line, a comment, or the header again.
	notRow
	tooLong
	strayText
	runawayQuote
	openQuote
	cutShort
)

// classify is told whether r ends a file that lacks its last newline.
func (t *table) classify(p *parser, r *record, unfinished bool) recordKind {
	switch {
	case r.flags&unclosed != 0 && t.text.cut:
		return cutShort
	case r.flags&unclosed != 0 && unfinished:
		if t.countLines(r.raw) == 1 {
			return cutShort
		}
		return openQuote
	case r.flags&unclosed != 0:
		return openQuote
	case r.flags&runaway != 0:
		return runawayQuote
	case r.used == 0 || t.repeatsHeader(r.raw) || t.isComment(r):
		return notRow
	case unfinished && t.text.cut && !bytes.HasSuffix(r.raw, []byte("\r\n")):
		return cutShort
	case r.used > len(t.fields):
		return tooLong
	case unfinished && r.count <= len(t.fields) && p.isCutValue(&t.fields[r.count-1], r.cells[r.count-1].value()):
		return cutShort
	case t.startsWithValue && len(t.fields) > 1 && isFooter(p, r):
		return strayText
	}
	return soundRow
}

// summaryWords start the row that a spreadsheet adds below a table.
var summaryWords = [...]string{"total", "totals", "sum", "average", "mean"}

func isFooter(p *parser, r *record) bool {
	first := r.cells[0].value()
	if r.count == 1 {
		return !p.isValue(first)
	}
	return nullWords{words: summaryWords[:]}.has(bytes.TrimSuffix(first, []byte(":")))
}

// repeatsHeader finds where logs were joined end to end.
func (t *table) repeatsHeader(line []byte) bool {
	return bytes.Equal(bytes.TrimPrefix(line, []byte(byteOrderMark)), t.header)
}

func (t *table) isComment(r *record) bool {
	if _, ok := t.comments.cut(r.raw); !ok || t.countLines(r.raw) > 1 {
		return false
	}
	return t.comments.chosen || t.startsWithValue || r.count == 1 && len(t.fields) > 1
}

// oddStarts returns the bytes that [table.firstByte] may find in a comment, a footer
// or a repeated header.
func (t *table) oddStarts() (odd [256]bool) {
	for _, mark := range t.comments.marks {
		odd[t.firstByte(append([]byte(mark), t.newline), 0)] = true
	}
	if t.header != nil {
		odd[t.firstByte(t.header, 0)] = true
	}
	for c := range odd {
		// Anything that trim may remove hides what follows it.
		odd[c] = odd[c] || c >= utf8.RuneSelf || c <= ' ' && byte(c) != t.separator
	}
	for _, word := range summaryWords {
		if t.startsWithValue {
			odd[word[0]], odd[word[0]-'a'+'A'] = true, true
		}
	}
	return odd
}

// firstByte looks past the padding and the quote at the start of a line.
func (t *table) firstByte(data []byte, at int) byte {
	if at = t.skipPadding(data, at); data[at] == t.quote {
		at = t.skipPadding(data, at+1)
	}
	return data[at]
}

// damage describes a record that is left out.
func (t *table) damage(v recordKind, r *record, line int64) *fault.Error {
	kind, cause := fault.CorruptFile, ""
	switch v {
	case tooLong:
		cause = fmt.Sprintf("has %d cells, but the table has %d columns; quote the cells that hold a separator, "+
			"or set --option separator, skip or header if the table was misjudged", r.used, len(t.fields))
	case strayText:
		cause = fmt.Sprintf("holds %q and is no row of the table; remove it, or name its start in --option comment", excerpt(r.cells[0].text))
	case runawayQuote:
		cause = fmt.Sprintf("opens a quote that ends inside a cell of line %d; close it, or use --option quote=none", line+t.countLines(r.raw)-1)
	case openQuote:
		cause = "opens a quote that is never closed, so the rest of the file is one cell; close it, or use --option quote=none"
	case cutShort, soundRow, notRow:
		kind, cause = fault.TruncatedFile, "ends in the middle of a value, so the file is cut short and that row is left out"
		if t.text.cut {
			cause = fmt.Sprintf("starts a row that has no end, since the file is cut short in line %d; that row is left out",
				line+t.countLines(r.raw)+r.unseenLines-1)
		}
	}
	return fault.New(kind, "line %d %s", line, cause)
}
