package wire

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
)

// Text makes text from a file fit a protobuf string, which must be UTF-8.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// NewFault returns nil for a nil error. One with no kind is corrupt-file.
func NewFault(err error) *Fault {
	if err == nil {
		return nil
	}
	f := fault.From(err, fault.CorruptFile)
	return &Fault{Kind: string(f.Kind), Message: Text(f.Message), Offset: f.Offset, FieldPath: each.Map(f.FieldPath, Text), RowNumber: f.RowNumber}
}

// Value returns the fault, which must not be nil, as a warning.
func (f *Fault) Value() *fault.Error {
	kind := cmp.Or(fault.Kind(f.Kind), fault.CorruptFile)
	return &fault.Error{Kind: kind, Message: f.Message, Offset: f.Offset, FieldPath: f.FieldPath, RowNumber: f.RowNumber}
}

// Err returns the fault as an error, or nil.
func (f *Fault) Err() error {
	if f == nil {
		return nil
	}
	return f.Value()
}

// NewPath is the inverse of Value, as is every other New function here.
func NewPath(p fieldpath.Path) *Path { return &Path{Names: p} }

// Value returns the path.
func (p *Path) Value() fieldpath.Path { return p.GetNames() }

// NewSelection returns nil for every field. It is a hint, so that also stands in
// for names that a protobuf string cannot hold.
func NewSelection(s fieldpath.Selection) *Selection {
	if s.IsAll() || !utf8.ValidString(strings.Join(slices.Concat(s.Paths()...), ".")) {
		return nil
	}
	return &Selection{Paths: each.Map(s.Paths(), NewPath)}
}

// Value returns the selection.
func (s *Selection) Value() fieldpath.Selection {
	if s == nil {
		return fieldpath.Selection{}
	}
	return fieldpath.Select(each.Map(s.Paths, (*Path).Value)...)
}

// NewMask returns nil for every row.
func NewMask(m scan.Mask) *Mask {
	if m.IsAll() {
		return nil
	}
	edges := make([]uint64, 0, 2*len(m.Ranges()))
	for _, r := range m.Ranges() {
		edges = append(edges, r.Start, r.End)
	}
	return &Mask{Edges: edges}
}

// Value returns the mask.
func (m *Mask) Value() scan.Mask {
	if m == nil {
		return scan.Mask{}
	}
	ranges := make([]scan.Range, len(m.Edges)/2)
	for i := range ranges {
		ranges[i] = scan.Range{Start: m.Edges[2*i], End: m.Edges[2*i+1]}
	}
	return scan.MaskOf(ranges...)
}

// NewWindow returns the window's message, or nil for nil.
func NewWindow(w *scan.Window) *Window {
	if w == nil {
		return nil
	}
	return &Window{Start: w.Start, End: w.End}
}

// Value returns the window, or nil for nil.
func (w *Window) Value() *scan.Window {
	if w == nil {
		return nil
	}
	return &scan.Window{Start: w.Start, End: w.End}
}

// NewClock returns the clock's message.
func NewClock(c scan.Clock) *Clock { return &Clock{Kind: string(c.Kind), Field: c.Field, Unit: c.Unit} }

// Value returns the clock.
func (c *Clock) Value() scan.Clock {
	return scan.Clock{Kind: scan.ClockKind(c.GetKind()), Field: c.GetField(), Unit: c.GetUnit()}
}

// NewLimits returns the limits' message.
func NewLimits(l scan.Limits) *Limits {
	return &Limits{RecordBytes: l.RecordBytes, ChunkBytes: l.ChunkBytes, Expansion: l.Expansion, Nesting: int64(l.Nesting), Columns: int64(l.Columns)}
}

// Value returns the limits, with defaults for those that are absent.
func (l *Limits) Value() scan.Limits {
	return scan.Limits{
		RecordBytes: l.GetRecordBytes(), ChunkBytes: l.GetChunkBytes(), Expansion: l.GetExpansion(),
		Nesting: int(l.GetNesting()), Columns: int(l.GetColumns()),
	}.OrDefault()
}

func newRange(r scan.Range) *Range { return &Range{Start: r.Start, End: r.End} }

func (r *Range) value() scan.Range { return scan.Range{Start: r.GetStart(), End: r.GetEnd()} }

// NewRanges returns the ranges' messages.
func NewRanges(ranges []scan.Range) []*Range { return each.Map(ranges, newRange) }

// RangeValues is the inverse of NewRanges.
func RangeValues(ranges []*Range) []scan.Range { return each.Map(ranges, (*Range).value) }

// NewSplit returns the split's message.
func NewSplit(s scan.Split) *Split {
	return &Split{
		Rows: newRange(s.Rows), Bytes: each.Map(s.Bytes, newRange),
		LogTime: NewWindow(s.LogTime), PublishTime: NewWindow(s.PublishTime),
		Columns: each.Map(s.Columns, func(b scan.Bounds) *Bounds {
			return &Bounds{Min: newValue(b.Min), Max: newValue(b.Max), NoNulls: b.NoNulls, OnlyNulls: b.OnlyNulls}
		}),
	}
}

// Value returns the split.
func (s *Split) Value() scan.Split {
	return scan.Split{
		Rows: s.Rows.value(), Bytes: each.Map(s.Bytes, (*Range).value),
		LogTime: s.LogTime.Value(), PublishTime: s.PublishTime.Value(),
		Columns: each.Map(s.Columns, func(b *Bounds) scan.Bounds {
			return scan.Bounds{Min: b.Min.value(), Max: b.Max.value(), NoNulls: b.NoNulls, OnlyNulls: b.OnlyNulls}
		}),
	}
}

func newValue(v any) *Value {
	switch v := v.(type) {
	case int64:
		return &Value{Value: &Value_Signed{v}}
	case uint64:
		return &Value{Value: &Value_Unsigned{v}}
	case float64:
		return &Value{Value: &Value_Real{v}}
	case bool:
		return &Value{Value: &Value_Truth{v}}
	case string:
		return &Value{Value: &Value_Text{[]byte(v)}}
	}
	return nil
}

func (v *Value) value() any {
	switch v := v.GetValue().(type) {
	case *Value_Signed:
		return v.Signed
	case *Value_Unsigned:
		return v.Unsigned
	case *Value_Real:
		return v.Real
	case *Value_Truth:
		return v.Truth
	case *Value_Text:
		return string(v.Text)
	}
	return nil
}
