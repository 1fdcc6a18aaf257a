package csv

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

const (
	// The layout comes from the first headBytes, or from up to longHead if those hold
	// fewer than fewLines that are not comments.
	headBytes = 64 << 10
	longHead  = 8 << 20
	fewLines  = 32
)

// A head is the start of a file, in the form that a [dialect] takes.
type head struct {
	data []byte
	// start lies after a byte order mark and the lines that the user skips.
	start int
	// whole is set if the file has no more, and unfinished if it lacks the last newline.
	whole, unfinished bool
}

// findLayout finds the dialect, the names of the columns, and where the rows start.
func (t *table) findLayout(o *options) error {
	t.quote, t.comments = o.quote, commentMarks{marks: []string{"#", "%"}}
	if o.comment != nil {
		t.comments = commentMarks{marks: strings.Fields(*o.comment), chosen: true}
	}
	h, err := t.readHead(o)
	if err != nil {
		return err
	}
	defer column.Free(h.data)
	if o.separator == 0 && isYAML(h.data[h.start:], t.newline) {
		return fault.New(fault.UnsupportedFormat, "the file is YAML, not a table. If it is a topic's echo, write a table with "+
			"`ros2 topic echo --csv` or `rostopic echo -p`, or read the recording itself; --option separator reads it as a table anyway")
	}
	p := newParser(t.nulls)
	best := t.bestOutline(&p, &h, o)
	switch {
	case t.growing && h.whole && !best.showsTable(o):
		return errTooEarly
	case best.width == 0 && len(trim(h.data)) == 0:
		return fault.New(fault.CorruptFile, "the file is empty")
	case best.width == 0:
		return fault.New(fault.CorruptFile, "the file has no table below its comments and skipped lines; see --option comment and --option skip")
	case best.width > t.limits.Columns:
		return fault.New(fault.LimitExceeded, "the table has %d columns, more than %d; raise --max-columns", best.width, t.limits.Columns)
	}
	t.dialect = best.dialect
	t.start = place{int64(best.rowsStart), 1 + t.countLines(h.data[:best.rowsStart])}
	t.startsWithValue = best.isTyped(0)
	t.startsWithEpoch = best.header == nil && best.startsWithEpoch()
	var names []cell
	if best.header != nil {
		if best.header.flags&(unclosed|runaway) != 0 {
			return t.damage(openQuote, nil, 1+t.countLines(h.data[:best.header.start]))
		}
		if names = best.header.cells; best.hasTypes() {
			t.header = bytes.Clone(h.data[best.header.start:best.header.end])
		}
	}
	if t.nameFields(names, best.width); o.tum {
		return t.nameTrajectory()
	}
	return nil
}

func (t *table) readHead(o *options) (head, error) {
	r := t.text.from(0)
	var data []byte
	for size := int(min(headBytes, 3*t.text.size+1)); ; size = len(data) {
		more, ended, err := readMore(r, data, size)
		if err != nil {
			return head{}, err
		}
		column.Free(data)
		data = more
		// Too few bytes do not show a wide encoding.
		if t.growing && len(data) < 4 {
			return head{}, errTooEarly
		}
		if o.encoding == nil && o.separator == 0 {
			if err := checkIsText(data); err != nil {
				return head{}, err
			}
		}
		if t.newline = o.newline; t.newline == 0 {
			t.newline = findNewline(data)
		}
		h := head{data: data[:bytes.LastIndexByte(data, t.newline)+1], whole: ended}
		if t.growing {
			h.data = data[:t.wholeRecords(data)]
		} else if h.unfinished = ended && len(h.data) < len(data); h.unfinished {
			h.data = t.lastBlock(data, place{}).data
		}
		h.start = t.skipLines(h.data, o.skip)
		lines := t.countTableLines(h.data[h.start:])
		if ended || lines >= fewLines || lines > 1 && len(data) >= longHead {
			return h, nil
		}
		if int64(len(data)) > max(t.limits.RecordBytes, longHead) {
			return head{}, t.recordTooLarge(1 + t.countLines(h.data))
		}
	}
}

// findNewline takes CR only where it mostly stands alone.
func findNewline(data []byte) byte {
	count := func(s string) int { return bytes.Count(data, []byte(s)) }
	if alone := count("\r") - count("\r\n") - count("\r\r\n"); alone > count("\n") {
		return '\r'
	}
	return '\n'
}

func (t *table) skipLines(data []byte, lines *int) (at int) {
	for bytes.HasPrefix(data[at:], []byte(byteOrderMark)) {
		at += len(byteOrderMark)
	}
	for i := 0; lines != nil && i < *lines && at < len(data); i++ {
		at += bytes.IndexByte(data[at:], t.newline) + 1
	}
	return at
}

func (t *table) countTableLines(data []byte) (n int) {
	for line := range bytes.SplitSeq(data, []byte{t.newline}) {
		if _, comment := t.comments.cut(line); !comment && len(trim(line)) > 0 {
			if n++; n == fewLines {
				break
			}
		}
	}
	return n
}

// bestOutline tries each separator that the file may have.
func (t *table) bestOutline(p *parser, h *head, o *options) *outline {
	try := func(separator byte) *outline {
		d := t.dialect
		d.separator = separator
		return newOutline(t, d, p, h, o)
	}
	declared := h.takeDeclaredSeparator(t.newline)
	if o.separator != 0 {
		return try(o.separator)
	}
	if declared != 0 {
		return try(declared)
	}
	best := try(',')
	// Spaces between the date and the time of a lone column separate nothing.
	loneValues := best.typical == 1 && best.isTyped(0)
	for _, separator := range []byte(";\t| ") {
		if loneValues && separator == ' ' || bytes.IndexByte(h.data, separator) < 0 {
			continue
		}
		if other := try(separator); other.isPlausible() && other.score() > best.score() {
			best = other
		}
	}
	return best
}

// takeDeclaredSeparator passes the first line if it is Excel's "sep=;".
func (h *head) takeDeclaredSeparator(newline byte) byte {
	line, _, _ := bytes.Cut(h.data[h.start:], []byte{newline})
	declared := bytes.Trim(line, "\"\r")
	if len(declared) != 5 || !equalFold(declared[:4], "sep=") || !isSeparator(declared[4]) {
		return 0
	}
	h.start += len(line) + 1
	return declared[4]
}

// nameFields gives each column a name of its own.
func (t *table) nameFields(header []cell, width int) {
	t.fields = make([]field, width)
	taken := make(map[string]int, width)
	for i, c := range header[:min(len(header), width)] {
		if name := t.cleanName(c, i == 0); taken[name] == 0 {
			t.fields[i].name, taken[name] = name, 1
		}
	}
	for i := range t.fields {
		if t.fields[i].name != "" {
			continue
		}
		base := ""
		if i < len(header) {
			base = t.cleanName(header[i], i == 0)
		}
		if base == "" {
			base = fmt.Sprint("column", i)
		}
		name := base
		for taken[name] > 0 {
			taken[base]++
			name = fmt.Sprint(base, "_", taken[base])
		}
		t.fields[i].name, taken[name] = name, 1
	}
}

func (t *table) cleanName(c cell, first bool) string {
	name := c.text
	if c.flags&hasDoubledQuotes != 0 {
		name = t.unescape(nil, name)
	}
	if !utf8.Valid(name) {
		name, _ = t.text.repair(nil, name)
	}
	// Further on, a sign belongs to the name, as in %CPU.
	if name = trim(name); first {
		name = trim(bytes.TrimLeft(name, "#%"))
	}
	return string(name)
}
