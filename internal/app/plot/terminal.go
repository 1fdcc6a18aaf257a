package plot

import (
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/unspool/unspool/internal/util/printable"
)

// A Terminal is the room that text has, in characters.
type Terminal struct {
	Width, Height int
	Colour        bool
}

// terminalColours are the nearest to the palette of xterm's 256, with grey for black.
var terminalColours = [len(palette)]int{32, 214, 36, 175, 117, 166, 244}

// WriteText draws the figure in Braille dots. Where colours cannot tell the lines apart,
// each has a panel of its own.
func (f *Figure) WriteText(w io.Writer, t Terminal) error {
	const textRows, minRows, maxRows = 7, 6, 24
	var out strings.Builder
	out.WriteString(printable.String(f.title) + "\n")
	if len(f.lines) == 1 || (t.Colour && len(f.lines) <= len(terminalColours)) {
		f.writePanel(&out, t, min(max(t.Height-textRows, minRows), maxRows))
	} else {
		for _, l := range f.lines {
			panel := *f
			panel.lines, panel.yLabel = []line{l}, f.yLabel+": "+l.label
			panel.writePanel(&out, t, min(max(t.Height/len(f.lines)-4, minRows), maxRows))
		}
	}
	label := printable.String(f.xLabel)
	out.WriteString(strings.Repeat(" ", max(0, t.Width-utf8.RuneCountInString(label))/2) + label + "\n")
	if f.note != "" {
		out.WriteString(f.note + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (t Terminal) paint(text string, line int) string {
	if !t.Colour {
		return text
	}
	return fmt.Sprintf("\x1b[38;5;%dm%s\x1b[0m", terminalColours[line], text)
}

func (f *Figure) writePanel(out *strings.Builder, t Terminal, rows int) {
	out.WriteString(printable.String(f.yLabel))
	if len(f.lines) > 1 {
		for i, l := range f.lines {
			out.WriteString("  " + t.paint("━━", i) + " " + printable.String(l.label))
		}
	}
	out.WriteByte('\n')
	if b := boundsOf(f.lines...); b.width() < 0 {
		return
	}
	const minColumns, usualMargin = 16, 8
	length := func(text string) float64 { return float64(len(text)) }
	ySteps := max(float64(rows)/2.5, 5)
	_, y := f.axes(newDots(max(t.Width-usualMargin, minColumns), rows).aspect())
	margin := max(int(widest(y.ticks(ySteps), length))+1, usualMargin)
	d := newDots(max(t.Width-margin-2, minColumns), rows)
	x, y := f.axes(d.aspect())
	for i, l := range f.lines {
		d.draw(l, i, x, y)
	}
	labels := make([]string, rows)
	for _, tick := range y.ticks(ySteps) {
		labels[d.row(tick.fraction)/dotsDown] = tick.label
	}
	for row, label := range labels {
		edge := "│"
		if label != "" {
			edge = "┤"
		}
		fmt.Fprintf(out, "%*s %s%s\n", margin, label, edge, d.text(row, t))
	}
	rule, numbers := []rune(strings.Repeat("─", d.columns)), ""
	for _, tick := range x.spacedTicks(float64(d.columns), 8, length) {
		column := d.column(tick.fraction) / dotsAcross
		rule[column] = '┬'
		if start := margin + 2 + min(column-len(tick.label)/2, d.columns-len(tick.label)); start > len(numbers) {
			numbers += strings.Repeat(" ", start-len(numbers)) + tick.label
		}
	}
	fmt.Fprintf(out, "%*s └%s\n%s\n", margin, "", string(rule), numbers)
}

// A Braille character has this many dots, which are about square.
const dotsAcross, dotsDown = 2, 4

var brailleBits = [dotsDown][dotsAcross]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}

type dots struct {
	columns, rows int
	cells         []dotCell
}

type dotCell struct {
	bits rune
	line int
}

func newDots(columns, rows int) *dots { return &dots{columns, rows, make([]dotCell, columns*rows)} }

func (d *dots) aspect() float64 {
	return float64(d.columns*dotsAcross-1) / float64(d.rows*dotsDown-1)
}

func (d *dots) column(fraction float64) int { return nearestDot(fraction, d.columns*dotsAcross) }
func (d *dots) row(fraction float64) int    { return nearestDot(1-fraction, d.rows*dotsDown) }

func nearestDot(fraction float64, count int) int {
	return min(max(int(math.Round(fraction*float64(count-1))), 0), count-1)
}

func (d *dots) draw(l line, index int, x, y axis) {
	for _, stroke := range l.strokes {
		for i, to := range stroke {
			from := stroke[max(i-1, 0)]
			column, row := d.column(x.fraction(from.x)), d.row(y.fraction(from.y))
			across, down := float64(d.column(x.fraction(to.x))-column), float64(d.row(y.fraction(to.y))-row)
			steps := max(math.Abs(across), math.Abs(down), 1)
			for step := range int(steps) + 1 {
				part := float64(step) / steps
				d.set(column+int(math.Round(across*part)), row+int(math.Round(down*part)), index)
			}
		}
	}
}

func (d *dots) set(column, row, line int) {
	cell := &d.cells[row/dotsDown*d.columns+column/dotsAcross]
	cell.bits, cell.line = cell.bits|brailleBits[row%dotsDown][column%dotsAcross], line
}

func (d *dots) text(row int, t Terminal) string {
	const emptyBraille = 0x2800
	var text strings.Builder
	for _, cell := range d.cells[row*d.columns:][:d.columns] {
		if cell.bits == 0 {
			text.WriteByte(' ')
		} else {
			text.WriteString(t.paint(string(emptyBraille+cell.bits), cell.line))
		}
	}
	return strings.TrimRight(text.String(), " ")
}
