package csv

import (
	"bytes"
	"math"
	"time"
	"unicode/utf8"
)

// A dateOrder says how to read 01/02/2024.
type dateOrder uint8

const (
	unknownOrder dateOrder = iota
	dayFirst
	monthFirst
	// yearFirst is for a year of two digits. Only the user chooses it.
	yearFirst
)

// A date is a parsed date and time of day.
type date struct {
	year, month, day int
	// swappable is set if the spelling leaves the order open. Day came first.
	swappable bool
	// shortYear is set if all parts are numbers of two digits at most, so that the year may be the first.
	shortYear bool
	// mayBeName is set for the spellings that also name runs and files, such as 20240314_150900.
	mayBeName bool
	// sinceMidnight is in UTC, so it may be negative or more than a day.
	sinceMidnight time.Duration
}

// nanos fails for a day that does not exist or that 64 bits do not reach.
func (d date) nanos(order dateOrder) (int64, bool) {
	if d.swappable && order == monthFirst {
		d.day, d.month = d.month, d.day
	} else if d.shortYear && order == yearFirst {
		d.year, d.day = fullYear(datePart{d.day, 2}), d.year%100
	}
	midnight := time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
	if d.month < 1 || d.month > 12 || d.day < 1 || d.day > 28 && midnight.Day() != d.day {
		return 0, false
	}
	t := midnight.Add(d.sinceMidnight)
	return t.UnixNano(), !t.Before(time.Unix(0, math.MinInt64)) && !t.After(time.Unix(0, math.MaxInt64))
}

// parseDate reads the many spellings that time.Parse would need a layout each for.
func parseDate(text []byte) (d date, ok bool) {
	if len(text) < len("1/2/24") {
		return d, false
	}
	if text[0] == '[' && text[len(text)-1] == ']' {
		text = text[1 : len(text)-1]
	}
	p := dateParser{text}
	p.skipWeekday()
	if ctime := p; len(p.letters()) > 0 && ctime.ctime(&d) {
		return d, true
	}
	if d = (date{}); !p.compactDay(&d) && !p.cjkDay(&d) && !p.day(&d) {
		return d, false
	}
	if len(p.rest) == 0 {
		return d, true
	}
	if !p.skipToTime(&d) {
		return d, false
	}
	clock, ok := p.timeOfDay(&d)
	offset, zoneOK := p.zone()
	d.sinceMidnight = clock - offset
	// Six short numbers, such as 10-11-12-13-14-15, are rather an address.
	return d, ok && zoneOK && len(p.rest) == 0 && (!d.shortYear || !d.mayBeName)
}

type dateParser struct{ rest []byte }

// take passes one byte, if it is one of those, and returns it or 0.
func (p *dateParser) take(those string) byte {
	for i := range len(those) {
		if len(p.rest) > 0 && p.rest[0] == those[i] {
			p.rest = p.rest[1:]
			return those[i]
		}
	}
	return 0
}

func (p *dateParser) skip(those string) bool { return p.take(those) != 0 }

// skipText passes that text, in any case.
func (p *dateParser) skipText(text string) bool {
	if len(p.rest) < len(text) || !equalFold(p.rest[:len(text)], text) {
		return false
	}
	p.rest = p.rest[len(text):]
	return true
}

// skipToTime passes what stands between the day and the time of day.
func (p *dateParser) skipToTime(d *date) bool {
	between := p.take("Tt_-, /:.@")
	if between == '.' && !p.skip(" ") {
		d.mayBeName = true
	}
	if p.skipBlanks(); (between == ' ' || between == ',') && (p.skip("-/@") || p.skipWord("at")) {
		p.skipBlanks()
	}
	return between != 0
}

func (p *dateParser) skipBlanks() {
	if len(p.rest) > 0 && !isDigit(p.rest[0]) {
		p.rest = bytes.TrimLeft(p.rest, " \u00a0\u202f")
	}
}

// skipWord passes the letters that come next, if they are that word.
func (p *dateParser) skipWord(word string) bool {
	if !equalFold(p.letters(), word) {
		return false
	}
	p.rest = p.rest[len(word):]
	return true
}

func (p *dateParser) letters() []byte {
	n := 0
	for n < len(p.rest) && p.rest[n]|0x20-'a' < 26 {
		n++
	}
	return p.rest[:n]
}

func (p *dateParser) number(most int) (v, digits int) {
	for ; digits < most && digits < len(p.rest) && isDigit(p.rest[digits]); digits++ {
		v = v*10 + int(p.rest[digits]-'0')
	}
	p.rest = p.rest[digits:]
	return v, digits
}

