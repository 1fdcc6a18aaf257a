package protobuf

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
)

// A slot collects what one field holds in the rows of a step.
//
// Decoding goes a level at a time. One pass over all occurrences of a message sorts
// their contents into its children's slots: numbers by row, anything longer as
// occurrences. Each child then becomes a column, by a pass of its own if it is a message.
// So field order does not matter, a later number overwrites an earlier one, and the
// occurrences of a message merge because they write to the same row.
type slot struct {
	// ops says what to do with a value of each wire type.
	ops [8]op
	// numbers has the wire value of each row, or of each item if the field is
	// repeated. It is scratch, or the column itself where that has the same bits.
	numbers     []uint64
	isSet       []bool       // by row, for a number that is not repeated
	counts      []int        // by row, for a repeated field
	occurrences []occurrence // in the order of their rows
	// items is the builder that repeated fixed-width numbers are copied to.
	items  *column.Builder
	choice *choice

	*field
	children []*slot // beside field.fields
	selected []*slot
	// doubles has, by field number, the children that take a fixed 64 bits as they are.
	doubles [16]*slot
	// weight is about the most bytes that one value adds to the columns, leaving
	// aside lists' items and what is copied from the payload.
	weight int64

	scratch []uint64
	nulls   []int
	texts   [][]byte
}

// An occurrence is one encoded value of a string, bytes or message field.
type occurrence struct {
	data []byte
	row  int
}

// A choice is the member of a oneof that came last, and in which row.
type choice struct {
	member *slot
	row    int
}

type op uint8

const (
	opSkip op = iota
	opCheck
	opSet
	opPart
	opItem
	opPacked
)

// newSlot returns the slot of a field that is selected, at least in part.
func newSlot(f *field, selection fieldpath.Selection) *slot {
	s := &slot{field: f, weight: 8}
	switch {
	case !f.isNumeric():
		s.ops[f.wire] = opPart
	case f.repeated:
		s.ops[f.wire], s.ops[protowire.BytesType] = opItem, opPacked
	default:
		s.ops[f.wire] = opSet
	}
	if f.enum != nil {
		s.weight += int64(f.enum.Longest())
	}
	if f.isMap {
		selection = fieldpath.Selection{}
	}
	choices := map[int]*choice{}
	for _, member := range f.fields {
		var child *slot
		if inner, ok := selection.Child(member.name); ok {
			child = newSlot(member, inner)
			s.selected = append(s.selected, child)
			s.weight += child.weightInParent()
		} else {
			child = unselectedSlot(member)
		}
		if member.oneof > 0 && choices[member.oneof] == nil {
			choices[member.oneof] = &choice{}
		}
		child.choice = choices[member.oneof]
		if child.ops[protowire.Fixed64Type] == opSet && child.choice == nil && member.number < uint64(len(s.doubles)) {
			s.doubles[member.number] = child
		}
		s.children = append(s.children, child)
	}
	return s
}

// unselectedSlot returns a slot that keeps nothing. Its values are still checked,
// and still displace the other members of a oneof.
func unselectedSlot(f *field) *slot {
	s := &slot{field: f}
	s.ops[f.wire] = opCheck
	if f.repeated && f.isNumeric() {
		s.ops[protowire.BytesType] = opCheck
	}
	return s
}

func (s *slot) weightInParent() int64 {
	if s.repeated {
		return 8
	}
	return s.weight
}

// choose makes s the member of its oneof that the row holds.
func (s *slot) choose(row int) error {
	last := *s.choice
	*s.choice = choice{s, row}
	if last.member == nil || last.member == s || last.row != row {
		return nil
	}
	return last.member.unset(row)
}

// unset drops the value of a row, which is the latest one.
func (s *slot) unset(row int) error {
	if s.ops[s.wire] == opSet {
		s.isSet[row], s.numbers[row] = false, 0
	}
	for n := len(s.occurrences) - 1; n >= 0 && s.occurrences[n].row == row; n-- {
		if err := s.checkValue(s.occurrences[n].data); err != nil {
			return err
		}
		s.occurrences[n], s.occurrences = occurrence{}, s.occurrences[:n]
	}
	return nil
}

// forget drops every reference to the payloads and the table.
func (s *slot) forget() {
	clear(s.occurrences)
	s.occurrences, s.numbers, s.items = s.occurrences[:0], nil, nil
	for _, child := range s.selected {
		child.forget()
	}
}

// zeroed returns n zeros, in s if it has room.
func zeroed[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+n/4)
	}
	clear(s[:n])
	return s[:n]
}
