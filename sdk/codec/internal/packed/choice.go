package packed

import (
	"fmt"

	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// This file reads the types of DDS-XTypes in which a sample chooses its members:
// unions, optional members and mutable structs. Each member is a memberStep in the
// body of the step that chooses, and is null where it is not chosen.

// A choice tells which member of a step's body a payload means.
type choice struct {
	// members has their indexes: by label in a union, and otherwise by id.
	members map[uint64]int
	// fallback is the default branch of a union, or none.
	fallback int
	// width is the bytes of a union's discriminator.
	width int
	// hasHeaders marks a mutable union.
	hasHeaders bool
}

// field adds a member of a final or an appendable struct.
func (c *compiler) field(b *block, f rostype.Field, at place) {
	if !f.Optional {
		c.value(b, f.Type, at)
		return
	}
	member := c.member(f.Type, at)
	c.value(member.items, f.Type, at)
	s := step{
		kind: optionalStep, align: 1, note: none, field: at.name,
		body: []step{member}, choice: &choice{members: map[uint64]int{uint64(f.ID): 0}},
	}
	if c.dialect.isXCDR1() {
		s.align, c.hasParameters = 4, true
	}
	c.hasChoices = true
	b.steps = append(b.steps, s)
	b.least += s.align
}

// choices adds a union or a mutable struct.
func (c *compiler) choices(b *block, t *rostype.Type, at place) {
	b.addContainer(at, 1)
	isMutable := t.Extensibility == rostype.Mutable
	pick := &choice{members: map[uint64]int{}, fallback: none, hasHeaders: isMutable}
	s := step{kind: mutableStep, align: 4, note: none, field: at.name, choice: pick}
	if t.IsUnion {
		s.kind, pick.width = unionStep, t.Fields[0].Type.Width
	}
	if !isMutable {
		s.align = c.dialect.alignment(pick.width)
	}
	if t.Placeholder {
		pick.members[0] = none
	}
	selected := 0
	for i, f := range t.Fields {
		to := c.memberPlace(at, f.Name, &selected)
		member := c.member(f.Type, to)
		c.value(member.items, f.Type, to)
		s.body = append(s.body, member)
		if !t.IsUnion {
			pick.members[uint64(f.ID)] = i
		}
		for _, label := range f.Labels {
			pick.members[label] = i
		}
		if f.IsDefault {
			pick.fallback = i
		}
	}
	c.hasChoices = true
	c.hasParameters = c.hasParameters || isMutable && c.dialect.isXCDR1()
	b.steps = append(b.steps, s)
	if !isMutable || c.dialect.isXCDR1() {
		b.least += s.align
	}
}

func (d *decoder) walkPresent(member *step, data []byte, at int) (int, error) {
	d.addCount(member, 1)
	return d.walk(member.items.steps, data, at)
}

func (d *decoder) walkOptional(s *step, data []byte, at int) (int, error) {
	member := &s.body[0]
	if d.plan.dialect.isXCDR2() {
		switch {
		case at >= len(data):
			return 0, s.cutShort()
		case data[at] == 0:
			return at + 1, d.passAbsent(member)
		case data[at] == 1:
			return d.walkPresent(member, data, at+1)
		}
		return 0, fmt.Errorf("the optional %s starts with %d, and not with 0 or 1", s.field, data[at])
	}
	h, err := d.parameterHeader(s, data, at)
	if err != nil {
		return 0, err
	}
	if _, ok := s.choice.members[h.id]; !ok {
		return 0, fmt.Errorf("the optional %s has the id %d, which is not that of its definition", s.field, h.id)
	}
	return h.end, d.walkHeaded(member, h, data)
}

func (d *decoder) walkUnion(s *step, data []byte, at int) (int, error) {
	at, err := d.walkUnionMember(s, 0, data, at)
	if err != nil {
		return 0, err
	}
	chosen, ok := s.choice.members[d.discriminator]
	if !ok {
		chosen = s.choice.fallback
	}
	for i := 1; i < len(s.body) && err == nil; i++ {
		if i == chosen {
			at, err = d.walkUnionMember(s, i, data, at)
		} else {
			err = d.passAbsent(&s.body[i])
		}
	}
	// What is left of a mutable union is a branch that the definition lacks.
	for isLast := !s.choice.hasHeaders; !isLast && err == nil; {
		var h memberHeader
		h, err = d.nextHeader(s, data, at)
		at, isLast = h.end, h.isLast
	}
	return at, err
}

// walkUnionMember walks a branch or, for i == 0, the discriminator, whose value it keeps.
// Ids are not looked at: vendors number the branches differently, and the order is fixed.
func (d *decoder) walkUnionMember(s *step, i int, data []byte, at int) (end int, err error) {
	if s.choice.hasHeaders {
		var h memberHeader
		if h, err = d.nextHeader(s, data, at); err != nil {
			return 0, err
		}
		if h.isLast || i == 0 && h.start == h.end {
			return 0, s.cutShort()
		}
		at, end, err = h.start, h.end, d.walkHeaded(&s.body[i], h, data)
	} else {
		end, err = d.walkPresent(&s.body[i], data, at)
	}
	if i == 0 && err == nil {
		d.discriminator = d.unsigned(data[at : at+s.choice.width])
	}
	return end, err
}

func (d *decoder) walkMutable(s *step, data []byte, at int) (int, error) {
	first := len(d.seen)
	d.seen = append(d.seen, make([]bool, len(s.body))...)
	for {
		h, err := d.nextHeader(s, data, at)
		if err != nil {
			return 0, err
		}
		if at = h.end; h.isLast {
			break
		}
		switch i, isKnown := s.choice.members[h.id]; {
		case !isKnown && h.mustUnderstand:
			err = unsupported("%s has a member with the id %d, which its definition lacks and its writer marks as essential", s.field, h.id)
		case !isKnown || i == none:
		case d.seen[first+i]:
			err = fmt.Errorf("it holds %s twice", s.body[i].field)
		default:
			d.seen[first+i] = true
			err = d.walkHeaded(&s.body[i], h, data)
		}
		if err != nil {
			return 0, err
		}
	}
	for i, isSeen := range d.seen[first:] {
		if isSeen {
			continue
		}
		if err := d.passAbsent(&s.body[i]); err != nil {
			return 0, err
		}
	}
	d.seen = d.seen[:first]
	return at, nil
}

// unsigned reads an integer of up to eight bytes.
func (d *decoder) unsigned(data []byte) (value uint64) {
	for i, b := range data {
		if d.bigEndian {
			value = value<<8 | uint64(b)
		} else {
			value |= uint64(b) << (8 * i)
		}
	}
	return value
}
