package explode

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op/timeline"
)

// parts are the arrays of a batch, with its structs taken apart, by what becomes of them.
type parts struct {
	structs, repeated []part
	lists             []list
}

// A part is an array, and the builder of what it gives.
type part struct {
	values arrow.Array
	to     *column.Builder
	size   func(from, to int) int
}

// add takes a field. Its parents are those of the structs around it that have nulls.
func (p *parts) add(to *column.Builder, values arrow.Array, field string, lists fieldpath.Selection, parents []arrow.Array) {
	inside, has := lists.Child(field)
	if !has {
		inside = fieldpath.Select()
	}
	if values.NullN() > 0 {
		parents = append(slices.Clip(parents), values)
	}
	switch group, isStruct := values.(*array.Struct); {
	case isStruct:
		p.structs = append(p.structs, part{values: values, to: to})
		for i, f := range group.DataType().(*arrow.StructType).Fields() {
			p.add(to.Child(i), group.Field(i), f.Name, inside, parents)
		}
	case has:
		all := values.(array.ListLike)
		items := all.ListValues()
		p.lists = append(p.lists, list{part{items, to, timeline.Sizer(items)}, all, parents, nullSize(items.DataType())})
	default:
		p.repeated = append(p.repeated, part{values, to, timeline.Sizer(values)})
	}
}

// measure returns how many rows one gives, and about how many bytes.
func (p *parts) measure(row int) (count, size int) {
	const itemNumberSize = 8
	each := itemNumberSize
	for i := range p.lists {
		l := &p.lists[i]
		from, to := l.span(row)
		count, each = max(count, to-from), each+l.nullSize
		size += l.size(from, to) - (to-from)*l.nullSize
	}
	for i := range p.repeated {
		each += p.repeated[i].size(row, row+1)
	}
	return count, size + count*each
}

// append adds what the rows from first on give.
func (p *parts) append(first int, counts []int, total int) {
	for _, l := range p.lists {
		l.appendItems(first, counts)
	}
	for _, r := range p.repeated {
		r.repeat(first, counts, total)
	}
	for _, s := range p.structs {
		s.to.Advance(total)
		s.repeatNulls(first, counts)
	}
}

func (p part) repeat(first int, counts []int, total int) {
	fixed, isFixed := p.values.DataType().(arrow.FixedWidthDataType)
	if !isFixed || fixed.BitWidth() < 8 {
		for i, count := range counts {
			for range count {
				p.to.AppendRange(p.values, first+i, first+i+1)
			}
		}
		return
	}
	width, data := fixed.Bytes(), p.values.Data()
	values, out := data.Buffers()[1].Bytes()[(data.Offset()+first)*width:], p.to.Extend(total)
	for i, count := range counts {
		run := out[:count*width]
		for done := copy(run, values[i*width:][:width]); done < len(run); {
			done += copy(run[done:], run[:done])
		}
		out = out[len(run):]
	}
	p.repeatNulls(first, counts)
}

func (p part) repeatNulls(first int, counts []int) {
	if p.values.NullN() == 0 {
		return
	}
	at := 0
	for i, count := range counts {
		if p.values.IsNull(first + i) {
			for item := range count {
				p.to.SetNull(at + item)
			}
		}
		at += count
	}
}

// A list is one that is exploded. Its part is the items.
type list struct {
	part
	all array.ListLike
	// A row has no items if it is null in any of these.
	nullable []arrow.Array
	nullSize int
}

func (l *list) span(row int) (from, to int) {
	for _, level := range l.nullable {
		if level.IsNull(row) {
			return 0, 0
		}
	}
	start, end := l.all.ValueOffsets(row)
	return int(start), int(end)
}

// appendItems copies items that lie side by side at once, and pads a row that has too few.
func (l *list) appendItems(first int, counts []int) {
	var start, end int
	for i, count := range counts {
		from, to := l.span(first + i)
		if from != end {
			l.to.AppendRange(l.values, start, end)
			start = from
		}
		end = to
		for range count - (to - from) {
			l.to.AppendRange(l.values, start, end)
			l.to.AppendNull()
			start = end
		}
	}
	l.to.AppendRange(l.values, start, end)
}

// nullSize returns the bytes that padding takes.
func nullSize(t arrow.DataType) (size int) {
	switch t := t.(type) {
	case *arrow.StructType:
		for _, f := range t.Fields() {
			size += nullSize(f.Type)
		}
		return size
	case *arrow.FixedSizeListType:
		return int(t.Len()) * nullSize(t.Elem())
	case arrow.FixedWidthDataType:
		return max(1, t.Bytes())
	}
	return arrow.Int32SizeBytes
}
