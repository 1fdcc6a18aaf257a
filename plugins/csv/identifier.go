package csv

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// digitShapes collects evidence that a column of digits holds identifiers and not numbers.
type digitShapes struct {
	// narrowest and widest are the lengths of the cells.
	narrowest, widest int
	// padded is the length of the longest cell that starts like 007.
	padded int
	// hasDigitsOnly is set by a cell such as 100, and hasBareE by 1E2, which is hexadecimal too.
	hasDigitsOnly, hasBareE bool
	// hasOther is set by any other cell, such as one with a sign or a decimal mark.
	hasOther bool
}

func (d *digitShapes) observe(text []byte) {
	d.narrowest, d.widest = min(cmp.Or(d.narrowest, len(text)), len(text)), max(d.widest, len(text))
	if len(text) > 1 && text[0] == '0' && (isDigit(text[1]) || text[1] == 'E' && len(text) > 2 && isDigit(text[2])) {
		d.padded = max(d.padded, len(text))
	}
	if d.hasOther {
		return
	}
	switch n := countDigits(text); {
	case n == len(text):
		d.hasDigitsOnly = true
	case n > 0 && n+1 < len(text) && text[n]|0x20 == 'e' && n+1+countDigits(text[n+1:]) == len(text):
		d.hasBareE = true
	default:
		d.hasOther = true
	}
}

// areIdentifiers reports whether numbers would surely misread the column. Zeros alone do not
// show that, since hours, headings and the numbers of sensors are padded too.
func (d *digitShapes) areIdentifiers(name string) bool {
	return d.hasBareE && !d.hasOther && (d.padded > 0 || namesIdentifier(name))
}

// keepIdentifiers makes text of a column of numbers that are identifiers, and warns if it is unsure.
func (d *digitShapes) keepIdentifiers(f *field) {
	const longerThanAHeading = 4
	switch {
	case d.areIdentifiers(f.name):
		f.kind = textKind
	case d.hasOther:
	case d.hasBareE && d.hasDigitsOnly && d.narrowest == d.widest:
		f.kind, f.doubt = textKind, fmt.Sprintf("column %q is taken as hexadecimal text, since its cells have one width and some look like 1E2; "+
			"%s makes numbers of them, and %s silences this", f.name, f.retype(floatKind), f.retype(textKind))
	case d.hasBareE:
		f.doubt = fmt.Sprintf("column %q is taken as numbers, but a cell such as 1E2 may be hexadecimal; %s keeps the text, and %s silences this",
			f.name, f.retype(textKind), f.retype(floatKind))
	case d.padded >= longerThanAHeading && !hasWord(f.name, countWords) || d.padded > d.narrowest || d.isPaddedIdentifier(f.name):
		f.doubt = fmt.Sprintf("column %q is taken as numbers, which drops its leading zeros; %s keeps them, and %s silences this",
			f.name, f.retype(textKind), f.retype(intKind))
	}
}

func (d *digitShapes) isPaddedIdentifier(name string) bool {
	return d.padded > 0 && namesIdentifier(name)
}

var (
	identifierWords = strings.Fields("id ids identifier uid uuid guid canid pgn hex code serial sn zip zipcode postcode barcode " +
		"address addr mac imei icao squawk tag rfid crc checksum hash commit payload")
	timeWords  = strings.Fields("t ts time timestamp stamp date datetime utc when")
	countWords = append(strings.Fields("frame seq sequence index count counter"), timeWords...)

	// wordPattern splits "canID_2" into can and ID.
	wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`) })
)

func hasWord(name string, words []string) bool {
	return slices.ContainsFunc(wordPattern().FindAllString(name, -1), func(word string) bool {
		return slices.Contains(words, strings.ToLower(word))
	})
}

func namesIdentifier(name string) bool {
	return hasWord(name, identifierWords) && !hasWord(name, countWords)
}

// mayNameTime reports whether a column is called like a time, or is the first and has no name.
func mayNameTime(name string) bool { return name == "column0" || hasWord(name, timeWords) }
