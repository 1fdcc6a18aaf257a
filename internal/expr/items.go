package expr

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/internal/filter"
)

// This file takes one item of a list, by its place or its name.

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
		var from, to int
		for i := range out.at {
			if !v.repeats(i) {
				from, to = v.bounds(lists, i)
			}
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

// subscript compiles list[key]. Some steps of the path may follow it.
func (c *compiler) subscript(s *syntax, list *node, following []*syntax) *node {
	key := s.args[1]
	if id := list.typ().ID(); (id == arrow.BINARY || id == arrow.FIXED_SIZE_BINARY) && key.form != textForm {
		list = c.bytesOf(list)
	}
	switch {
	case !isList(list.typ()):
		return c.fail(s.span, "%s is %s, and only a list or a map has items", c.of(list.span), list.typ().Name())
	case list.typ().ID() == arrow.MAP:
		return c.byKey(s, list)
	case key.form == textForm:
		return c.byName(s, list, following)
	}
	place, depth := c.scalarAndDepth(key)
	if !arrow.IsInteger(place.typ().ID()) {
		return c.fail(key.span, "an item is chosen by a whole number or a 'name in single quotes'")
	}
	n := c.byPlace(s.span, list, place)
	n.depth = max(n.depth, depth)
	return n
}

// bytesOf sees binary as a list of uint8, which is what a ROS message calls it.
func (c *compiler) bytesOf(binary *node) *node {
	var t arrow.DataType = arrow.ListOf(arrow.PrimitiveTypes.Uint8)
	if fixed, ok := binary.typ().(*arrow.FixedSizeBinaryType); ok {
		t = arrow.FixedSizeListOf(int32(fixed.ByteWidth), arrow.PrimitiveTypes.Uint8)
	}
	c.read(binary)
	return &node{span: binary.span, field: arrow.Field{Type: t}, depth: binary.depth, eval: func(f *frame) value {
		v := binary.eval(f)
		stored := v.array.Data()
		last, size := len(stored.Buffers())-1, 0
		if stored.Buffers()[last] != nil {
			size = stored.Buffers()[last].Len()
		}
		bytes := array.NewData(arrow.PrimitiveTypes.Uint8, size, []*memory.Buffer{nil, stored.Buffers()[last]}, nil, 0, 0)
		defer bytes.Release()
		lists := array.NewData(t, stored.Len(), stored.Buffers()[:last], []arrow.ArrayData{bytes}, stored.NullN(), stored.Offset())
		defer lists.Release()
		v.array = f.keep(array.MakeFromData(lists))
		return v
	}}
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

// byKey gives the value that a map has for a literal.
func (c *compiler) byKey(s *syntax, m *node) *node {
	t, key := m.typ().(*arrow.MapType), s.args[1]
	wanted, fits := key.text, key.isLiteral() && (key.form == textForm || !isText(t.KeyType()))
	if arrow.IsInteger(t.KeyType().ID()) {
		n, ok := new(big.Int).SetString(key.text, 10)
		wanted, fits = n.String(), ok && key.form == numberForm
	}
	if !fits {
		return c.fail(key.span, "the keys of %s are %s, so choose one with %s", c.of(m.span), t.KeyType(), filter.LiteralFor(t.KeyType()))
	}
	return c.member(s.span, item(s.span, m, search(m, t.KeyField().Name, wanted)), t.ItemField().Name)
}

// byName looks an item up by its own key or name, or else by the list of names beside its list.
func (c *compiler) byName(s *syntax, list *node, following []*syntax) *node {
	items, wanted := itemType(list.typ()), s.args[1].text
	for _, key := range []string{"key", "name"} {
		if t := typeOf(items, key); t == nil || !isText(t) {
			continue
		}
		n := item(s.span, list, search(list, key, wanted))
		c.read(c.member(s.span, n, key))
		namesMember := len(following) > 0 && following[0].form == memberForm && typeOf(items, following[0].text) != nil
		if key == "key" && typeOf(items, "value") != nil && !namesMember {
			return c.member(s.span, n, "value")
		}
		return n
	}
	if list.parent == nil || !isTextList(typeOf(list.parent.typ(), "name")) {
		return c.fail(s.args[1].span, "the items of %s have no name or key, and there is no list called name beside it; choose one by number", c.of(list.span))
	}
	return item(s.span, list, search(c.read(c.member(s.span, list.parent, "name")), "", wanted))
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
		places := each(f, v, func(index int) int {
			from, to := lists.ValueOffsets(index)
			for i := int(from); i < int(to); i++ {
				if text(i) == wanted && keys.IsValid(i) && items.IsValid(i) {
					return i - int(from)
				}
			}
			return -1
		})
		return func(slot, _ int) int {
			if v.isNull(slot) {
				return -1
			}
			return places[slot]
		}
	}
}
