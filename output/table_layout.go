package output

import (
	"fmt"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// narrowestText is the width below which a column is not worth cutting to fit.
const narrowestText = 20

// drawTable returns a page with as many leading columns as fit a width, and a
// note that names the others.
func drawTable(columns []*tableColumn, width int) string {
	if len(columns) == 0 {
		return ""
	}
	for _, c := range columns {
		c.tidy()
	}
	// One row of the widest cells measures as the whole page does.
	widest := make([]*tableColumn, len(columns))
	for k, c := range columns {
		widest[k] = &tableColumn{flatColumn: c.flatColumn, cells: []string{strings.Repeat("x", c.width())}}
	}
	fits := func(n int, grouped bool) bool {
		return width <= 0 || n <= width && text.LongestLineLen(render(widest[:n], grouped)) <= width
	}
	if fits(len(columns), false) {
		return render(columns, false)
	}
	shown := max(1, sort.Search(len(columns), func(n int) bool { return !fits(n+1, true) }))
	if shown < len(columns) && columns[shown].align() == text.AlignLeft {
		// The start of a long text tells more than its name in the note.
		next := widest[shown]
		for next.width() > narrowestText && !fits(shown+1, true) {
			next.cells[0] = next.cells[0][1:]
		}
		if fits(shown+1, true) {
			for i, cell := range columns[shown].cells {
				columns[shown].cells[i] = cut(cell, next.width())
			}
			shown++
		}
	}
	return render(columns[:shown], true) + elisionNote(columns[shown:], width)
}

// render draws all the columns. A grouped header is narrower: it names a struct
// once, above its fields.
func render(columns []*tableColumn, grouped bool) string {
	style := table.StyleLight
	style.Format.Header = text.FormatDefault
	style.Options.DrawBorder = false
	t := table.NewWriter()
	t.SetStyle(style)
	t.SuppressTrailingSpaces()

	parents, names := make(table.Row, len(columns)), make(table.Row, len(columns))
	configs := make([]table.ColumnConfig, len(columns))
	nested := false
	for k, c := range columns {
		name := c.dottedName()
		if grouped {
			name, nested = c.Name, nested || len(c.parents) > 0
		}
		parents[k], names[k] = Printable(strings.Join(c.parents, ".")), Printable(name)
		configs[k] = table.ColumnConfig{Number: k + 1, Align: c.align(), AlignHeader: c.align()}
	}
	t.SetColumnConfigs(configs)
	if nested {
		t.AppendHeader(parents, table.RowConfig{AutoMerge: true})
	}
	t.AppendHeader(names)
	for i := range columns[0].cells {
		row := make(table.Row, len(columns))
		for k, c := range columns {
			row[k] = c.cells[i]
		}
		t.AppendRow(row)
	}
	return t.Render() + "\n"
}

func elisionNote(hidden []*tableColumn, width int) string {
	if len(hidden) == 0 {
		return ""
	}
	// Each top-level field once: the names of its leaves would crowd out the rest.
	var names []string
	for k, c := range hidden {
		switch {
		case k > 0 && c.route[0] == hidden[k-1].route[0]:
		case k+1 < len(hidden) && c.route[0] == hidden[k+1].route[0]:
			names = append(names, c.parents[0]+".*")
		default:
			names = append(names, c.dottedName())
		}
	}
	count := fmt.Sprintf("%d more columns", len(hidden))
	if len(hidden) == 1 {
		count = "1 more column"
	}
	return cut(fmt.Sprintf("… %s (see --fields): %s", count, Printable(strings.Join(names, ", "))), width) + "\n"
}

func (c *tableColumn) width() (width int) {
	for _, cell := range c.cells {
		width = max(width, text.StringWidth(cell))
	}
	return width
}

func (c *tableColumn) align() text.Align {
	if id := c.Type.ID(); arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id) || id == arrow.DURATION {
		return text.AlignRight
	}
	return text.AlignLeft
}

// tidy makes the cells of a page alike.
func (c *tableColumn) tidy() {
	switch {
	case isTimeColumn(c.Field):
		trimFractions(c.cells)
	case arrow.IsFloating(c.Type.ID()):
		padFractions(c.cells)
	}
}

// trimFractions drops the groups of three zeros that all times end in.
func trimFractions(times []string) {
	for _, zeros := range []string{"000Z", "000Z", ".000Z"} {
		for _, t := range times {
			if strings.HasSuffix(t, "Z") && !strings.HasSuffix(t, zeros) {
				return
			}
		}
		for i, t := range times {
			if short, ok := strings.CutSuffix(t, zeros); ok {
				times[i] = short + "Z"
			}
		}
	}
}

// padFractions adds the zeros that line up the decimal points.
func padFractions(numbers []string) {
	decimals := func(number string) int {
		if _, fraction, _ := strings.Cut(number, "."); !strings.Contains(fraction, "e") {
			return len(fraction)
		}
		return 0
	}
	most := 0
	for _, number := range numbers {
		most = max(most, decimals(number))
	}
	for i, number := range numbers {
		if n := decimals(number); n > 0 {
			numbers[i] += strings.Repeat("0", most-n)
		}
	}
}
