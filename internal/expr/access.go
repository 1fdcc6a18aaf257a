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
		switch step := steps[i]; {
		case step.form == indexForm:
			n = c.index(step, n)
		case step.text == "value" && n.field.Name == "value" && steps[i-1].form == indexForm && fieldpath.Children(n.typ()) == nil:
			// The look-up by key has given the value already.
		default:
			n = c.member(step.span, n, step.text)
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
	if c.find == nil || slices.ContainsFunc(steps[:names], func(s *syntax) bool { return s.quoted || s.outer != s.span }) {
		return exact, names
	}
	fields := fieldsOf(c.row.typ())
	for taken = len(steps); taken > names; taken-- {
		if path, ok := fieldpath.Parse(fields, c.of(steps[taken-1].span)); ok {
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
	n.eval = func(f *frame) value {
		v := of.eval(f)
		v.array = v.array.(*array.Struct).Field(i)
		return f.withOwnNulls(v)
	}
	return n
}

// item makes the node of one item of each list. places gives its place in a slot's list of
// that length; outside the list, the item is null.
func item(at span, list *node, places func(*frame) func(slot, length int) int) *node {
	n := &node{span: at, field: list.typ().(arrow.ListLikeType).ElemField(), path: list.path, depth: list.depth}
	n.inMap = list.inMap || list.typ().ID() == arrow.MAP
	// A list's annotations are about its items.
	n.field.Name, n.field.Nullable, n.field.Metadata, n.parent = list.field.Name, true, list.field.Metadata, list.parent
	n.eval = func(f *frame) value {
		v, place := list.eval(f), places(f)
		lists := v.array.(array.ListLike)
		out := value{array: lists.ListValues(), at: scratch[int32](f, f.n)}
		for i := range out.at {
			from, to := v.bounds(lists, i)
			if p := place(i, to-from); p >= 0 && p < to-from {
				out.at[i] = int32(from + p)
				continue
			}
			if out.null == nil {
				out.null = scratch[bool](f, f.n)
			}
			out.null[i] = true
		}
		return f.withOwnNulls(out)
	}
	return n
}

func (c *compiler) index(s *syntax, list *node) *node {
	key := s.args[1]
	switch {
	case !isList(list.typ()):
		return c.fail(s.span, "%s is %s, and only a list or a map has items", c.of(list.span), list.typ().Name())
	case key.form == textForm || key.isLiteral() && list.typ().ID() == arrow.MAP:
		return c.byName(s, list)
	case list.typ().ID() == arrow.MAP:
		return c.fail(key.span, "a map's key must be a number or 'text'")
	}
	place := c.scalar(key)
	if !arrow.IsInteger(place.typ().ID()) {
		return c.fail(key.span, "an item is chosen by a whole number or a 'name in single quotes'")
	}
	n := c.byPlace(s.span, list, place)
	n.depth = max(n.depth, place.depth)
	return n
}

func (c *compiler) byPlace(at span, list, place *node) *node {
	return item(at, list, func(f *frame) func(int, int) int {
		v := place.eval(f)
		places, signed := loadIntegers[int64](f, v), arrow.IsSignedInteger(place.typ().ID())
		return func(slot, length int) int {
			switch p := int(places[slot]); {
			case v.isNull(slot):
				return -1
			case p < 0 && signed:
				return length + p
			default:
				return p
			}
		}
	})
}

// byName looks an item up by its own key or name, or else by the list of names beside its list.
func (c *compiler) byName(s *syntax, list *node) *node {
	items := list.typ().(arrow.ListLikeType).Elem()
	hasText := func(name string) bool { t := typeOf(items, name); return t != nil && isText(t) }
	names, key := list, ""
	switch {
	case list.typ().ID() == arrow.MAP:
		key = fieldsOf(items)[0].Name
	case hasText("key"):
		key = "key"
	case hasText("name"):
		key = "name"
	case list.parent != nil && isTextList(typeOf(list.parent.typ(), "name")):
		names = c.read(c.member(s.span, list.parent, "name"))
	default:
		return c.fail(s.args[1].span, "the items of %s have no name or key, and there is no list called name beside it; choose one by number", c.of(list.span))
	}
	n := item(s.span, list, search(names, key, s.args[1].text))
	if key != "" {
		c.read(c.member(s.span, n, key))
	}
	switch {
	case list.typ().ID() == arrow.MAP:
		return c.member(s.span, n, fieldsOf(items)[1].Name)
	case key == "key" && typeOf(items, "value") != nil:
		return c.member(s.span, n, "value")
	}
	return n
}

func isTextList(t arrow.DataType) bool {
	list, ok := t.(arrow.ListLikeType)
	return ok && isText(list.Elem())
}

// search finds the first item of each list that is the wanted text, or whose member key is.
func search(names *node, key, wanted string) func(*frame) func(int, int) int {
	return func(f *frame) func(int, int) int {
		v := names.eval(f)
		lists := v.array.(array.ListLike)
		items := lists.ListValues()
		keys := items
		if structs, ok := items.(*array.Struct); ok {
			i, _ := structs.DataType().(*arrow.StructType).FieldIdx(key)
			keys = structs.Field(i)
		}
		text := texts(keys)
		return func(slot, _ int) int {
			from, to := v.bounds(lists, slot)
			for i := from; i < to; i++ {
				if text(i) == wanted && keys.IsValid(i) && items.IsValid(i) {
					return i - from
				}
			}
			return -1
		}
	}
}
