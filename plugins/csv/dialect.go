package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode"
	"unicode/utf8"
)

// A dialect says how text falls into records and cells.
//
// Its methods take text that ends in a newline and has [slack] bytes of capacity
// beyond that, so they load whole words and never test for the end.
type dialect struct {
	// separator is a space for runs of spaces and tabs.
	separator byte
	// newline is LF or CR. The other one is padding.
	newline byte
	quote   byte
}

const (
	slack   = 32
	noQuote = 0

	eachByte = 0x0101010101010101
	highBits = 0x8080808080808080
)

func word(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at : at+8]) }

// A cell points into the text that it was cut from.
type cell struct {
	// text lacks the quotes and the padding around them.
	text  []byte
	flags cellFlags
}

type cellFlags uint8

const (
	endsRecord cellFlags = 1 << iota
	quoted
	// hasDoubledQuotes: text still has two quotes for each one that is meant.
	hasDoubledQuotes
	// unclosed: the text ends inside the quotes.
	unclosed
	// runaway: the quotes span lines and close in the middle of a cell, so the first
	// was probably no quote at all.
	runaway
)

// value returns the text without the padding that quotes may hold.
func (c cell) value() []byte {
	if c.flags&quoted != 0 {
		return trim(c.text)
	}
	return c.text
}

func trim(text []byte) []byte {
	if n := len(text); n == 0 || text[0]-'!' <= '~'-'!' && text[n-1]-'!' <= '~'-'!' {
		return text
	}
	return bytes.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || r == '\x1a' || r == '\ufeff' || r == '\u200b'
	})
}

// pads reports whether c may stand between a separator and a quote.
func (d dialect) pads(c byte) bool {
	return c == ' ' || c == '\t' && d.separator != '\t' || (c == '\r' || c == '\n') && c != d.newline
}

func (d dialect) skipPadding(data []byte, at int) int {
	for data[at] <= ' ' && d.pads(data[at]) {
		at++
	}
	return at
}

// cell cuts the cell that starts at data[at], and returns where the next starts.
func (d dialect) cell(data []byte, at int) (c cell, next int) {
	at = d.skipPadding(data, at)
	var end int
	if data[at] == d.quote && d.quote != noQuote {
		c, end = d.quotedCell(data, at)
	} else {
		end = d.cellEnd(data, at)
		c.text = trim(data[at:end])
	}
	if d.separator == ' ' {
		if end = d.skipPadding(data, end); data[end] != d.newline {
			return c, end
		}
	}
	if data[end] == d.newline {
		c.flags |= endsRecord
	}
	return c, end + 1
}

// cellEnd finds the next separator or newline.
func (d dialect) cellEnd(data []byte, at int) int {
	if d.separator == ' ' {
		for data[at] > ' ' || data[at] != d.newline && !d.pads(data[at]) {
			at++
		}
		return at
	}
	separators, newlines := uint64(d.separator)*eachByte, uint64(d.newline)*eachByte
	for ; ; at += 8 {
		w := word(data, at)
		s, n := w^separators, w^newlines
		if zeros := ((s-eachByte)&^s | (n-eachByte)&^n) & highBits; zeros != 0 {
			return at + bits.TrailingZeros64(zeros)/8
		}
	}
}

func (d dialect) quotedCell(data []byte, open int) (c cell, end int) {
	closing, doubled := d.closingQuote(data, open)
	if closing < 0 {
		return cell{data[open+1 : len(data)-1], quoted | unclosed}, len(data) - 1
	}
	c = cell{data[open+1 : closing], quoted}
	if doubled {
		c.flags |= hasDoubledQuotes
	}
	if end = closing + 1; data[end] == d.separator || data[end] == d.newline {
		return c, end
	}
	if end = d.cellEnd(data, end); len(trim(data[closing+1:end])) == 0 {
		return c, end
	}
	// The quotes are part of the text, as in: "A" side.
	c = cell{text: trim(data[open:end])}
	if bytes.IndexByte(c.text, d.newline) >= 0 {
		c.flags = runaway
	}
	return c, end
}

// closingQuote returns -1 if there is none.
func (d dialect) closingQuote(data []byte, open int) (at int, doubled bool) {
	for at = open + 1; ; at, doubled = at+2, true {
		i := bytes.IndexByte(data[at:], d.quote)
		if i < 0 {
			return -1, doubled
		}
		if at += i; at+1 == len(data) || data[at+1] != d.quote {
			return at, doubled
		}
	}
}

// unescape appends a cell's text with one quote for each two.
func (d dialect) unescape(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, d.quote)
		if i < 0 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i+1]...), text[i+2:]
	}
}

// wholeRecords returns the length of the complete records with which data starts.
// It looks only at quotes, agrees with cell, and needs neither newline nor slack.
func (d dialect) wholeRecords(data []byte) int {
	for limit := len(data); ; {
		end := bytes.LastIndexByte(data[:limit], d.newline) + 1
		if limit = d.openQuote(data[:end]); limit < 0 {
			return end
		}
	}
}

// openQuote returns -1 if data ends outside quotes. Otherwise it returns a place in
// the first line of the last record.
func (d dialect) openQuote(data []byte) int {
	if d.quote == noQuote {
		return -1
	}
	first := 0
	for at, closed := 0, 0; ; {
		i := bytes.IndexByte(data[at:], d.quote)
		if i < 0 {
			return -1
		}
		if at += i; !d.startsCell(data, at) {
			at++
			continue
		}
		if bytes.IndexByte(data[closed:at], d.newline) >= 0 {
			first = at
		}
		closing, _ := d.closingQuote(data, at)
		if closing < 0 {
			return first
		}
		at, closed = closing+1, closing+1
	}
}

func (d dialect) startsCell(data []byte, at int) bool {
	for at--; at >= 0; at-- {
		c := data[at]
		if c == d.separator || c == d.newline {
			return true
		}
		if !d.pads(c) {
			return false
		}
		if d.separator == ' ' {
			return true
		}
	}
	return true
}

// A record is the cells of one line, or of several if quotes hold line breaks.
type record struct {
	// cells may lack the last of count.
	cells []cell
	count int
	// used counts the cells up to the last that is not empty.
	used int
	// flags is the union of the cells' flags.
	flags cellFlags
	// raw ends with the newline.
	raw []byte
	// unseenLines are those of an unclosed record that raw lacks.
	unseenLines int64
}

// split cuts the record at data[at] into r, keeping at most keep cells.
func (d dialect) split(r *record, data []byte, at, keep int) (next int) {
	*r = record{cells: r.cells[:0]}
	for next = at; r.flags&endsRecord == 0; {
		var c cell
		c, next = d.cell(data, next)
		if r.count++; r.count <= keep {
			r.cells = append(r.cells, c)
		}
		if r.flags |= c.flags; len(c.value()) > 0 {
			r.used = r.count
		}
	}
	r.raw = data[at:next]
	return next
}

func (d dialect) countLines(data []byte) int64 { return int64(bytes.Count(data, []byte{d.newline})) }

// excerpt shortens a value for a message.
func excerpt(text []byte) string {
	end := 60
	if len(text) <= end {
		return string(text)
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return string(text[:end]) + "..."
}
