// Package csv writes CSV, with a column for each field of a struct.
package csv

import (
	"bytes"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/output/internal/textual"
)

// New returns an encoder of rows with that schema.
func New(out io.Writer, schema *arrow.Schema, o encode.Options) (encode.Encoder, error) {
	s := style{guard: !o.NoCSVGuard, terminal: o.Terminal}
	columns := textual.Flatten(schema)
	var header []byte
	for k, c := range columns {
		if k > 0 {
			header = append(header, ',')
		}
		header = s.appendText(header, []byte(c.DottedName()))
	}
	return textual.NewLines(out, append(header, '\n'), func() textual.RowBinder { return s.compileRow(columns) }), nil
}

type style struct{ guard, terminal bool }

func (s style) compileRow(columns []textual.Column) textual.RowBinder {
	binders := make([]textual.Binder, len(columns))
	for k, c := range columns {
		binders[k] = textual.OrElse("", s.compile(c.Type))
	}
	return func(batch arrow.RecordBatch) textual.Appender {
		cells := make([]textual.Appender, len(columns))
		for k, c := range columns {
			cells[k] = c.Bind(batch, "", binders[k])
		}
		return func(dst []byte, i int) []byte {
			for k, cell := range cells {
				if k > 0 {
					dst = append(dst, ',')
				}
				dst = cell(dst, i)
			}
			return dst
		}
	}
}

func (s style) compile(t arrow.DataType) textual.Binder {
	if _, nested := t.(arrow.NestedType); nested {
		return textual.Rewrite(textual.CompileValidJSON(t), s.appendText)
	}
	bind, shape := textual.CompileScalar(t)
	switch shape {
	case textual.Bare, textual.Floating:
		return bind
	case textual.Token:
		return textual.Rewrite(bind, s.appendToken)
	default:
		return textual.Rewrite(bind, s.appendText)
	}
}

// appendToken need look only at the start. Base64 is guarded too: it can start with a plus sign.
func (s style) appendToken(dst, text []byte) []byte {
	if len(text) == 0 || startsFormula(text) {
		return s.appendText(dst, text)
	}
	return append(dst, text...)
}

func (s style) appendText(dst, text []byte) []byte {
	if s.terminal {
		text = []byte(printable.String(string(text)))
	}
	formula := s.guard && startsFormula(text)
	if !formula && !needsQuotes(text) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	if formula {
		dst = append(dst, '\'')
	}
	for {
		quote := bytes.IndexByte(text, '"')
		if quote < 0 {
			return append(append(dst, text...), '"')
		}
		dst = append(append(dst, text[:quote+1]...), '"')
		text = text[quote+1:]
	}
}

// startsFormula looks past spaces, which a spreadsheet may trim.
func startsFormula(text []byte) bool {
	for _, c := range text {
		switch c {
		case ' ':
		case '=', '+', '-', '@', '\t', '\r', '\n':
			return true
		default:
			return false
		}
	}
	return false
}

// needsQuotes includes empty text, to tell it from null, and the separators that
// a spreadsheet may assume in place of the comma.
func needsQuotes(text []byte) bool {
	for _, c := range text {
		switch c {
		case ',', '"', '\n', '\r', ';', '\t':
			return true
		}
	}
	return len(text) == 0 || text[0] == ' ' || text[len(text)-1] == ' '
}
