package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const witnessBytes = 256

// errTooEarly is the outcome of looking for the layout of a growing file that does not
// show it yet.
var errTooEarly = errors.New("the file has too few lines")

// A growingTable is the whole lines that a file has gained since a position.
type growingTable struct {
	*table
	// end is zero while the file is too short to show its table.
	end state
}

func openGrowing(ctx context.Context, t *table, src sdk.Source, o *options, from []byte) (sdk.File, error) {
	g := &growingTable{table: t}
	if err := sdk.UnmarshalState(stateVersion, from, &g.end); err != nil {
		return nil, err
	}
	var err error
	// Zeros at the end may be room that the writer has set aside.
	if t.text, err = openText(ctx, src, cmp.Or(g.end.encoding(), fixedOrder(src, o.encoding)), sdk.Config{}); err != nil {
		return nil, err
	}
	if t.text.cut, t.growing = false, true; len(from) == 0 {
		err = g.guess(ctx, o)
	} else {
		err = g.resume(o)
	}
	if errors.Is(err, errTooEarly) {
		return &growingTable{table: t}, nil
	} else if err != nil {
		return nil, err
	}
	if err := g.passRows(ctx); err != nil {
		return nil, err
	}
	t.topic.Rows = &g.end.Rows
	t.widen(o.widen)
	t.findClock()
	return g, t.describe(src.Name())
}

// fixedOrder replaces an encoding that needs the file's first bytes.
func fixedOrder(src sdk.Source, chosen encoding.Encoding) encoding.Encoding {
	if chosen != encodingNamed("utf16") {
		return chosen
	}
	var mark [2]byte
	if n, _ := src.ReadAt(mark[:], 0); string(mark[:n]) == "\xfe\xff" { // The next read meets the error.
		return encodingNamed("utf16be")
	}
	return encodingNamed("utf16le")
}

func (g *growingTable) guess(ctx context.Context, o *options) error {
	if err := g.findLayout(o); err != nil {
		return err
	}
	unwidened := *o
	unwidened.widen = nil
	if err := g.findTypes(ctx, &unwidened); err != nil {
		return err
	}
	g.end = g.state()
	return nil
}

func (g *growingTable) resume(o *options) error {
	// While the lines that show the layout are still coming, they may show another.
	if g.end.Line < g.end.FirstLine+outlineLines && g.end.Offset < headBytes {
		again := *g.table
		if err := again.findLayout(o); err != nil && !errors.Is(err, errTooEarly) {
			return err
		} else if err == nil && !g.end.hasLayoutOf(&again) {
			return fault.New(fault.InvalidRequest, "its first lines were misjudged: by now the table turns out to start at line %d, with %d columns; "+
				"set --option skip, separator or header, and start a new checkpoint", again.start.line, len(again.fields))
		}
	}
	g.restore(&g.end)
	return nil
}

// passRows counts the rows up to the last line end, and makes that the end of the text.
func (g *growingTable) passRows(ctx context.Context) error {
	end := &g.end
	if end.Offset == 0 {
		var err error
		if end.Offset, err = g.text.storedOffset(g.start.offset); err != nil {
			return err
		}
	}
	c := rowCounter{table: g.table, parser: newParser(g.nulls), odd: g.oddStarts()}
	for b, err := range g.blocks(sampleBlock) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		end.Rows, end.Line = end.Rows+c.count(b.data), end.Line+g.countLines(b.data)
		end.Offset += g.text.storedBytes(b.data)
		column.Free(b.data)
	}
	g.text.size = end.Offset
	return nil
}

// A rowCounter counts the records that have a row number, and parses only the unusual ones.
type rowCounter struct {
	*table
	parser parser
	record record
	odd    [256]bool
}

func (c *rowCounter) count(data []byte) (rows uint64) {
	isPlain := c.quote == noQuote || bytes.IndexByte(data, c.quote) < 0
	for at := 0; at < len(data); {
		line := data[at : at+bytes.IndexByte(data[at:], c.newline)+1]
		first := line[0]
		if !isPlain && first == c.quote {
			first = line[1]
		}
		if !c.odd[first] && first != c.separator && (isPlain || first != c.quote && c.openQuote(line) < 0) {
			at, rows = at+len(line), rows+1
		} else if at = c.split(&c.record, data, at, len(c.fields)); c.classify(&c.parser, &c.record, false) != notRow {
			rows++
		}
	}
	return rows
}

func (g *growingTable) Topics(ctx context.Context) ([]sdk.Topic, error) {
	if g.end.Offset == 0 {
		return nil, nil
	}
	return g.table.Topics(ctx)
}

func (g *growingTable) Position(context.Context) (p sdk.Position, err error) {
	if p.Offset = g.end.Offset; p.Offset == 0 {
		return p, nil
	}
	end := uint64(p.Offset)
	p.Witness = []scan.Range{{End: min(end, 4*witnessBytes)}, {Start: end - min(end, witnessBytes), End: end}}
	p.State, err = sdk.MarshalState(stateVersion, g.end)
	return p, err
}

// showsTable reports whether more lines are unlikely to change the outline. Text alone
// may be titles, so it takes more of it, unless the user has said where the table starts.
func (o *outline) showsTable(opts *options) bool {
	hasValues := slices.ContainsFunc(o.rows, func(l *line) bool { return l.countOf(valueCell) > 0 && l.count >= o.typical })
	return hasValues || len(o.lines) >= fewLines || len(o.rows) > 0 && opts.header != nil
}

// storedBytes returns how many bytes of the file some of its text takes.
func (t text) storedBytes(decoded []byte) (n int64) {
	if t.encoding == nil {
		return int64(len(decoded))
	}
	unit := t.unitBytes()
	for _, r := range string(decoded) {
		if n += unit; unit == 2 && utf16.RuneLen(r) == 2 {
			n += unit
		}
	}
	return n
}

// storedOffset returns where in the file the first n bytes of UTF-8 end.
func (t text) storedOffset(n int64) (int64, error) {
	if t.encoding == nil || n == 0 {
		return n, nil
	}
	data, _, err := readMore(t.from(0), nil, int(n))
	if err != nil {
		return 0, err
	}
	defer column.Free(data)
	return t.storedBytes(data), nil
}

// encodingName is the inverse of [encodingNamed].
func encodingName(e encoding.Encoding) string {
	for _, name := range []string{"utf16le", "utf16be", "utf32le", "utf32be"} {
		if e == encodingNamed(name) {
			return name
		}
	}
	return fmt.Sprint(cmp.Or(e, unicode.UTF8))
}
