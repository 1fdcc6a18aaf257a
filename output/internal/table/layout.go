package table

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/unspool/unspool/internal/util/printable"
)

// minTextWidth is the width below which a column is not worth cutting to fit.
const minTextWidth = 20

// drawTable returns a page with as many leading columns as fit a width, and a
// note that names the others.
func drawTable(columns []*tableColumn, width int) string {
	if len(columns) == 0 {
		return ""
	}
	for _, c := range columns {
		c.alignDigits()
	}
	if width <= 0 {
		return render(columns, false)
	}
	// A single row of the widest cells is as wide as the page, and quicker to measure.
	widest := make([]*tableColumn, len(columns))
	for k, c := range columns {
		widest[k] = &tableColumn{Column: c.Column, cells: []string{strings.Repeat("x", min(c.width(), cellWidth))}}
	}
	fits := func(n int, grouped bool) bool {
		return n <= width && text.LongestLineLen(render(widest[:n], grouped)) <= width
	}
	shown, grouped := len(columns), !fits(len(columns), false)
	if grouped {
		shown = max(1, sort.Search(len(columns), func(n int) bool { return !fits(n+1, true) }))
	}
	if shown < len(columns) && columns[shown].align() == text.AlignLeft {
		// Show the next text column shortened, if it then fits, rather than hide it.
		next := widest[shown]
		for next.width() > minTextWidth && !fits(shown+1, true) {
			next.cells[0] = next.cells[0][1:]
		}
		if fits(shown+1, true) {
			shown++
		}
	}
	cutToFit(columns[:shown], widest, width-text.LongestLineLen(render(widest[:shown], grouped)))
	return render(columns[:shown], grouped) + hiddenColumnsNote(columns[shown:], width)
}

// cutToFit cuts each column to the width of its sample, and a share of the spare width. Those
// that lack the least take theirs first, and leave the rest to the others.
func cutToFit(columns, samples []*tableColumn, spare int) {
	lack := make([]int, len(columns))
	var long []int
	for k, c := range columns {
		if lack[k] = c.width() - samples[k].width(); lack[k] > 0 {
			long = append(long, k)
		}
	}
	slices.SortStableFunc(long, func(a, b int) int { return lack[a] - lack[b] })
	for served, k := range long {
		share := min(lack[k], max(spare, 0)/(len(long)-served))
		spare -= share
		width := samples[k].width() + share
		for i, cell := range columns[k].cells {
			columns[k].cells[i] = cut(cell, width)
		}
	}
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
		name := c.DottedName()
		if grouped {
			name, nested = c.Name, nested || len(c.Parents) > 0
		}
		parents[k], names[k] = printable.String(strings.Join(c.Parents, ".")), printable.String(name)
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

func hiddenColumnsNote(hidden []*tableColumn, width int) string {
	if len(hidden) == 0 {
		return ""
	}
	// Each top-level field once: the names of its leaves would crowd out the rest.
	var names []string
	for k, c := range hidden {
		switch {
		case k > 0 && c.Route[0] == hidden[k-1].Route[0]:
		case k+1 < len(hidden) && c.Route[0] == hidden[k+1].Route[0]:
			names = append(names, c.Parents[0]+".*")
		default:
			names = append(names, c.DottedName())
		}
	}
	count := fmt.Sprintf("%d more columns", len(hidden))
	if len(hidden) == 1 {
		count = "1 more column"
	}
	return cut(fmt.Sprintf("… %s (see --fields): %s", count, printable.String(strings.Join(names, ", "))), width) + "\n"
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

// alignDigits gives a page's times or floats the same number of decimals.
func (c *tableColumn) alignDigits() {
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
	maxDecimals := 0
	for _, number := range numbers {
		maxDecimals = max(maxDecimals, decimals(number))
	}
	for i, number := range numbers {
		if n := decimals(number); n > 0 {
			numbers[i] += strings.Repeat("0", maxDecimals-n)
		}
	}
}
