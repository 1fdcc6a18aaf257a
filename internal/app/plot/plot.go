// Package plot is the work of `unspool plot`. It reduces rows to what a picture can show,
// in one pass and bounded memory, and draws that as text, PNG or SVG.
package plot

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/expr"
	"github.com/unspool/unspool/output"
)

// A Request says what to plot.
type Request struct {
	// Y has lists of expressions, as --select takes them. X is one, or empty for time.
	Y []string
	X string
	// Title stands above the plot.
	Title string

	xName  string
	byRows bool // the clock counts rows
}

// xColumn names the column of X, which may be among Y too.
const xColumn = "_plot_x"

// Select makes the query give the columns that [Request.Collect] needs.
func (r *Request) Select(q *catalog.Query) error {
	if len(r.Y) == 0 {
		return fault.New(fault.InvalidRequest, "plot needs --y, as in --y angular_velocity; `unspool schema` lists the fields")
	}
	selected := slices.Clone(r.Y)
	if r.X != "" {
		columns, err := expr.ParseColumns(r.X)
		if err != nil {
			return err
		}
		if len(columns) != 1 {
			return fault.New(fault.InvalidRequest, "--x takes one expression, and has %d", len(columns))
		}
		r.xName = columns[0].Name
		selected = append(selected, columns[0].String()+" as "+xColumn)
	}
	flags := map[string][]string{"select": selected}
	maps.Copy(flags, q.Flags)
	q.Flags, r.byRows = flags, q.Time == "row"
	return nil
}

// A Figure is what remains of the rows, ready to be drawn at any size.
type Figure struct {
	title, xLabel, yLabel string
	note                  string // says what is not drawn
	oneScale              bool
	lines                 []line
}

// A line is drawn as strokes, with gaps between them. A stroke of one point is a dot.
type line struct {
	label   string
	strokes [][]point
}

type point struct{ x, y float64 }

// Collect reads the rows of a query that went through [Request.Select].
func (r *Request) Collect(rows output.Rows) (*Figure, error) {
	c, err := newCollector(rows.Schema(), r)
	if err != nil {
		return nil, err
	}
	for batch, err := range rows.Batches() {
		if err != nil {
			return nil, err
		}
		err = c.add(batch)
		batch.Release()
		if err != nil {
			return nil, err
		}
	}
	if c.rows == 0 {
		return nil, fault.New(fault.InvalidRequest, "no row is selected, so there is nothing to plot; widen the window or the filter")
	}
	f := r.figure(c)
	if !slices.ContainsFunc(f.lines, func(l line) bool { return len(l.strokes) > 0 }) {
		return nil, fault.New(fault.InvalidRequest, "none of the %d rows has a finite number to plot; `unspool read` shows their values", c.rows)
	}
	return f, nil
}

func (r *Request) figure(c *collector) *Figure {
	f := &Figure{title: r.Title, oneScale: c.x != nil}
	var clock timeAxis
	if f.oneScale {
		f.xLabel = withUnit(r.xName, c.x.unit)
	} else {
		clock, f.xLabel = newTimeAxis(c.start, c.end, r.byRows)
	}
	var leaves []*node
	for _, y := range c.ys {
		leaves = y.appendLeaves(leaves)
	}
	var labels []string
	f.yLabel, labels = nameLines(leaves)
	for i, leaf := range leaves {
		l := line{label: labels[i], strokes: leaf.reducer.strokes(clock)}
		if len(l.strokes) == 0 {
			l.label += " (no values)"
		}
		f.lines = append(f.lines, l)
	}
	if c.notFinite > 0 {
		f.note = fmt.Sprintf("NaN or infinite, and not drawn: %d", c.notFinite)
	}
	return f
}

// nameLines gives the y axis what the lines share, and each line the rest.
func nameLines(leaves []*node) (axis string, labels []string) {
	if len(leaves) == 0 {
		return "", nil
	}
	first := leaves[0]
	if len(leaves) == 1 {
		return withUnit(first.name, first.unit), []string{first.name}
	}
	oneUnit := !slices.ContainsFunc(leaves, func(n *node) bool { return n.unit != first.unit })
	oneColumn := !slices.ContainsFunc(leaves, func(n *node) bool { return n.column != first.column })
	for _, leaf := range leaves {
		label := leaf.name
		if oneColumn {
			label = strings.TrimPrefix(label, first.column+".")
		}
		if !oneUnit {
			label = withUnit(label, leaf.unit)
		}
		labels = append(labels, label)
	}
	axis = "Value"
	if oneColumn {
		axis = first.column
	}
	if oneUnit {
		axis = withUnit(axis, first.unit)
	}
	return axis, labels
}

