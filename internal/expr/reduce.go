package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// A reduction makes one value for a row from the items of its lists. Its argument is evaluated
// in a frame with a slot for each item. Lists of one depth go in step, the shorter padded with null.
type reduction struct {
	// lists has those that the argument enters, by depth.
	lists [][]*node
	// operands has the depth of each item that the argument reads.
	operands []int
	// inner are the reductions in the argument. Each is over the whole row.
	inner []*node
}

// items has the reduction around a list enter it, and any lists in it. All else is returned as it is.
func (c *compiler) items(n *node) *node {
	for c.within != nil && isList(n.typ()) {
		n = c.enter(n)
	}
	return n
}

// enter returns the node that stands for each item of a list.
func (c *compiler) enter(list *node) *node {
	r, depth := c.within, list.depth
	if depth == len(r.lists) {
		r.lists = append(r.lists, nil)
	}
	r.lists[depth] = append(r.lists[depth], list)
	n := item(list.span, list, func(f *frame) func(int, int) int {
		return func(slot, _ int) int { return int(f.items[depth][slot]) }
	})
	n.depth++
	return n
}

// scalarAndDepth also returns how many lists deep the operand reaches, computed or not.
func (c *compiler) scalarAndDepth(s *syntax) (_ *node, depth int) {
	if c.within == nil {
		return c.scalar(s), 0
	}
	before := len(c.within.operands)
	n := c.scalar(s)
	for _, own := range c.within.operands[before:] {
		depth = max(depth, own)
	}
	return n, depth
}

// frame returns that of the items, and which rows have no list at all.
func (r *reduction) frame(f *frame) (_ *frame, null []bool) {
	for depth, lists := range r.lists {
		lengths, missing := f.longest(lists)
		if depth == 0 {
			null = missing
		}
		if !slices.ContainsFunc(r.operands, func(own int) bool { return own <= depth }) {
			f = f.expand(lengths)
			continue
		}
		// An outer item that is read counts even if its own list is empty.
		empty := scratch[bool](f, f.n)
		for i, length := range lengths {
			empty[i], lengths[i] = length == 0, max(length, 1)
		}
		f = f.expand(lengths)
		f.filler = take(f, empty, f.parents)
	}
	return f, null
}

// longest returns the greatest length of the lists in each slot, and where all are null.
func (f *frame) longest(lists []*node) (lengths []int32, missing []bool) {
	lengths, missing = scratch[int32](f, f.n), repeat(f, true)
	for _, list := range lists {
		before := f.mark()
		v := list.eval(f)
		stored := v.array.(array.ListLike)
		for i := range lengths {
			from, to := v.bounds(stored, i)
			lengths[i], missing[i] = max(lengths[i], int32(to-from)), missing[i] && v.isNull(i)
		}
		f.releaseSince(before, value{})
	}
	return lengths, missing
}

// expand returns a frame with that many slots for each of this one.
func (f *frame) expand(lengths []int32) *frame {
	inner := &frame{evaluation: f.evaluation}
	for _, length := range lengths {
		inner.n += int(length)
	}
	parents, places := scratch[int32](f, inner.n)[:0], scratch[int32](f, inner.n)[:0]
	for parent, length := range lengths {
		for place := range length {
			parents, places = append(parents, int32(parent)), append(places, place)
		}
	}
	if inner.parents, inner.rows = parents, parents; f.rows != nil {
		inner.rows = take(f, f.rows, parents)
	}
	for _, outer := range f.items {
		inner.items = append(inner.items, take(f, outer, parents))
	}
	inner.items = append(inner.items, places)
	return inner
}

func (c *compiler) reduce(s *syntax) *node {
	r, outer := &reduction{}, c.within
	c.within = r
	n, combine := c.fold(s)
	switch c.within = outer; {
	case r.lists == nil:
		return c.fail(s.args[0].span, "%s is over the items of a list, and there is none here", s.text)
	case outer != nil && len(r.lists) > 1:
		return c.fail(s.span, "this %s would be over the whole row, not over one item of the list around it; use --explode to make rows of that list", s.text)
	}
	reduced := newNode(s.span, n.typ(), func(f *frame) value {
		for _, inner := range r.inner {
			f.reduced[inner] = inner.eval(f)
		}
		return combine(r.frame(f))
	})
	reduced.field.Metadata, reduced.parent = n.field.Metadata, n.parent
	if outer == nil {
		return reduced
	}
	outer.inner = append(outer.inner, reduced)
	return &node{span: s.span, field: reduced.field, parent: n.parent, eval: func(f *frame) value { return f.spread(f.reduced[reduced]) }}
}

// spread gives each slot its row's value.
func (f *frame) spread(v value) value {
	if f.rows == nil {
		return v
	}
	out := value{array: v.array, at: f.rows, truths: take(f, v.truths, f.rows), null: take(f, v.null, f.rows)}
	if v.at != nil {
		out.at = take(f, v.at, f.rows)
	}
	return out
}
