package filter

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
)

// This file has what package expr, whose language contains this one, builds on.

// A Token is a word, a literal or a symbol. It is the end if From equals To.
type Token struct {
	// From and To are offsets in bytes, and Text is without quotes.
	From, To int
	Text     string
	kind     tokenKind
}

// Lex returns the token that starts at or after an offset. It fails only at a quote that is never closed.
func Lex(source string, at int) (_ Token, ok bool) {
	t, err := lex(source, at)
	return Token{t.from, t.to, t.text, t.kind}, err == nil
}

// Is matches a symbol, or a keyword in any letter case.
func (t Token) Is(words ...string) bool { return token{kind: t.kind, text: t.Text}.is(words...) }

// IsWord reports whether it is a name or a keyword, without quotes.
func (t Token) IsWord() bool { return t.kind == wordToken }

// IsQuoted reports whether it is a name in quotes.
func (t Token) IsQuoted() bool { return t.kind == quotedToken }

// IsName reports whether a field's path can start with it.
func (t Token) IsName() bool { return t.IsQuoted() || t.IsWord() && !t.Is(keywords...) }

// IsNumber reports whether it starts as a number does.
func (t Token) IsNumber() bool { return t.kind == numberToken }

// IsText reports whether it is in single quotes.
func (t Token) IsText() bool { return t.kind == textToken }

// Subject is how errors name a condition.
const Subject = "the filter"

// FaultAt shows a text, which subject names, with a mark under some of its bytes.
func FaultAt(subject, source string, from, to int, format string, args ...any) *fault.Error {
	f := faultAt(source, span{from, to}, format, args...)
	f.Message = subject + strings.TrimPrefix(f.Message, Subject)
	return f
}

// Quote writes a path so that it parses as itself.
func Quote(path fieldpath.Path) string { return quote(path) }

// LiteralFor says what a field of a type can be compared with.
func LiteralFor(t arrow.DataType) string { return literalFor(t) }

// Evaluate sets, for each row, whether the condition is true and whether it is unknown. It
// is for a condition that names only top-level fields, which are given in the order of [Filter.Paths].
func (p *Program) Evaluate(columns []arrow.Array, holds, unknown []bool) {
	in := make([]input, len(columns))
	for i, values := range columns {
		if in[i].values = values; values.NullN() > 0 {
			in[i].nullable = columns[i : i+1]
		}
	}
	truths := make([]truth, len(holds))
	p.root.evaluate(in, truths)
	for i, t := range truths {
		holds[i], unknown[i] = t == isTrue, t == isUnknown
	}
}

// Decimals gives access to an array of any decimal type.
func Decimals(values arrow.Array) func(i int) decimal256.Num { return decimalValues(values) }
