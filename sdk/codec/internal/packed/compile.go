package packed

import (
	"errors"
	"sync"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

type compiler struct {
	*plan
	rootType *rostype.Type
	// allowsAbsent makes a step of each member that a sample may lack.
	allowsAbsent bool
	// hasVersions is set once a struct is found that may be of another version.
	hasVersions bool
	// err is the first reason why the type has no certain layout in the dialect.
	err error
}

// A place is where a value goes.
type place struct {
	column int
	fields fieldpath.Selection
	name   *fieldName
	// isOpenEnded marks a struct whose members end where the payload does.
	isOpenEnded bool
}

func compile(root *rostype.Type, fields fieldpath.Selection, d dialect, limits scan.Limits, allowsAbsent bool) (*plan, error) {
	p := &plan{dialect: d, limits: limits, columns: []columnPath{{}}, isOpenEnded: d.isXCDR1() && isOpenEnded(root)}
	p.decoders.New = func() any { return newDecoder(p) }
	c := compiler{plan: p, rootType: root, allowsAbsent: allowsAbsent}
	if isMutable := root.Extensibility == rostype.Mutable; isMutable != d.isMutable() {
		return nil, unsupported("the CDR header and the definition of %s disagree on whether it is mutable", root.Name)
	}
	if d.isXCDR2() && c.isDelimited(root) != d.isDelimited() {
		return nil, errors.New("its XCDR2 header and its definition disagree on whether the type is appendable")
	}
	c.value(&p.root, root, place{fields: fields, isOpenEnded: p.isOpenEnded})
	if c.hasVersions && !allowsAbsent {
		p.shorter = sync.OnceValues(func() (*plan, error) { return compile(root, fields, d, limits, true) })
	}
	return p, c.err
}

// value adds the layout of one value of type t to b.
func (c *compiler) value(b *block, t *rostype.Type, at place) {
	switch {
	case t.Kind == rostype.Scalar:
		c.scalars(b, t, 1, at)
	case t.Kind == rostype.String && c.dialect == ros1:
		c.counted(b, step{kind: textStep}, at)
	case t.Kind == rostype.String:
		c.counted(b, step{kind: cTextStep}, at)
	case t.Kind == rostype.WideString:
		c.counted(b, step{kind: wideTextStep}, at)
	case c.isDelimited(t):
		outer := b.steps
		b.steps = nil
		c.composite(b, t, at)
		s := step{kind: delimitedStep, align: 4, note: none, body: b.steps, field: at.name}
		if t.Kind == rostype.Struct {
			s.kind = appendableStep
		}
		outer = append(outer, s)
		b.steps = outer
		b.least += 4
	default:
		c.composite(b, t, at)
	}
}

func (c *compiler) composite(b *block, t *rostype.Type, at place) {
	switch {
	case t.IsUnion || t.Extensibility == rostype.Mutable:
		c.choices(b, t, at)
	case t.Kind == rostype.Struct:
		c.members(b, t, at)
	case t.Kind == rostype.Array:
		c.array(b, t, at)
	case t.IsBinary():
		c.counted(b, step{kind: binaryStep}, at)
	default:
		s := c.list(sequenceStep, t.Elem, c.child(at, 0))
		s.size = t.Elem.Width
		c.counted(b, s, at)
	}
}

func (c *compiler) members(b *block, t *rostype.Type, at place) {
	b.addContainer(at, 1)
	if t.Placeholder {
		c.scalars(b, rostype.Primitive("uint8"), 1, place{column: none, name: at.name})
	}
	hasVersions := at.isOpenEnded || c.isDelimited(t)
	c.hasVersions = c.hasVersions || hasVersions
	selected := 0
	for i, f := range t.Fields {
		member := c.memberPlace(at, f.Name, &selected)
		member.isOpenEnded = at.isOpenEnded && !f.Optional && f.Type.Extensibility == rostype.Appendable
		// All versions of a struct have its first member.
		if c.allowsAbsent && hasVersions && i > 0 {
			s := c.member(f.Type, member)
			c.field(s.items, f, member)
			b.steps = append(b.steps, s)
		} else {
			c.field(b, f, member)
		}
	}
}

// memberPlace returns the place of a struct's next member, and counts it if it is selected.
func (c *compiler) memberPlace(parent place, name string, selected *int) place {
	member := place{column: none}
	if fields, ok := parent.fields.Child(name); ok {
		member = c.child(parent, *selected)
		member.fields, member.isOpenEnded = fields, false
		*selected++
	}
	member.name = &fieldName{parent.name, name}
	return member
}

// member returns a step, as yet without items, for a member that a sample may lack.
func (c *compiler) member(t *rostype.Type, at place) step {
	return step{
		kind: memberStep, align: 1, note: c.note(at), column: at.column,
		size: int(t.MinBytes()), items: &block{}, field: at.name, isOpenEnded: c.dialect.isXCDR1() && isOpenEnded(t),
	}
}

// array lays out all the dimensions of an array as one.
func (c *compiler) array(b *block, t *rostype.Type, at place) {
	count := 1
	for ; t.Kind == rostype.Array; t = t.Elem {
		b.addContainer(at, count)
		count *= t.Len
		at = c.child(at, 0)
	}
	switch {
	case count == 0:
	case t.Kind == rostype.Scalar:
		c.scalars(b, t, count, at)
	default:
		s := c.list(arrayStep, t, at)
		s.size, s.align, s.note, s.field = count, 1, c.note(at), at.name
		b.steps = append(b.steps, s)
		b.least += count * s.items.least
	}
}

func (c *compiler) list(kind stepKind, elem *rostype.Type, item place) step {
	s := step{kind: kind, items: &block{}}
	c.value(s.items, elem, item)
	if steps := s.items.steps; len(steps) == 1 && steps[0].kind == runStep {
		s.stride = alignUp(steps[0].size, steps[0].align)
	}
	return s
}

// counted adds a step that starts with a 32-bit length.
func (c *compiler) counted(b *block, s step, at place) {
	s.align, s.note, s.column, s.field = c.dialect.alignment(4), c.note(at), at.column, at.name
	b.steps = append(b.steps, s)
	b.least += 4
}

// scalars adds count scalars to the current run. One that needs a stricter
// alignment than the run's starts another, so offsets within a run never depend
// on where it lies.
func (c *compiler) scalars(b *block, t *rostype.Type, count int, at place) {
	if t.Enumerated && t.Width < 4 && !c.dialect.isXCDR2() {
		c.refuse("%s is an enum or bitmask of under 32 bits, whose size in XCDR1 differs by vendor", at.name)
	}
	align := c.dialect.alignment(t.Width)
	if n := len(b.steps); n == 0 || b.steps[n-1].kind != runStep || b.steps[n-1].align < align {
		b.steps = append(b.steps, step{kind: runStep, align: align, note: none, field: at.name})
	}
	run := &b.steps[len(b.steps)-1]
	offset := alignUp(run.size, align)
	run.size = offset + count*t.Width
	b.least += count * t.Width
	if at.column != none {
		if run.note == none {
			run.note = c.note(at)
		}
		l := leaf{column: at.column, offset: offset, width: t.Width, count: count}
		if t.HoldsUnsigned {
			l.unsigned = at.name
		}
		run.leaves = append(run.leaves, l)
	}
}

// isDelimited reports whether a length in bytes precedes a struct or a list.
func (c *compiler) isDelimited(t *rostype.Type) bool {
	if !c.dialect.isXCDR2() {
		return false
	}
	if t.Kind != rostype.Struct {
		item := t.Elem
		for t.Kind == rostype.Array && item.Kind == rostype.Array {
			item = item.Elem
		}
		if item.Enumerated {
			c.refuse("%s holds a list of enums or bitmasks, whose layout in XCDR2 differs by vendor", c.rootType.Name)
		}
		return item.Kind != rostype.Scalar
	}
	if t.Extensibility != rostype.Unstated {
		return t.Extensibility != rostype.Final
	}
	// Vendors differ in their default. The header shows it only if the root uses it.
	if c.rootType.Extensibility != rostype.Unstated {
		c.refuse("%s is marked neither @final nor @appendable, so its layout in XCDR2 differs by vendor", t.Name)
	}
	return c.dialect.isDelimited()
}

// child returns the place of the i-th child column.
func (c *compiler) child(parent place, i int) place {
	if parent.column != none {
		c.columns = append(c.columns, columnPath{parent.column, i})
		parent.column = len(c.columns) - 1
	}
	return parent
}

func (c *compiler) note(at place) int {
	if at.column == none {
		return none
	}
	c.notes++
	return c.notes - 1
}

func (c *compiler) refuse(format string, args ...any) {
	if c.err == nil {
		c.err = unsupported(format, args...)
	}
}

func (b *block) addContainer(at place, count int) {
	if at.column != none {
		b.containers = append(b.containers, container{at.column, count})
	}
}
