package csv

import (
	"bytes"
	"fmt"

	"github.com/unspool/unspool/sdk"
)

// readings is a set of ways to parse a column other than as text, such as numbers with a
// decimal comma or dates with the day first.
type readings uint8

const (
	asBool readings = 1 << iota
	asPointNumber
	asCommaNumber
	asDayFirst
	asMonthFirst

	asNumber   = asPointNumber | asCommaNumber
	asTime     = asDayFirst | asMonthFirst
	anyReading = asBool | asNumber | asTime
)

// A guess records which readings the sampled cells of one column allow.
type guess struct {
	// ruledOut are the readings that some cell does not have.
	ruledOut readings
	// fractional and grouped are the readings under which some number is so.
	fractional, grouped readings

	hasValue, hasNaN               bool
	hasPoint, hasComma, hasInteger bool
	beyondInt, beyondFloat         bool

	// mayBeNames is set if a date has the spelling of a run's name, and notYearFirst if one
	// cannot start with a short year.
	mayBeNames, notYearFirst bool

	digits digitShapes
	tally  tally
}

func (g *guess) allows(r readings) bool { return r&^g.ruledOut != 0 }

func (g *guess) isEmpty() bool { return !g.hasValue && !g.hasNaN }

func (g *guess) observe(p *parser, text []byte, at place) {
	if len(text) == 0 || g.ruledOut == anyReading && g.tally.isText() || p.nulls.chosen && p.nulls.has(text) {
		return
	}
	has := g.observePlain(p, text)
	if has == 0 {
		if equalFold(text, "nan") {
			g.hasNaN = true
			return
		}
		has = g.observeNumber(p, text, '.', asPointNumber) | g.observeNumber(p, text, ',', asCommaNumber)
		if _, ok := parseBool(text); ok {
			has = asBool
		} else if has == 0 {
			has = g.observeTime(text)
		}
		if has == 0 && p.nulls.has(text) {
			return
		}
	}
	g.hasValue, g.ruledOut = true, g.ruledOut|anyReading&^has
	g.digits.observe(text)
	g.tally.add(has, text, at)
}

// observePlain is the fast path for the numbers that most cells hold.
func (g *guess) observePlain(p *parser, text []byte) readings {
	if v, end, ok := scanInt(text[:cap(text)], 0); ok && end == len(text) {
		if !g.beyondFloat && max(v, -v) > 1<<53 {
			g.beyondFloat = p.read(text, '.') && p.losesDigits(float64(v))
		}
		g.hasInteger = true
		return asNumber
	}
	if g.ruledOut != anyReading&^asPointNumber || g.fractional&asPointNumber == 0 {
		return 0
	}
	if _, end, ok := p.powers.scanFloat(text[:cap(text)], 0, '.'); !ok || end != len(text) {
		return 0
	}
	return asPointNumber
}

// observeNumber returns as, if text is a number with that mark.
func (g *guess) observeNumber(p *parser, text []byte, mark byte, as readings) readings {
	if !p.read(text, mark) {
		return 0
	}
	if !g.allows(as) {
		return as
	}
	v, ok := p.float64()
	if !ok {
		return 0
	}
	if p.grouped {
		g.grouped |= as
	}
	if p.integer {
		_, fits := p.int64()
		g.beyondInt = g.beyondInt || !fits
		g.beyondFloat = g.beyondFloat || p.losesDigits(v)
	} else {
		g.fractional |= as
	}
	g.hasPoint = g.hasPoint || bytes.IndexByte(text, '.') >= 0
	g.hasComma = g.hasComma || bytes.IndexByte(text, ',') >= 0
	return as
}

