package csv

import (
	"bytes"
	"slices"
)

// outlineLines is how many lines, comments aside, show the shape of a table.
const outlineLines = 200

// A line is a record of the head.
type line struct {
	record
	start, end int
	afterBlank bool
	// comment is the last comment line before this one, if no record lies between.
	comment *line
	// sorts has an entry for each cell.
	sorts []cellClass
}

type cellClass uint8

const (
	emptyCell cellClass = iota
	valueCell
	textCell
)

func (l *line) countOf(sort cellClass) (n int) {
	for _, s := range l.sorts {
		if s == sort {
			n++
		}
	}
	return n
}

// An outline is the table that one separator makes of the head.
type outline struct {
	dialect
	parser *parser
	head   *head
	// keep bounds the cells that are held of a line.
	keep int

	// lines has no blanks and no comments. Its later half, body, is taken to be rows.
	lines, body []*line
	lastComment *line
	// typical and widest count the cells that the body uses.
	typical, widest int
	// typed tells the columns that hold more values than text.
	typed []bool

	header    *line
	rows      []*line
	rowsStart int
	width     int
}

func newOutline(t *table, d dialect, p *parser, h *head, opts *options) *outline {
	o := &outline{dialect: d, parser: p, head: h, keep: t.limits.Columns}
	o.readLines(t.comments)
	o.measureBody()
	o.findHeader(opts)
	o.findWidth()
	return o
}

func (o *outline) readLines(comments commentMarks) {
	data := o.head.data
	var comment *line
	afterBlank := false
	for at := o.head.start; at < len(data) && len(o.lines) < outlineLines; {
		end := at + bytes.IndexByte(data[at:], o.newline) + 1
		if rest, ok := comments.cut(data[at:end]); ok {
			// A rule of marks or dashes below a header does not hide it.
			if len(bytes.Trim(rest, "#%-= \t\r\n")) > 0 {
				comment = &line{start: at, end: end, record: record{raw: bytes.TrimLeft(rest, "#%")}}
			}
			at = end
			continue
		}
		l := &line{start: at, afterBlank: afterBlank, comment: comment}
		at = o.split(&l.record, data, at, o.keep)
		l.end, afterBlank = at, l.used == 0
		if l.used > 0 && (l.flags&unclosed == 0 || o.head.whole || len(o.lines) == 0) {
			o.sortCells(l)
			o.lines, comment = append(o.lines, l), nil
		}
	}
	o.lastComment = comment
}

func (o *outline) sortCells(l *line) {
	l.sorts = make([]cellClass, min(l.used, len(l.cells)))
	for i := range l.sorts {
		switch text := l.cells[i].value(); {
		case len(text) == 0 || o.parser.nulls.has(text):
		case o.parser.isValue(text):
			l.sorts[i] = valueCell
		default:
			l.sorts[i] = textCell
		}
	}
}

func (o *outline) measureBody() {
	lines := o.lines
	if n := len(lines); n > 1 && o.head.unfinished && lines[n-1].end == len(o.head.data) {
		// The last line may be cut.
		if before := lines[n-2]; before.count > lines[n-1].count || n > 2 && before.countOf(valueCell) > 0 {
			lines = lines[:n-1]
		}
	}
	o.body = lines[len(lines)/2:]
	weights := map[int]int{}
	var balance []int
	for _, l := range o.body {
		// Rows outweigh the narrower lines of a long preamble.
		if weights[l.used] += l.used; weights[l.used] > weights[o.typical] {
			o.typical = l.used
		}
		o.widest = max(o.widest, l.used)
	}
	for _, l := range o.body {
		if l.count < o.typical {
			continue
		}
		balance = append(balance, make([]int, max(0, len(l.sorts)-len(balance)))...)
		for i, sort := range l.sorts {
			balance[i] += [...]int{valueCell: 3, textCell: -2}[sort]
		}
	}
	for _, b := range balance {
		o.typed = append(o.typed, b > 0)
	}
}

func (o *outline) isTyped(column int) bool { return column < len(o.typed) && o.typed[column] }

func (o *outline) hasTypes() bool { return slices.Contains(o.typed, true) }

func (o *outline) findWidth() {
	first := o.header
	if first == nil {
		if len(o.rows) == 0 {
			return
		}
		first, o.width = o.rows[0], o.typical
	}
	// A last cell that is always empty is a trailing separator.
	o.width = max(o.width, first.used)
	for _, l := range o.rows {
		if l.used <= first.count {
			o.width = max(o.width, l.used)
		}
	}
}

// startsWithEpoch reports whether the first column has a time between 1973 and 2286,
// in seconds or in a thousandth, millionth or billionth of one.
func (o *outline) startsWithEpoch() bool {
	first := slices.IndexFunc(o.rows, func(l *line) bool { return l.sorts[0] == valueCell && !equalFold(l.cells[0].value(), "nan") })
	text := o.rows[max(0, first)].cells[0].value()
	if !o.parser.read(text, '.') && !o.parser.read(text, ',') {
		return false
	}
	v, _ := o.parser.float64()
	return slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(unit float64) bool { return 1e8*unit <= v && v < 1e10*unit })
}

// shares measures the body: the lines that have several cells, those that have as
// many as its last full one, and the cells that are values.
func (o *outline) shares() (several, even, values float64) {
	var cells, count int
	for _, l := range o.body {
		if l.used == o.typical {
			count = l.count
		}
	}
	for _, l := range o.body {
		if l.count > 1 {
			several++
			values += float64(l.countOf(valueCell))
			cells += len(l.sorts) - l.countOf(emptyCell)
			if l.count == count {
				even++
			}
		}
	}
	lines := float64(max(1, len(o.body)))
	return several / lines, even / lines, values / float64(max(1, cells))
}

func (o *outline) headerFits() bool {
	return o.header != nil && o.header.count > 1 && o.header.count >= o.typical
}

// isPlausible reports whether a separator other than the comma is more than a part
// of some text.
func (o *outline) isPlausible() bool {
	several, even, values := o.shares()
	if len(o.body) == 0 {
		return o.headerFits()
	}
	if o.separator == ' ' {
		return several > 0.5 && (values >= 0.5 || o.headerFits() && even > 0.9 && o.header.count == o.typical)
	}
	return o.headerFits() || several >= 0.5 && (values >= 0.5 || o.header == nil)
}

// score is higher the more the outline looks like a table.
func (o *outline) score() float64 {
	several, even, values := o.shares()
	score := several + even/2 + values
	if o.headerFits() {
		score++
	}
	switch o.separator {
	case ' ':
		score -= 0.3
	case ',':
		// Of two that do equally well, the comma is the likelier one in a cell.
		score -= 0.01
	}
	return score
}
