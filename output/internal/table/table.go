// Package table draws rows as a table for people.
package table

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/output/internal/textual"
)

// A table's widths depend on its rows, so it is drawn a page at a time. A page
// ends at any of these bounds.
const (
	pageRows  = 1000
	pageCells = 100_000
	pageBytes = 16 << 20
)

type encoder struct {
	out     io.Writer
	options encode.Options
	columns []*tableColumn
	rows    int // in all pages
	pending int // rows not yet drawn
	// widest is the length of the longest pending row, to which the others are padded.
	widest int
	limits cellLimits
	full   bool
	// header is the last that a live table has drawn.
	header string
}

// A tableColumn holds one column of the page being collected.
type tableColumn struct {
	textual.Column
	value textual.Binder
	cells []string
}

// New returns an encoder of rows with that schema.
func New(out io.Writer, schema *arrow.Schema, o encode.Options) (encode.Encoder, error) {
	e := &encoder{out: out, options: o, limits: cellLimits{width: max(cellWidth, o.Width), wide: o.Wide}}
	for _, c := range inOrder(textual.Flatten(schema), o.ColumnOrder) {
		e.columns = append(e.columns, &tableColumn{Column: c, value: e.limits.compileCell(c.Field)})
	}
	return e, nil
}

func (e *encoder) Write(batch arrow.RecordBatch) error {
	cells := make([]textual.Appender, len(e.columns))
	for k, c := range e.columns {
		cells[k] = c.Bind(batch, nullCell, c.value)
	}
	var text []byte
	for i := range int(batch.NumRows()) {
		if e.options.MaxRows > 0 && e.rows == e.options.MaxRows {
			e.full = true
			return encode.ErrFull
		}
		if e.pending >= pageRows || e.pending*len(e.columns) >= pageCells || e.pending*e.widest >= pageBytes {
			if err := e.drawPage(); err != nil {
				return err
			}
		}
		length := 0
		for k, c := range e.columns {
			text = cells[k](text[:0], i)
			cell := e.limits.cut(printable.String(string(text)))
			c.cells, length = append(c.cells, cell), length+len(cell)
		}
		e.widest = max(e.widest, length)
		e.rows++
		e.pending++
	}
	if e.options.Live {
		return e.drawPage()
	}
	return nil
}

func (e *encoder) drawPage() error {
	width := e.options.Width
	if e.options.Wide {
		width = 0
	}
	page := drawTable(e.columns, width)
	if e.options.Live {
		page = e.withoutRepeats(page)
	}
	_, err := io.WriteString(e.out, page)
	for _, c := range e.columns {
		c.cells = c.cells[:0]
	}
	e.pending, e.widest = 0, 0
	return err
}

// withoutRepeats leaves out the header, and the note below the rows, while the columns stay
// as they are.
func (e *encoder) withoutRepeats(page string) string {
	lines := slices.Collect(strings.Lines(page))
	first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "─") }) + 1
	if header := strings.Join(lines[:first], ""); header != e.header || first+e.pending > len(lines) {
		e.header = header
		return page
	}
	return strings.Join(lines[first:first+e.pending], "")
}

func (e *encoder) Finish() error {
	if e.options.Live && e.rows > 0 {
		return nil
	}
	err := e.drawPage()
	switch {
	case err != nil:
	case e.full:
		_, err = fmt.Fprintf(e.out, "… more rows follow the first %d\n", e.rows)
	case e.rows == 0:
		_, err = fmt.Fprintln(e.out, "no rows")
	}
	return err
}

func (e *encoder) Abort() {
	if e.pending > 0 {
		_ = e.drawPage() // the read's own failure is the one to report
	}
}