func (g *guess) observeTime(text []byte) (has readings) {
	d, ok := parseDate(text)
	if !ok {
		return 0
	}
	g.mayBeNames = g.mayBeNames || d.mayBeName
	// A date with points never starts with a two-digit year.
	if !d.shortYear || text[2] == '.' || !isDigit(text[1]) {
		g.notYearFirst = true
	} else if _, ok := d.nanos(yearFirst); !ok {
		g.notYearFirst = true
	}
	if _, ok := d.nanos(dayFirst); ok {
		has |= asDayFirst
	}
	if _, ok := d.nanos(monthFirst); ok {
		has |= asMonthFirst
	}
	return has
}

// proves returns the one reading that the column shows the file to use, if any.
func (g *guess) proves() readings {
	switch left := anyReading &^ g.ruledOut; {
	case left == asPointNumber && g.hasPoint, left == asCommaNumber && g.hasComma, left == asDayFirst, left == asMonthFirst:
		return left
	}
	return 0
}

// A convention is what a file as a whole says about its spellings.
type convention struct {
	*options
	separator byte
	proven    readings
}

// settle sets how f is parsed and, unless the user chose one, its type.
func (c convention) settle(f *field, g *guess) {
	f.order = c.dateOrder(g)
	as, sure := c.numberReading(g)
	f.mark, f.unsureOfMark = '.', !sure
	if as == asCommaNumber {
		f.mark = ','
	}
	f.grouped = c.decimal != 0 || g.grouped&as != 0
	if f.chosen {
		return
	}
	fractional := g.fractional&as != 0 || g.hasNaN || !sure
	f.alsoFits, f.doubt = "", ""
	switch {
	case g.isEmpty():
		f.kind, f.alsoFits = textKind, sdk.FitsAny
	case g.allows(as) && fractional && !g.beyondFloat:
		f.kind = floatKind
	case g.allows(as) && !fractional && !g.beyondInt:
		if f.kind = intKind; !g.beyondFloat {
			f.alsoFits = floatKind.String()
		}
	case g.allows(asBool):
		f.kind = boolKind
	case g.allows(asTime) && (!g.mayBeNames || mayNameTime(f.name)):
		f.kind = timeKind
	default:
		f.kind = textKind
	}
	switch {
	case f.kind == intKind || f.kind == floatKind:
		g.digits.keepIdentifiers(f)
	case f.kind == textKind && !g.digits.areIdentifiers(f.name) && !g.digits.isPaddedIdentifier(f.name):
		f.doubt = g.tally.doubt(f)
	case f.kind == timeKind && f.order == dayFirst && c.order == unknownOrder && !g.notYearFirst:
		f.doubt = fmt.Sprintf("the dates of column %q are taken as day, month and year, but may start with the year; "+
			"--option date-order=dmy or --option date-order=ymd sets the order", f.name)
	}
}

func (c convention) dateOrder(g *guess) dateOrder {
	if c.order != unknownOrder {
		return c.order
	}
	left := asTime &^ g.ruledOut
	if left == asTime {
		left &= c.proven
	}
	return map[readings]dateOrder{asDayFirst: dayFirst, asMonthFirst: monthFirst}[left]
}

// numberReading chooses the decimal mark. It returns no reading for a column that
// only looks like numbers, and is not sure if 1.234 or 1,234 could be either.
func (c convention) numberReading(g *guess) (as readings, sure bool) {
	points, commas := c.proven&asPointNumber != 0, c.proven&asCommaNumber != 0
	switch left := asNumber &^ g.ruledOut; {
	case c.decimal == '.':
		return asPointNumber, true
	case c.decimal == ',':
		return asCommaNumber, true
	case left == asCommaNumber && (!commas || points && c.separator == ','):
		// An address such as 192.168.100.200, or a list such as "1,2".
		return 0, true
	case left != asNumber:
		return left, true
	case g.hasPoint:
		// Semicolons come from countries that write 999 and then 1.000.
		return asPointNumber, points && (!commas || c.separator == ',') || !commas && (c.separator != ';' || !g.hasInteger)
	case commas && !points:
		return asCommaNumber, true
	}
	return asPointNumber, !g.hasComma || points && c.separator == ','
}