func withUnit(name, unit string) string {
	if unit == "" {
		return name
	}
	return name + " (" + unit + ")"
}

// A timeAxis turns nanoseconds into the numbers on the x axis.
type timeAxis struct {
	zero int64
	unit time.Duration
}

// earliestDate parts clocks that count from 1970 from those that count from a boot.
const earliestDate = int64(20 * 365 * 24 * time.Hour)

func newTimeAxis(start, end int64, byRows bool) (_ timeAxis, label string) {
	switch {
	case byRows:
		return timeAxis{unit: 1}, "Row"
	case start < earliestDate:
		return timeAxis{unit: time.Second}, "Time (s)"
	}
	axis, unit := timeAxis{zero: start, unit: time.Second}, "s"
	if span := time.Duration(end - start); span > 5*time.Hour {
		axis.unit, unit = time.Hour, "h"
	} else if span > 20*time.Minute {
		axis.unit, unit = time.Minute, "min"
	}
	return axis, fmt.Sprintf("Time (%s) since %s", unit, time.Unix(0, start).UTC().Format("2006-01-02 15:04:05.000 UTC"))
}

func (a timeAxis) at(t int64) float64 { return float64(t-a.zero) / float64(a.unit) }

// A collector passes each leaf of each batch to its reducer.
type collector struct {
	x  *node // nil for time
	ys []*node

	lines, rows, notFinite int
	start, end             int64

	// These are of the current batch.
	times      []int64
	xs, values []float64
	everyRow   []int
}

// marks counts the columns before the selected ones: the row number and the time.
const marks = 2

func newCollector(schema *arrow.Schema, r *Request) (*collector, error) {
	c := &collector{start: math.MaxInt64, end: math.MinInt64}
	for _, field := range schema.Fields()[marks:] {
		n := newNode(field, field.Name, field.Name, "")
		switch {
		case r.X != "" && field.Name == xColumn:
			if !isNumber(field.Type) {
				return nil, fault.New(fault.InvalidRequest, "--x must be one number, and %s is a %s; name a numeric field", r.xName, field.Type.Name())
			}
			c.x = n
		case !hasNumber(field.Type):
			return nil, fault.New(fault.InvalidRequest, "%s is %s, and holds no number to plot; `unspool schema` lists the fields", field.Name, field.Type.Name())
		default:
			c.ys = append(c.ys, n)
		}
	}
	if c.ys == nil || (r.X != "" && c.x == nil) {
		return nil, fault.New(fault.InvalidRequest, "nothing to plot against %s; give --y a field", cmp.Or(r.xName, "time"))
	}
	return c, nil
}

func (c *collector) add(batch arrow.RecordBatch) error {
	rows := int(batch.NumRows())
	if rows == 0 {
		return nil
	}
	c.rows += rows
	c.times = arrow.GetValues[int64](batch.Column(1).Data(), 1)
	c.start, c.end = min(c.start, slices.Min(c.times)), max(c.end, slices.Max(c.times))
	for len(c.everyRow) < rows {
		c.everyRow = append(c.everyRow, len(c.everyRow))
	}
	all := c.everyRow[:rows]
	if c.x != nil {
		xs := batch.Column(marks + len(c.ys))
		all = c.x.withoutNulls(xs, all)
		c.xs = gather(c.xs[:0], xs, all)
	}
	for i, y := range c.ys {
		if err := c.walk(y, batch.Column(marks+i), all); err != nil {
			return err
		}
	}
	return nil
}

// Title names a topic and its files. It leaves out a URL's query, which may hold a secret.
func Title(topic string, paths []string) string {
	source := fmt.Sprintf("%d files", len(paths))
	if len(paths) == 1 {
		source, _, _ = strings.Cut(paths[0], "?")
		source = filepath.Base(source)
	}
	if topic == "" {
		return source
	}
	return topic + " in " + source
}
