package expr

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/internal/filter"
)

// A fold gives a value for each slot of rows. It calls items once, which yields the frames of
// their items and returns the rows without a list.
type fold func(rows *frame, items func(yield func(*frame)) (missing []bool)) value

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
	return func(rows *frame, items func(func(*frame)) []bool) value {
		out := value{truths: repeat(rows, !isAny), null: scratch[bool](rows, rows.n)}
		missing := items(func(f *frame) {
			v := term.eval(f)
			for i, holds := range f.bools(v) {
				if unknown := v.isNull(i); !unknown || f.filler == nil || !f.filler[i] {
					out.join(int(f.rows[i]), isAny, holds, unknown)
				}
			}
		})
		out.null = rows.eitherNull(out.null, missing)
		return out
	}
}

// sumIntegers fails only if the whole sum overflows, whatever the order of the items.
func (s source) sumIntegers(at span, arg *node) fold {
	return func(rows *frame, items func(func(*frame)) []bool) value {
		// A sum is its int64 plus its carries times 2⁶⁴.
		sums, carries, empty := scratch[int64](rows, rows.n), scratch[int32](rows, rows.n), repeat(rows, true)
		items(func(f *frame) {
			in := f.integers(arg)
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
		})
		if row := slices.IndexFunc(carries, func(n int32) bool { return n != 0 }); row >= 0 {
			s.overflow(rows, row, at)
		}
		return computed(rows, sums, empty)
	}
}

func sumFloats(arg *node, isMean bool) fold {
	return func(rows *frame, items func(func(*frame)) []bool) value {
		sums, counts, empty := scratch[float64](rows, rows.n), scratch[int32](rows, rows.n), scratch[bool](rows, rows.n)
		items(func(f *frame) {
			v := arg.eval(f)
			for i, x := range f.floats(v) {
				if !v.isNull(i) {
					sums[f.rows[i]] += x
					counts[f.rows[i]]++
				}
			}
		})
		for row, n := range counts {
			if empty[row] = n == 0; isMean {
				sums[row] /= float64(n)
			}
		}
		return computed(rows, sums, empty)
	}
}

// extreme gives each row's least or greatest item, in the item's type.
func extreme(arg *node, isMax bool) fold {
	switch t := arg.typ(); {
	case isText(t):
		return extremeBy(arg, isMax, func(f *frame, v value) ([]int, func(a, b int) bool) {
			text := texts(v.array)
			return indices(f, v), func(a, b int) bool { return text(a) < text(b) }
		})
	case arrow.IsDecimal(t.ID()):
		return extremeBy(arg, isMax, func(f *frame, v value) ([]int, func(a, b int) bool) {
			decimal := filter.Decimals(v.array)
			return indices(f, v), func(a, b int) bool { return decimal(a).Less(decimal(b)) }
		})
	case t.ID() == arrow.UINT64:
		return extremeBy(arg, isMax, func(f *frame, v value) ([]uint64, func(a, b uint64) bool) {
			return loadIntegers[uint64](f, v), cmp.Less
		})
	case isInteger(t):
		return extremeBy(arg, isMax, func(f *frame, v value) ([]int64, func(a, b int64) bool) {
			return loadIntegers[int64](f, v), cmp.Less
		})
	}
	return extremeBy(arg, isMax, func(f *frame, v value) ([]float64, func(a, b float64) bool) {
		// NaN is the greatest number, as in SQL. For cmp it is the least.
		return f.floats(v), func(a, b float64) bool { return cmp.Less(-b, -a) }
	})
}

func indices(f *frame, v value) []int { return each(f, v, func(index int) int { return index }) }

// extremeBy orders items by a key for each slot.
func extremeBy[Key any](arg *node, isMax bool, keysOf func(*frame, value) (_ []Key, less func(a, b Key) bool)) fold {
	return func(rows *frame, items func(func(*frame)) []bool) value {
		best, out := scratch[Key](rows, rows.n), value{at: scratch[int32](rows, rows.n), null: repeat(rows, true)}
		stored := array.MakeArrayOfNull(memory.DefaultAllocator, arg.typ(), 0)
		items(func(f *frame) {
			v := arg.eval(f)
			keys, less := keysOf(f, v)
			for i, row := range f.rows {
				if !v.isNull(i) && (out.null[row] || isMax && less(best[row], keys[i]) || !isMax && less(keys[i], best[row])) {
					best[row], out.at[row], out.null[row] = keys[i], int32(v.index(i)), false
				}
			}
			v.array.Retain()
			stored.Release()
			stored = v.array
		})
		out.array = rows.keep(stored)
		// Only these types can be computed, and then each frame had an array of its own.
		if id := arg.typ().ID(); id == arrow.INT64 || id == arrow.FLOAT64 {
			return value{array: rows.newArray(arg.typ(), bufferOf(rows, best), out.null), null: out.null}
		}
		return out
	}
}