// skipName passes an English name, whole or cut to three letters or more.
func (p *dateParser) skipName(name string) bool {
	n := len(p.letters())
	return n >= 3 && n <= len(name) && p.skipWord(name[:n])
}

// A datePart is a year, a month or a day. The name of a month has no digits.
type datePart struct{ value, digits int }

func (p *dateParser) part() (datePart, bool) {
	if v, digits := p.number(4); digits > 0 {
		return datePart{v, digits}, digits != 3
	}
	for month := time.January; month <= time.December; month++ {
		if p.skipName(month.String()) {
			return datePart{value: int(month)}, true
		}
	}
	return datePart{}, false
}

// gap passes what stands between two parts, and returns its first byte.
func (p *dateParser) gap() byte {
	first := p.take("-/.,:_ ")
	if first != 0 {
		p.skip(" ")
	}
	return first
}

func (p *dateParser) skipWeekday() {
	for weekday := time.Sunday; weekday <= time.Saturday && !isDigit(p.rest[0]); weekday++ {
		if p.skipName(weekday.String()) {
			p.gap()
			return
		}
	}
}

// ctime reads all of "Mar 14 15:09:00 2024", as C and date(1) print it.
func (p *dateParser) ctime(d *date) bool {
	month, ok := p.part()
	p.skipBlanks()
	day, _ := p.number(2)
	if !ok || !p.skip(" ") {
		return false
	}
	clock, ok := p.timeOfDay(d)
	if p.skipWord("utc") || p.skipWord("gmt") {
		p.skipBlanks()
	}
	year, digits := p.number(4)
	*d = date{year: year, month: month.value, day: day, sinceMidnight: clock}
	return ok && digits == 4 && len(p.rest) == 0
}

// compactDay reads 20240314, which is a number unless a time follows.
func (p *dateParser) compactDay(d *date) bool {
	if len(p.rest) < 10 || countDigits(p.rest) != 8 || p.rest[8] == '.' || p.rest[8] == ',' {
		return false
	}
	v, _ := p.number(8)
	*d = date{year: v / 10000, month: v / 100 % 100, day: v % 100}
	d.mayBeName = p.rest[0] != 'T' && bytes.IndexByte(p.rest, ':') < 0
	return true
}

// cjkDay reads 2024年3月14日.
func (p *dateParser) cjkDay(d *date) bool {
	ahead := *p
	year, digits := ahead.number(4)
	if digits != 4 || len(ahead.rest) == 0 || ahead.rest[0] < utf8.RuneSelf || !ahead.skipText("年") {
		return false
	}
	month, _ := ahead.number(2)
	ok := ahead.skipText("月")
	day, _ := ahead.number(2)
	if !ok || !ahead.skipText("日") {
		return false
	}
	*p, *d = ahead, date{year: year, month: month, day: day}
	return true
}

func (p *dateParser) day(d *date) bool {
	a, okA := p.part()
	first := p.gap()
	b, okB := p.part()
	second := p.gap()
	c, okC := p.part()
	// Only a month's name can do without gaps, as in 14Mar2024.
	if !okA || !okB || !okC || (first == 0 || second == 0) && (first != second || b.digits > 0) || b.digits > 2 {
		return false
	}
	if (first == ':' || first == '_' || first == 0) && a.digits != 4 && c.digits != 4 {
		return false
	}
	d.mayBeName = first == '_' || first == 0
	numeric := a.digits > 0 && b.digits > 0
	if numeric && (first != second || first == ' ' || first == ',') {
		return false
	}
	switch a.digits {
	case 4:
		d.year, d.month, d.day = a.value, b.value, c.value
		return c.digits == 1 || c.digits == 2
	case 0:
		d.year, d.month, d.day = fullYear(c), a.value, b.value
		return c.digits >= 2 && b.digits > 0
	}
	d.year, d.month, d.day = fullYear(c), b.value, a.value
	d.swappable, d.shortYear = numeric, numeric && c.digits == 2
	// Alone, 1.2.10 and 10-11-12 are more often a version or a serial number.
	return c.digits == 4 || c.digits == 2 && (!numeric || first == '/' || len(p.rest) > 0)
}

// fullYear reads two digits as POSIX does.
func fullYear(year datePart) int {
	switch {
	case year.digits != 2:
		return year.value
	case year.value < 69:
		return 2000 + year.value
	}
	return 1900 + year.value
}
