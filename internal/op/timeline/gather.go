package timeline

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
)

// A gatherer makes one array of rows from many blocks. It notes where they are, and
// copies them later, a column at a time.
type gatherer struct {
	builder     *column.Builder
	rows, bytes int
	nullBytes   int

	// The sources are borrowed until the next settle.
	sources []arrow.Array
	numbers map[*block]int32
	recent  *block
	number  int32
	spans   []span
}

// A span is count rows of a source, or nulls.
type span struct{ source, from, count int32 }

const noSource = -1

func newGatherer(t *arrow.StructType) *gatherer {
	g := &gatherer{builder: column.NewBuilder(t), numbers: map[*block]int32{}}
	g.builder.AppendNull()
	g.nullBytes = g.builder.Size()
	g.builder.Release()
	return g
}

func (g *gatherer) add(b *block, from, to int) {
	if b != g.recent {
		number, known := g.numbers[b]
		if !known {
			number = int32(len(g.sources))
			g.numbers[b], g.sources = number, append(g.sources, b.Struct)
		}
		g.recent, g.number = b, number
	}
	g.note(span{g.number, int32(from), int32(to - from)}, b.sizer.of(from, to))
}

func (g *gatherer) addNull() { g.note(span{noSource, 0, 1}, g.nullBytes) }

func (g *gatherer) note(s span, bytes int) {
	g.rows, g.bytes = g.rows+int(s.count), g.bytes+bytes
	if n := len(g.spans); n > 0 {
		if last := &g.spans[n-1]; last.source == s.source && (s.source == noSource || last.from+last.count == s.from) {
			last.count += s.count
			return
		}
	}
	g.spans = append(g.spans, s)
}

// settle copies the rows noted so far, after which their blocks may be released.
func (g *gatherer) settle() {
	if len(g.spans) > 0 {
		copySpans(g.builder, g.sources, g.spans)
	}
	g.forget()
}

func (g *gatherer) forget() {
	clear(g.sources)
	clear(g.numbers)
	g.sources, g.spans, g.recent = g.sources[:0], g.spans[:0], nil
}

func (g *gatherer) finish() *array.Struct {
	g.settle()
	g.rows, g.bytes = 0, 0
	return g.builder.Finish().(*array.Struct)
}

func (g *gatherer) discard() {
	g.forget()
	g.rows, g.bytes = 0, 0
	g.builder.Release()
}

// permuted consumes b, and returns its rows in the given order. The gatherer must be empty.
func (g *gatherer) permuted(b *block, order []int32) *array.Struct {
	defer b.Release()
	for _, row := range order {
		g.add(b, int(row), int(row)+1)
	}
	return g.finish()
}

// timeOrder returns the positions of the times, earliest first, and equal ones as they come.
func timeOrder(times []int64) []int32 {
	order := make([]int32, len(times))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(times[a], times[b]), int(a-b)) })
	return order
}

func copySpans(b *column.Builder, sources []arrow.Array, spans []span) {
	first, rows := b.Len(), 0
	for _, s := range spans {
		rows += int(s.count)
	}
	switch t := b.Type().(type) {
	case *arrow.StructType:
		children := make([]arrow.Array, len(sources))
		for field := range t.NumFields() {
			for i, source := range sources {
				children[i] = source.(*array.Struct).Field(field)
			}
			copySpans(b.Child(field), children, spans)
		}
		b.Advance(rows)
	case *arrow.FixedSizeListType:
		copyItems(b.Child(0), sources, spans, t.Len())
		b.Advance(rows)
	default:
		fixed, isFixed := t.(arrow.FixedWidthDataType)
		if !isFixed || t.ID() == arrow.BOOL || fixed.Bytes() == 0 {
			copyEach(b, sources, spans)
			return
		}
		copyFixed(b.Extend(rows), sources, spans, fixed.Bytes())
	}
	copyNulls(b, first, sources, spans)
}

func copyItems(b *column.Builder, lists []arrow.Array, spans []span, width int32) {
	items, scaled := make([]arrow.Array, len(lists)), make([]span, len(spans))
	for i, list := range lists {
		items[i] = list.(*array.FixedSizeList).ListValues()
	}
	for i, s := range spans {
		if s.source != noSource {
			s.from += int32(lists[s.source].Data().Offset())
		}
		scaled[i] = span{s.source, s.from * width, s.count * width}
	}
	if width > 0 {
		copySpans(b, items, scaled)
	}
}

func copyEach(b *column.Builder, sources []arrow.Array, spans []span) {
	for _, s := range spans {
		if s.source != noSource {
			b.AppendRange(sources[s.source], int(s.from), int(s.from+s.count))
			continue
		}
		for range s.count {
			b.AppendNull()
		}
	}
}

func copyFixed(out []byte, sources []arrow.Array, spans []span, width int) {
	values := make([][]byte, len(sources))
	for i, source := range sources {
		values[i] = source.Data().Buffers()[1].Bytes()[source.Data().Offset()*width:]
	}
	for _, s := range spans {
		size := int(s.count) * width
		switch {
		case s.source == noSource:
			clear(out[:size])
		case size == 8:
			*(*[8]byte)(out) = [8]byte(values[s.source][int(s.from)*width:])
		default:
			copy(out[:size], values[s.source][int(s.from)*width:])
		}
		out = out[size:]
	}
}

func copyNulls(b *column.Builder, at int, sources []arrow.Array, spans []span) {
	someNull := slices.ContainsFunc(sources, func(source arrow.Array) bool { return source.NullN() > 0 })
	for _, s := range spans {
		if s.source == noSource || someNull && sources[s.source].NullN() > 0 {
			for i := range int(s.count) {
				if s.source == noSource || sources[s.source].IsNull(int(s.from)+i) {
					b.SetNull(at + i)
				}
			}
		}
		at += int(s.count)
	}
}
