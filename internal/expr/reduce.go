package expr

import (
	"cmp"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A reduction makes one value for a row from the items of its lists. Its argument is evaluated
// in a frame with a slot for each item. Lists of one depth go in step, the shorter padded with null.
type reduction struct {
	// lists has those that the argument enters, by depth.
	lists [][]*node
}

// items has the reduction around a list enter it, and any lists in it. All else is returned as it is.
func (c *compiler) items(n *node) *node {
	for r := c.within; r != nil && isList(n.typ()); {
		depth := n.depth
		if depth == len(r.lists) {
			r.lists = append(r.lists, nil)
		}
		r.lists[depth] = append(r.lists[depth], n)
		n = item(n.span, n, func(f *frame) func(int, int) int {
			return func(slot, _ int) int { return int(f.items[depth][slot]) }
		})
		n.depth++
	}
	return n
}

// enter returns the frame of the items, and which rows have no list at all.
func (r *reduction) enter(f *frame) (_ *frame, null []bool) {
	for depth, lists := range r.lists {
		lengths, missing := scratch[int32](f, f.n), repeat(f, true)
		for _, list := range lists {
			v := list.eval(f)
			stored := v.array.(array.ListLike)
			for i := range lengths {
				from, to := v.bounds(stored, i)
				lengths[i], missing[i] = max(lengths[i], int32(to-from)), missing[i] && v.isNull(i)
			}
		}
		if f = f.expand(lengths); depth == 0 {
			null = missing
		}
	}
	return f, null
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
	if inner.rows = parents; f.rows != nil {
		inner.rows = take(f, f.rows, parents)
	}
	for _, outer := range f.items {
		inner.items = append(inner.items, take(f, outer, parents))
	}
	inner.items = append(inner.items, places)
	return inner
}

// A fold gives a value for each row from a frame of items. It may change null, the rows without a list.
type fold func(items *frame, null []bool) value

func (c *compiler) reduce(s *syntax) *node {
	r, outer := &reduction{}, c.within
	c.within = r
	t, combine := c.fold(s)
	if c.within = outer; r.lists == nil {
		return c.fail(s.args[0].span, "%s is over the items of a list, and there is none here", s.text)
	}
	return newNode(s.span, t, func(f *frame) value {
		v, done := f.reduced[r]
		if !done {
			v = combine(r.enter(f.top))
			f.reduced[r] = v
		}
		if f.rows == nil {
			return v
		}
		spread := value{array: v.array, at: f.rows, truths: take(f, v.truths, f.rows), null: take(f, v.null, f.rows)}
		if v.at != nil {
			spread.at = take(f, v.at, f.rows)
		}
		return spread
	})
}

func (c *compiler) fold(s *syntax) (arrow.DataType, fold) {
	if s.text == "any" || s.text == "all" {
		return boolType, quantify(c.condition(s.args[0]), s.text == "any")
	}
	arg := c.scalar(s.args[0])
	if s.text == "min" || s.text == "max" {
		if !isText(arg.typ()) {
			arg = c.number(arg)
		}
		return arg.typ(), extreme(arg, s.text == "max")
	}
	if arg = c.number(arg); s.text == "sum" && isInteger(arg.typ()) {
		return intType, c.sumIntegers(s.span, arg)
	}
	return floatType, sumFloats(arg, s.text)
}

func quantify(term *node, isAny bool) fold {
	return func(f *frame, null []bool) value {
		v, out := term.eval(f), value{truths: repeat(f.top, !isAny), null: null}
		for i, holds := range f.bools(v) {
			out.join(int(f.rows[i]), isAny, holds, v.isNull(i))
		}
		return out
	}
}

func (s source) sumIntegers(at span, arg *node) fold {
	return func(f *frame, _ []bool) value {
		values, null := s.integers(f, arg)
		sums, empty := scratch[int64](f, f.top.n), repeat(f.top, true)
		for i, row := range f.rows {
			var exact bool
			if sums[row], exact = add(sums[row], values[i]); !exact {
				s.overflow(f, i, at)
			}
			empty[row] = empty[row] && null != nil && null[i]
		}
		return computed(f.top, sums, empty)
	}
}

// sumFloats serves sum, mean and norm.
func sumFloats(arg *node, function string) fold {
	isNorm, isMean := function == "norm", function == "mean"
	return func(f *frame, _ []bool) value {
		v := arg.eval(f)
		sums, counts, empty := scratch[float64](f, f.top.n), scratch[int32](f, f.top.n), scratch[bool](f, f.top.n)
		for i, x := range f.floats(v) {
			if isNorm {
				x = float64(x * x)
			}
			if !v.isNull(i) {
				sums[f.rows[i]] += x
				counts[f.rows[i]]++
			}
		}
		for row, n := range counts {
			if empty[row] = n == 0; isNorm {
				sums[row] = math.Sqrt(sums[row])
			} else if isMean {
				sums[row] /= float64(n)
			}
		}
		return computed(f.top, sums, empty)
	}
}

// extreme points at each row's least or greatest item, which so keeps its type.
func extreme(arg *node, isMax bool) fold {
	return func(f *frame, _ []bool) value {
		v := arg.eval(f)
		compare := f.ordering(v)
		best, empty := scratch[int32](f, f.top.n), repeat(f.top, true)
		for i, row := range f.rows {
			if !v.isNull(i) && (empty[row] || compare(i, int(best[row])) > 0 == isMax) {
				best[row], empty[row] = int32(i), false
			}
		}
		for row, slot := range best {
			if !empty[row] {
				best[row] = int32(v.index(int(slot)))
			}
		}
		return value{array: v.array, at: best, null: empty}
	}
}

// ordering compares two slots of a value. NaN is the greatest number, as in SQL.
func (f *frame) ordering(v value) func(i, j int) int {
	switch t := v.array.DataType(); {
	case isText(t):
		text := texts(v.array)
		return func(i, j int) int { return cmp.Compare(text(v.index(i)), text(v.index(j))) }
	case t.ID() == arrow.UINT64:
		values := loadIntegers[uint64](f, v)
		return func(i, j int) int { return cmp.Compare(values[i], values[j]) }
	case isInteger(t):
		values := loadIntegers[int64](f, v)
		return func(i, j int) int { return cmp.Compare(values[i], values[j]) }
	}
	values := f.floats(v)
	// For cmp, NaN is the least.
	return func(i, j int) int { return cmp.Compare(-values[j], -values[i]) }
}
