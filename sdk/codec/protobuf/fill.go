package protobuf

import (
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/unspool/unspool/core/column"
)

// fillStructs appends n values of the message s, from its occurrences. The fields of the
// rows in nulls, which have no occurrences, become null.
func (d *decoder) fillStructs(s *slot, out *column.Builder, n int, nulls []int) error {
	for _, child := range s.children {
		if child.choice != nil {
			child.choice.member = nil
		}
	}
	for i, child := range s.selected {
		child.prepare(out.Child(i), n)
	}
	for _, p := range s.occurrences {
		if err := s.scan(p.data, p.row); err != nil {
			return err
		}
	}
	for i, child := range s.selected {
		if err := d.fill(child, out.Child(i), n, nulls); err != nil {
			return err
		}
	}
	out.Advance(n)
	return nil
}

// isVerbatim reports whether the column holds the 64 bits that the wire does.
func (f *field) isVerbatim() bool {
	return f.wire == protowire.Fixed64Type || f.kind == protoreflect.Int64Kind || f.kind == protoreflect.Uint64Kind
}

// prepare makes s ready to collect n rows for out.
func (s *slot) prepare(out *column.Builder, n int) {
	switch {
	case s.repeated:
		s.counts, s.scratch, s.items = zeroed(s.counts, n), s.scratch[:0], out.Child(0)
	case s.isVerbatim():
		s.isSet, s.numbers = zeroed(s.isSet, n), column.Extend[uint64](out, n)
		clear(s.numbers)
	case s.isNumeric():
		s.isSet, s.scratch = zeroed(s.isSet, n), zeroed(s.scratch, n)
		s.numbers = s.scratch
	}
}

// fill turns the n rows that s has collected into values of out. nulls are the rows
// in which its parent is null.
func (d *decoder) fill(s *slot, out *column.Builder, n int, nulls []int) (err error) {
	if s.hasPresence {
		nulls = s.unsetRows(n)
	}
	switch {
	case s.repeated:
		err = d.fillLists(s, out)
	case s.isStruct:
		err = d.fillStructs(s, out, n, nulls)
	case !s.isNumeric():
		s.fillBytes(out, n)
	case !s.isVerbatim():
		s.appendNumbers(out, s.numbers)
	}
	if err != nil {
		return err
	}
	first := out.Len() - n
	for _, row := range nulls {
		out.SetNull(first + row)
	}
	return nil
}

func (s *slot) unsetRows(n int) []int {
	if !s.isNumeric() {
		s.isSet = zeroed(s.isSet, n)
		for _, p := range s.occurrences {
			s.isSet[p.row] = true
		}
	}
	s.nulls = s.nulls[:0]
	for row, isSet := range s.isSet {
		if !isSet {
			s.nulls = append(s.nulls, row)
		}
	}
	return s.nulls
}

func (d *decoder) fillLists(s *slot, out *column.Builder) error {
	if s.isMap {
		if err := d.dropReplacedEntries(s); err != nil {
			return err
		}
	}
	// From here on, each item is a row of its own.
	for i := range s.occurrences {
		s.counts[s.occurrences[i].row]++
		s.occurrences[i].row = i
	}
	n := len(s.occurrences) + len(s.scratch)
	if err := d.spend(s, n); err != nil {
		return err
	}
	switch {
	case s.isStruct:
		if err := d.fillStructs(s, s.items, n, nil); err != nil {
			return err
		}
	case s.wire == protowire.VarintType:
		s.appendNumbers(s.items, s.scratch)
	case !s.isNumeric():
		s.fillBytes(s.items, n)
	}
	end := s.items.Len()
	if end > math.MaxInt32 {
		return tooLarge()
	}
	for _, count := range s.counts {
		end -= count
	}
	for _, count := range s.counts {
		end += count
		out.EndListAt(end)
	}
	return nil
}

// fillBytes appends n strings or binary values. The last occurrence in a row counts, except
// that those of a message are joined, which is how the wire format merges them.
func (s *slot) fillBytes(out *column.Builder, n int) {
	s.texts = zeroed(s.texts, n)
	defer clear(s.texts)
	isMessage := s.isMessage()
	for _, p := range s.occurrences {
		if isMessage && len(s.texts[p.row]) > 0 {
			s.texts[p.row] = append(s.texts[p.row], p.data...)
		} else {
			s.texts[p.row] = slices.Clip(p.data) // so that append copies it
		}
	}
	if s.kind == protoreflect.StringKind {
		out.AppendTexts(s.texts)
		return
	}
	for _, data := range s.texts {
		out.AppendBytes(data)
	}
}

func (s *slot) appendNumbers(out *column.Builder, numbers []uint64) {
	switch s.kind {
	case protoreflect.EnumKind:
		for _, v := range numbers {
			s.enum.Append(out, int64(int32(v)))
		}
	case protoreflect.BoolKind:
		appendNormalized[uint8](s.field, out, numbers)
	case protoreflect.Sint32Kind:
		appendNormalized[uint32](s.field, out, numbers)
	case protoreflect.Sint64Kind:
		appendNormalized[uint64](s.field, out, numbers)
	case protoreflect.Int64Kind, protoreflect.Uint64Kind:
		copy(column.Extend[uint64](out, len(numbers)), numbers)
	default:
		values := column.Extend[uint32](out, len(numbers))
		for i, v := range numbers {
			values[i] = uint32(v)
		}
	}
}

func appendNormalized[T uint8 | uint32 | uint64](f *field, out *column.Builder, numbers []uint64) {
	values := column.Extend[T](out, len(numbers))
	for i, v := range numbers {
		values[i] = T(f.normalize(v))
	}
}
