package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// findHeader divides the lines into titles, the header and rows.
func (o *outline) findHeader(opts *options) {
	allowed, forced := opts.header == nil || *opts.header, opts.header != nil && *opts.header
	first := 0
	if opts.skip == nil && allowed {
		first = o.countTitles()
	}
	o.rows, o.rowsStart = o.lines[first:], len(o.head.data)
	if len(o.rows) == 0 {
		if allowed && o.lastComment != nil {
			o.header = o.commentAsHeader(o.lastComment, func(l *line) bool { return l.count > 1 && l.countOf(valueCell) == 0 })
		}
	} else {
		top := o.rows[0]
		o.rowsStart = top.start
		if allowed {
			o.header = o.commentAsHeader(top.comment, o.namesEachColumn)
		}
		// If both a comment and a line could be the header, the comment wins unless the line is clearly one.
		hasNames := o.isNames(top) && !o.isDirtyRow(top) && (o.header == nil || o.hasTypes() && !o.isUnits(top))
		if allowed && hasNames || forced && o.header == nil {
			o.header, o.rows, o.rowsStart = top, o.rows[1:], top.end
		}
	}
	for o.header != nil && len(o.rows) > 1 && o.hasTypes() && o.isUnits(o.rows[0]) {
		o.rows, o.rowsStart = o.rows[1:], o.rows[0].end
	}
}

// countTitles returns how many lines stand above the header or the first row.
func (o *outline) countTitles() int {
	above := slices.IndexFunc(o.lines, func(l *line) bool { return l.used >= o.typical && !o.isNames(l) })
	if !o.hasTypes() || above < 0 {
		above = slices.IndexFunc(o.lines, func(l *line) bool { return l.count >= o.typical && !o.isTitle(l) }) + 1
	}
	best := -1
	for i, l := range o.lines[:above] {
		if o.isNames(l) && !o.isTitle(l) && (best < 0 || o.isBetterHeader(l, o.lines[best])) {
			best = i
		}
	}
	if best >= 0 {
		return best
	}
	return max(0, slices.IndexFunc(o.lines, func(l *line) bool { return !o.isNames(l) || !o.isTitle(l) }))
}

// isNames reports whether l has text where the rows have their first value.
func (o *outline) isNames(l *line) bool {
	for i, sort := range l.sorts {
		if o.isTyped(i) && sort != emptyCell {
			return sort == textCell
		}
	}
	return !o.hasTypes() || l.countOf(textCell) > 0 && l.count < o.typical || o.isTitle(l) && l == o.lines[0]
}

// isDirtyRow reports whether l is mostly values, and does not look like "time,0,1,2".
func (o *outline) isDirtyRow(l *line) bool {
	counts := len(l.cells) > 2 && string(l.cells[1].value()) == "0" && string(l.cells[2].value()) == "1"
	return l.countOf(valueCell) > l.countOf(textCell) && !counts && !hasTimeName(l)
}

// isTitle reports whether l is one cell of text above a wider table. One word above
// two columns is rather a header above decimal commas, which must not pass unseen.
func (o *outline) isTitle(l *line) bool {
	if l.used != 1 || l.sorts[0] != textCell {
		return false
	}
	return o.typical > 2 || o.typical == 2 && (l.count > 1 || o.separator != ',' || l != o.lines[0] || !o.isTyped(0) || !o.isTyped(1) ||
		len(o.lines) > 1 && o.lines[1].afterBlank)
}

// isBetterHeader compares a line with an earlier one. In doubt the earlier one
// stays, because then no row is lost.
func (o *outline) isBetterHeader(l, earlier *line) bool {
	if o.isUnits(l) && !o.isUnits(earlier) && earlier.count >= l.used && !l.afterBlank {
		return false
	}
	covers := func(l *line) int { return min(l.used, o.widest) }
	names := func(l *line) int { return min(l.countOf(textCell), o.widest) }
	if order := cmp.Or(covers(l)-covers(earlier), names(l)-names(earlier)); order != 0 {
		return order > 0
	}
	key := earlier.cells[0].value()
	// A blank line ends a preamble, unless the rows have them too.
	endsPreamble := l.afterBlank && !o.lines[len(o.lines)-1].afterBlank
	return endsPreamble || earlier.used > l.used || bytes.ContainsAny(key, ":=") || hasTimeName(l) && !hasTimeName(earlier)
}

func hasTimeName(l *line) bool {
	return slices.ContainsFunc(l.cells, func(c cell) bool {
		name := strings.ToLower(string(c.value()))
		return name == "t" || strings.Contains(name, "time") || strings.Contains(name, "stamp")
	})
}

// isUnits reports whether l has only units, or dashes that underline the header.
func (o *outline) isUnits(l *line) bool {
	const usual = " s sec ms us µs ns m mm cm km ft m/s km/h m/s2 m/s^2 m/s² rad rad/s deg deg/s ° °/s °c c k v mv a ma w " +
		"hz rpm pa hpa kpa bar n nm kg g % ut µt "
	if !o.isNames(l) || l.countOf(valueCell) > 0 {
		return false
	}
	units := 0
	for i, sort := range l.sorts {
		text := strings.ToLower(string(l.cells[i].value()))
		if sort != textCell {
			continue
		}
		ends := text[:1] + text[len(text)-1:]
		bracketed := ends == "[]" || ends == "()"
		if !bracketed && strings.Trim(text, "-=") != "" && !strings.Contains(usual, " "+text+" ") {
			return false
		}
		// A dash is a unit unless the rows use it for a missing value.
		if o.isTyped(i) && (text != "-" || !o.hasTextBelow(i, l)) {
			units++
		}
	}
	return units > 0
}

func (o *outline) hasTextBelow(column int, l *line) bool {
	return slices.ContainsFunc(o.lines, func(row *line) bool {
		return row.start > l.start && column < len(row.sorts) && row.sorts[column] == textCell
	})
}

// commentAsHeader returns the comment's cells if they pass as a header. People separate
// the names in a comment with spaces or commas, whatever the rows have.
func (o *outline) commentAsHeader(comment *line, passes func(*line) bool) *line {
	if comment == nil {
		return nil
	}
	for _, separator := range []byte{o.separator, ',', ' '} {
		d, l := o.dialect, &line{start: comment.start, end: comment.end}
		d.separator = separator
		d.split(&l.record, comment.raw, 0, o.keep)
		if o.sortCells(l); l.flags&(unclosed|runaway) == 0 && l.countOf(textCell) > 0 && passes(l) {
			return l
		}
		if len(o.lines) == 0 {
			break
		}
	}
	return nil
}

func (o *outline) namesEachColumn(l *line) bool {
	fits := func(row *line) bool { return row.used <= l.used && l.used <= row.count }
	// Where rows differ in length, the header was written for the first.
	return o.isNames(l) && (l.used > 1 && fits(o.rows[0]) ||
		slices.ContainsFunc(o.body, func(row *line) bool { return fits(row) && row.count >= o.typical }))
}
