package output

import (
	"bytes"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
)

func newCSV(out io.Writer, schema *arrow.Schema, o Options) encoder {
	style := csvStyle{guard: !o.NoCSVGuard, terminal: o.Terminal}
	columns := flatten(schema)
	binders := make([]binder, len(columns))
	var header []byte
	for k, c := range columns {
		if k > 0 {
			header = append(header, ',')
		}
		header = style.appendText(header, []byte(c.dottedName()))
		binders[k] = orElse("", style.compile(c.Type))
	}
	bind := func(batch arrow.RecordBatch) appender {
		cells := make([]appender, len(columns))
		for k, c := range columns {
			cells[k] = c.bind(batch, "", binders[k])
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
	return &lineEncoder{out: out, bind: bind, pending: append(header, '\n')}
}

type csvStyle struct{ guard, terminal bool }

func (s csvStyle) compile(t arrow.DataType) binder {
	if _, nested := t.(arrow.NestedType); nested {
		return rewrite(compileValidJSON(t), s.appendText)
	}
	bind, shape := compileScalar(t)
	if shape == bare || shape == floating {
		return bind
	}
	// Base64 is guarded too: it can start with a plus sign.
	return rewrite(bind, s.appendText)
}

func (s csvStyle) appendText(dst, text []byte) []byte {
	if s.terminal {
		text = []byte(Printable(string(text)))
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
