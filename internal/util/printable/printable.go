// Package printable makes untrusted text safe to show on a terminal.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// String returns s with an escape such as \n, \x1b or \u202e in place of each
// control code and each byte that is not UTF-8. Whatever comes from a log passes
// through it on its way to a terminal.
func String(s string) string {
	if !strings.ContainsFunc(s, IsControl) && utf8.ValidString(s) {
		return s
	}
	var visible []byte
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			visible = fmt.Appendf(visible, `\x%02x`, s[0])
		case IsControl(r):
			visible = append(visible, strings.Trim(strconv.QuoteRuneToASCII(r), "'")...)
		default:
			visible = append(visible, s[:size]...)
		}
		s = s[size:]
	}
	return string(visible)
}

// IsControl reports whether r can command a terminal, break a line or reorder text.
func IsControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return r == '\u2028' || r == '\u2029' || unicode.Is(unicode.Bidi_Control, r)
}
