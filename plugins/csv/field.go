package csv

import (
	"bytes"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/sdk"
)

type kind uint8

const (
	textKind kind = iota
	boolKind
	intKind
	floatKind
	timeKind
)

var kindNames = []string{"utf8", "bool", "int64", "float64", "timestamp"}

func (k kind) String() string { return kindNames[k] }

func (k kind) dataType() arrow.DataType { return sdk.GuessedType(k.String()) }

// A field is a column of the file, and how its cells are spelled.
type field struct {
	name string
	kind kind
	// chosen is set if the user gave the type, and so accepts rounding to it.
	chosen bool
	// alsoFits is the value of [sdk.AlsoFitsKey]: "any" for an empty column, and "float64" for
	// integers that a float holds exactly.
	alsoFits string
	// mark is the decimal mark, and grouped allows marks between thousands.
	mark    byte
	grouped bool
	// unsureOfMark is set if the column's points or commas may be either.
	unsureOfMark bool
	order        dateOrder
	// doubt is the warning for an unsure guess, if any.
	doubt string
}

// retype returns the option that gives f another type.
func (f *field) retype(k kind) string {
	return fmt.Sprintf("--option %q", fmt.Sprintf("types=%s:%s", f.name, k))
}

// An outcome is what became of a cell.
type outcome uint8

const (
	parsed outcome = iota
	parsedNull
	wrongType
	tooManyDigits
	unsureMark
	unsureOrder
)

// A parser converts cells. It is not safe for concurrent use.
type parser struct {
	spelling
	powers *powers
	nulls  nullWords
}

func newParser(nulls nullWords) parser { return parser{powers: powersOfTen(), nulls: nulls} }

// parse returns the bits of a cell's value in a column that is not text.
func (p *parser) parse(f *field, text []byte) (v uint64, result outcome) {
	if len(text) == 0 || p.nulls.chosen && p.nulls.has(text) {
		return 0, parsedNull
	}
	switch f.kind {
	case intKind, floatKind:
		v, result = p.parseNumber(f, text)
	case timeKind:
		v, result = parseTime(f, text)
	case boolKind, textKind:
		if truth, ok := parseBool(text); truth || f.chosen && string(text) == "1" {
			v = 1
		} else if !ok && (!f.chosen || string(text) != "0") {
			result = wrongType
		}
	}
	if result == wrongType && (p.nulls.has(text) || f.kind != intKind && equalFold(text, "nan")) {
		return 0, parsedNull
	}
	return v, result
}

func (p *parser) parseNumber(f *field, text []byte) (uint64, outcome) {
	if f.unsureOfMark && bytes.ContainsAny(text, ".,") {
		return 0, unsureMark
	}
	if f.kind == intKind {
		if v, end, ok := scanInt(text[:cap(text)], 0); ok && end == len(text) {
			return uint64(v), parsed
		}
	} else if v, end, ok := p.powers.scanFloat(text[:cap(text)], 0, f.mark); ok && end == len(text) {
		return math.Float64bits(v), parsed
	}
	if !p.read(text, f.mark) || p.grouped && !f.grouped {
		return 0, wrongType
	}
	if f.kind == intKind {
		if v, ok := p.int64(); ok {
			return uint64(v), parsed
		}
		if p.integer {
			return 0, tooManyDigits
		}
		return 0, wrongType
	}
	v, ok := p.float64()
	if !ok || !f.chosen && p.losesDigits(v) {
		return 0, tooManyDigits
	}
	return math.Float64bits(v), parsed
}

func parseTime(f *field, text []byte) (uint64, outcome) {
	d, ok := parseDate(text)
	if !ok {
		return 0, wrongType
	}
	if d.swappable && (f.order == unknownOrder || f.order == yearFirst && !d.shortYear) && d.day != d.month {
		return 0, unsureOrder
	}
	if v, ok := d.nanos(f.order); ok {
		return uint64(v), parsed
	}
	return 0, wrongType
}

// explain gives the cause and the remedy for a cell that did not parse.
func (p *parser) explain(f *field, text []byte, result outcome) string {
	switch {
	case result == unsureMark:
		return "its mark may start the decimals or part the thousands; use --option decimal=point or --option decimal=comma"
	case result == unsureOrder:
		return "the order of day and month is unclear; use --option date-order=dmy or --option date-order=mdy, or ymd if a short year comes first"
	case result == tooManyDigits:
		return fmt.Sprintf("%s cannot hold its digits; use %s", f.kind, f.retype(textKind))
	case f.chosen:
		return fmt.Sprintf("that is no %s; change --option types, or name it in --option null if it means no value", f.kind)
	}
	wider := textKind
	if f.kind == intKind && p.read(text, f.mark) {
		wider = floatKind
	}
	return fmt.Sprintf("the column was guessed to be %s; use %s, or --option sample=all to guess from the whole file", f.kind, f.retype(wider))
}

// isValue reports whether text is anything but text, in any spelling.
func (p *parser) isValue(text []byte) bool {
	if _, ok := parseBool(text); ok || p.read(text, '.') || p.read(text, ',') {
		return true
	}
	_, ok := parseDate(text)
	return ok
}

// isCutValue reports whether text is no value of f, but the start of one.
func (p *parser) isCutValue(f *field, text []byte) bool {
	if f.kind == textKind {
		return false
	}
	if _, result := p.parse(f, text); result != wrongType {
		return false
	}
	starts := func(word string) bool { return len(text) < len(word) && equalFold(text, word[:len(text)]) }
	switch {
	case f.kind == boolKind:
		return starts("true") || starts("false")
	case f.kind == timeKind:
		return isDigit(text[0])
	case p.read(text, '.') || p.read(text, ','):
		return false
	}
	return starts("nan") || starts("infinity") || starts("-infinity") || p.read(append(bytes.Clone(text), '0'), f.mark)
}
