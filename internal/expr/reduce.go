package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// A reduction makes one value for a row from the items of its lists. Its argument is evaluated
// in frames with a slot for each item. Lists of one depth go in step, the shorter padded with null.
type reduction struct {
	// lists has those that the argument enters, by depth.
	lists [][]*node
	// operands has the depth of each item that the argument reads.
	operands []int
	// inner are the parts of the argument that are over the whole row, such as other reductions.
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

// frames gives those of the items within f, which is at some depth, to yield. It returns the
// slots of f that have no list at all.
func (r *reduction) frames(f *frame, depth int, yield func(*frame)) (missing []bool) {
	lengths, missing := f.longest(r.lists[depth])
	// An outer item that is read counts even if its own list is empty.
	var empty []bool
	if slices.ContainsFunc(r.operands, func(own int) bool { return own <= depth }) {
		empty = scratch[bool](f, f.n)
		for i, length := range lengths {
			empty[i], lengths[i] = length == 0, max(length, 1)
		}
	}
	f.expand(lengths, func(inner *frame) {
		if inner.filler = take(f, empty, inner.parents); depth+1 < len(r.lists) {
			r.frames(inner, depth+1, yield)
		} else {
			yield(inner)
		}
	})
	return missing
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

// maxSlots keeps the frames of items in the processor's cache, however long the lists are.
const maxSlots = 1 << 13

// expand gives yield frames that have, together, that many slots for each of this one. What is
// allocated for a frame is released after it.
func (f *frame) expand(lengths []int32, yield func(*frame)) {
	left := 0
	for _, length := range lengths {
		left += int(length)
	}
	var parent, place int32
	for ; left > 0; left -= maxSlots {
		before, inner := f.mark(), &frame{evaluation: f.evaluation, n: min(left, maxSlots)}
		parents, places := scratch[int32](f, inner.n), scratch[int32](f, inner.n)
		for i := range parents {
			for place == lengths[parent] {
				parent, place = parent+1, 0
			}
			parents[i], places[i] = parent, place
			place++
		}
		if inner.parents, inner.rows = parents, parents; f.rows != nil {
			inner.rows = take(f, f.rows, parents)
		}
		for _, outer := range f.items {
			inner.items = append(inner.items, take(f, outer, parents))
		}
		inner.items = append(inner.items, places)
		yield(inner)
		f.releaseSince(before, value{})
	}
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
		return combine(f, func(yield func(*frame)) []bool { return r.frames(f, 0, yield) })
	})
	reduced.field.Metadata, reduced.parent = n.field.Metadata, n.parent
	return c.oncePerRow(reduced)
}

// oncePerRow has the reduction around a costly node, if any, evaluate it before it enters the lists.
func (c *compiler) oncePerRow(n *node) *node {
	if c.within == nil {
		return n
	}
	c.within.inner = append(c.within.inner, n)
	return &node{span: n.span, field: n.field, parent: n.parent, eval: func(f *frame) value { return f.spread(f.reduced[n]) }}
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
