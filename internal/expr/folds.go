package expr

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/filter"
)

// A fold gives a value for each row from a frame of items. It may change null, the rows without a list.
type fold func(items *frame, null []bool) value

// fold also returns a node whose type and annotations the result has.
func (c *compiler) fold(s *syntax) (like *node, _ fold) {
	of := func(t arrow.DataType) *node { return &node{field: arrow.Field{Type: t}} }
	if s.text == "any" || s.text == "all" {
		return of(boolType), quantify(c.condition(s.args[0]), s.text == "any")
	}
	arg := c.scalar(s.args[0])
	if s.text == "min" || s.text == "max" {
		if !isText(arg.typ()) {
			arg = c.number(arg)
		}
		return arg, extreme(arg, s.text == "max")
	}
	if arg = c.number(arg); s.text == "sum" && isInteger(arg.typ()) {
		return of(intType), c.sumIntegers(s.span, arg)
	}
	return of(floatType), sumFloats(arg, s.text == "mean")
}

func quantify(term *node, isAny bool) fold {
	return func(f *frame, null []bool) value {
		v, out := term.eval(f), value{truths: repeat(f.top, !isAny), null: null}
		for i, holds := range f.bools(v) {
			if unknown := v.isNull(i); !unknown || f.filler == nil || !f.filler[i] {
				out.join(int(f.rows[i]), isAny, holds, unknown)
			}
		}
		return out
	}
}

// sumIntegers fails only if the whole sum overflows, whatever the order of the items.
func (s source) sumIntegers(at span, arg *node) fold {
	return func(f *frame, _ []bool) value {
		in := f.integers(arg)
		// A sum is its int64 plus its carries times 2⁶⁴.
		sums, carries, empty := scratch[int64](f, f.top.n), scratch[int32](f, f.top.n), repeat(f.top, true)
		for i, row := range f.rows {
			var exact bool
			if sums[row], exact = add(sums[row], in.values[i]); !exact {
				carries[row] += int32(cmp.Compare(in.values[i], 0))
			}
			if in.isHuge(i) {
				carries[row]++
			}
			empty[row] = empty[row] && in.null != nil && in.null[i]
		}
		for row, carry := range carries {
			if carry != 0 {
				s.overflow(f.top, row, at)
			}
		}
		return computed(f.top, sums, empty)
	}
}

func sumFloats(arg *node, isMean bool) fold {
	return func(f *frame, _ []bool) value {
		v := arg.eval(f)
		sums, counts, empty := scratch[float64](f, f.top.n), scratch[int32](f, f.top.n), scratch[bool](f, f.top.n)
		for i, x := range f.floats(v) {
			if !v.isNull(i) {
				sums[f.rows[i]] += x
				counts[f.rows[i]]++
			}
		}
		for row, n := range counts {
			if empty[row] = n == 0; isMean {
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
	case arrow.IsDecimal(t.ID()):
		decimal := filter.Decimals(v.array)
		return func(i, j int) int { return decimal(v.index(i)).Cmp(decimal(v.index(j))) }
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
