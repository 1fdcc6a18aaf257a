package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/filter"
)

func fieldsOf(t arrow.DataType) []arrow.Field {
	if s, ok := t.(*arrow.StructType); ok {
		return s.Fields()
	}
	return nil
}

// typeOf returns that of a struct's member, or nil.
func typeOf(t arrow.DataType, name string) arrow.DataType {
	if s, ok := t.(*arrow.StructType); ok {
		if field, found := s.FieldByName(name); found {
			return field.Type
		}
	}
	return nil
}

// access compiles a path, with its members and items.
func (c *compiler) access(s *syntax) *node {
	steps := []*syntax{s}
	for s.form == memberForm || s.form == indexForm {
		s = s.args[0]
		steps = append(steps, s)
	}
	slices.Reverse(steps)
	n, taken := c.start(steps)
	for i := taken; i < len(steps) && c.err == nil; i++ {
		if step := steps[i]; step.form == memberForm {
			n = c.member(step.span, n, step.text)
		} else {
			n = c.subscript(step, n, steps[i+1:])
		}
	}
	return n
}

// start compiles the first steps of a path, and says how many they are.
func (c *compiler) start(steps []*syntax) (_ *node, taken int) {
	if steps[0].form != nameForm {
		return c.compile(steps[0]), 1
	}
	path, taken := c.resolve(steps)
	n := c.row
	for _, name := range path {
		n = c.member(steps[taken-1].span, n, name)
	}
	return n, taken
}

// resolve finds the most steps that are a field's name as typed, dots and brackets included.
func (c *compiler) resolve(steps []*syntax) (_ fieldpath.Path, taken int) {
	names := 1
	for names < len(steps) && steps[names].form == memberForm {
		names++
	}
	var exact fieldpath.Path
	for _, step := range steps[:names] {
		exact = append(exact, step.text)
	}
	if c.find == nil || c.err != nil || slices.ContainsFunc(steps[:names], func(s *syntax) bool { return s.quoted || s.outer != s.span }) {
		return exact, names
	}
	for taken = len(steps); taken > names; taken-- {
		if path := c.index.Parse(c.of(steps[taken-1].span)); path != nil {
			return c.spell(steps[taken-1].span, path), taken
		}
	}
	at := steps[names-1].span
	path, err := c.find(exact.String())
	if err != nil {
		cause := fault.From(err, fault.FieldNotInFile)
		cause.Message = c.fault(at, "%s", cause.Message).Message
		c.failWith(at, cause)
		return exact, names
	}
	return c.spell(at, path), names
}

func (c *compiler) spell(at span, path fieldpath.Path) fieldpath.Path {
	c.edits[at.from] = edit{at.to, filter.Quote(path)}
	return path
}

func (c *compiler) member(at span, of *node, name string) *node {
	if of = c.items(of); isList(of.typ()) {
		return c.fail(at, "%s is a %s, so a row has no one value of %s; take an item with [0], or use any, all, min or max",
			of.field.Name, of.typ().Name(), c.of(at))
	}
	if typeOf(of.typ(), name) == nil {
		return c.noField(at, of.path.Child(name))
	}
	t := of.typ().(*arrow.StructType)
	i, _ := t.FieldIdx(name)
	n := &node{span: at, field: t.Field(i), path: of.path, parent: of, inMap: of.inMap, depth: of.depth}
	if n.field.Nullable = n.field.Nullable || of.field.Nullable; !n.inMap {
		n.path = of.path.Child(name)
	}
	isColumn := of == c.row
	n.eval = func(f *frame) value {
		if isColumn {
			return f.withOwnNulls(value{array: f.batch.Column(i), at: f.rows})
		}
		v := of.eval(f)
		v.array = v.array.(*array.Struct).Field(i)
		return f.withOwnNulls(v)
	}
	return n
}
