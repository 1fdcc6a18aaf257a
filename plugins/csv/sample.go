package csv

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const (
	// A file up to smallFile is sampled whole. Of a larger one it is the first
	// sampleBlock, or up to maxEmptySample while a column is empty, and probes of the rest.
	smallFile      = 4 << 20
	sampleBlock    = 512 << 10
	maxEmptySample = 32 << 20
	probes         = 16
	probeBytes     = 16 << 10
)

// A sampler guesses a table's types.
type sampler struct {
	*table
	options *options
	parser  parser
	record  record
	guesses []guess
	// onlyEmpty leaves alone the columns that have a value.
	onlyEmpty bool

	rows        uint64
	bytes       int64
	spansLines  bool
	endIsUnsure bool
}

func (t *table) findTypes(ctx context.Context, o *options) error {
	if err := t.chooseTypes(o.types); err != nil {
		return err
	}
	s := &sampler{table: t, options: o, parser: newParser(t.nulls), guesses: make([]guess, len(t.fields))}
	whole, err := s.readStart(ctx)
	if err != nil {
		return err
	}
	if cells := s.rows * uint64(len(t.fields)); cells > uint64(t.limits.Expanded(s.bytes))/8 {
		return fault.New(fault.LimitExceeded, "%d bytes of short rows would fill %d cells; raise --max-expansion", s.bytes, cells)
	}
	// A probe cannot tell whether it starts inside quotes.
	if !whole && !s.spansLines && o.sample == 0 {
		if err := s.probe(); err != nil {
			return err
		}
	}
	s.settle()
	if whole && !s.endIsUnsure {
		t.topic.Rows = &s.rows
	}
	if whole && s.rows == 0 {
		t.typeEmptyTable()
	}
	t.widen(o.widen)
	t.findClock()
	return nil
}

func (t *table) findClock() {
	if k := t.fields[0].kind; t.startsWithEpoch && (k == intKind || k == floatKind) {
		t.topic.Clock = scan.Clock{Kind: scan.FieldTime, Field: []string{t.fields[0].name}}
	}
}

func (t *table) chooseTypes(types map[string]kind) error {
	unused := maps.Clone(types)
	delete(unused, "*")
	for i := range t.fields {
		f := &t.fields[i]
		if f.kind, f.chosen = types[f.name]; !f.chosen {
			f.kind, f.chosen = types["*"]
		}
		delete(unused, f.name)
	}
	if len(unused) > 0 {
		return fault.New(fault.InvalidRequest, "option types names %q, which is no column of the file; `unspool schema` lists them",
			slices.Sorted(maps.Keys(unused))[0])
	}
	return nil
}

// typeEmptyTable makes numbers of the columns, so that any of them can be the clock.
func (t *table) typeEmptyTable() {
	for i := range t.fields {
		switch f := &t.fields[i]; {
		case f.chosen:
		case i < 2 && t.isOwnOutput():
			f.kind = intKind
		default:
			f.kind = floatKind
		}
	}
}

// widen applies [sdk.WidenOption] to the columns whose sampled values fit.
func (t *table) widen(types map[string]kind) {
	for i := range t.fields {
		f := &t.fields[i]
		k, named := types[f.name]
		switch {
		case !named:
		case f.alsoFits == sdk.FitsAny || f.alsoFits == k.String():
			f.kind = k
		case k == textKind && !f.chosen && f.kind != textKind:
			f.kind, f.doubt = k, ""
		}
	}
}

// readStart reports whether it saw every cell of the file.
func (s *sampler) readStart(ctx context.Context) (whole bool, err error) {
	enough := cmp.Or(s.options.sample, sampleBlock/2)
	if s.options.sample == 0 && s.text.size <= smallFile {
		enough = 3 * smallFile
	}
	for b, err := range s.blocks(int(min(2*min(enough, sampleBlock), sampleBlock))) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return false, err
		}
		if s.bytes >= enough {
			s.onlyEmpty = true
			if s.options.sample != 0 || s.bytes >= maxEmptySample || !slices.ContainsFunc(s.guesses, func(g guess) bool { return g.isEmpty() }) {
				column.Free(b.data)
				return false, nil
			}
		}
		s.readBlock(b)
		column.Free(b.data)
	}
	return !s.onlyEmpty, nil
}

func (s *sampler) readBlock(b block) {
	var open []int
	for i := range s.guesses {
		if !s.onlyEmpty || s.guesses[i].isEmpty() {
			open = append(open, i)
		}
	}
	records, next := int64(0), b.line
	for at := 0; at < len(b.data); records++ {
		at = s.split(&s.record, b.data, at, len(s.fields))
		here := place{line: next}
		next += s.countLines(s.record.raw)
		last := b.unfinished && at == len(b.data)
		if last {
			// Whether the line is cut depends on the types of the lines before it.
			s.settle()
		}
		v := s.classify(&s.parser, &s.record, last)
		s.endIsUnsure = v == cutShort || v == openQuote
		if v != notRow {
			s.rows++
		}
		if v != soundRow {
			continue
		}
		for _, i := range open {
			if i >= len(s.record.cells) {
				break
			}
			s.guesses[i].observe(&s.parser, s.record.cells[i].value(), here)
		}
	}
	s.bytes += int64(len(b.data))
	s.spansLines = s.spansLines || records != next-b.line
}

// probe samples short runs of rows up to the end of the file, for the column that is
// 0 until the robot moves and the date that is 01/02 until the 13th.
func (s *sampler) probe() error {
	size := s.text.size
	for i := range int64(probes) {
		offset := max(0, size/probes*(i+1)-probeBytes+2*probes) &^ 3
		data, _, err := readMore(s.text.from(offset), nil, probeBytes)
		if err != nil {
			return err
		}
		lines := data[:bytes.LastIndexByte(data, s.newline)+1]
		for at := bytes.IndexByte(lines, s.newline) + 1; at < len(lines) && offset > 4*s.start.offset; {
			here := place{offset: offset + int64(at)}
			at = s.split(&s.record, lines, at, len(s.fields))
			if s.record.count < len(s.fields) || s.classify(&s.parser, &s.record, false) != soundRow {
				continue
			}
			for k, c := range s.record.cells {
				s.guesses[k].observe(&s.parser, c.value(), here)
			}
		}
		column.Free(data)
	}
	return nil
}

func (s *sampler) settle() {
	c := convention{options: s.options, separator: s.separator}
	for i := range s.guesses {
		c.proven |= s.guesses[i].proves()
	}
	for i := range s.fields {
		c.settle(&s.fields[i], &s.guesses[i])
	}
}
