package filter

import (
	"cmp"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"
)

func orderOf[T cmp.Ordered](a, b T) order {
	switch {
	case a < b:
		return less
	case a > b:
		return greater
	case a == b:
		return equal
	}
	return unordered
}

// neverKnown is for the null type, whose rows all end up unknown.
var neverKnown = ordering{ofRows: func(_, _ arrow.Array) func(int) order { return func(int) order { return 0 } }}

// against makes an ordering from a function that compares one value, or one bound, with a literal.
// No value but nearest may equal the literal.
func against[T comparable](read reader[T], nearest T, orderValue func(T) order) ordering {
	var match any
	if orderValue(nearest) == equal {
		match = nearest
	}
	return ordering{
		match: match,
		among: func(matches []any) membership { return setOf(read, matches) },
		ofRows: func(values, _ arrow.Array) func(int) order {
			value := read(values)
			return func(i int) order { return orderValue(value(i)) }
		},
		ofBound: func(bound any) order {
			if v, ok := bound.(T); ok {
				return orderValue(v)
			}
			return 0
		},
	}
}

func againstValue[T cmp.Ordered](read reader[T], literal T) ordering {
	return against(read, literal, func(v T) order { return orderOf(v, literal) })
}

func againstBool(literal bool) ordering {
	return against(boolValues, literal, func(v bool) order { return orderBools(v, literal) })
}

func orderBools(a, b bool) order {
	switch {
	case a == b:
		return equal
	case b:
		return less
	}
	return greater
}

func againstNumber(t arrow.DataType, n number) (o ordering, ok bool) {
	switch decimal, isDecimal := t.(arrow.DecimalType); {
	case isDecimal:
		return againstDecimal(n.exact, decimal.GetScale()), true
	case isSigned(t):
		whole, tie := floor(n.exact, big.NewInt(math.MinInt64), big.NewInt(math.MaxInt64))
		return againstWhole(signedValues, whole.Int64(), tie), true
	case isUnsigned(t):
		whole, tie := floor(n.exact, new(big.Int), new(big.Int).SetUint64(math.MaxUint64))
		return againstWhole(unsignedValues, whole.Uint64(), tie), true
	case !arrow.IsFloating(t.ID()):
		return o, false
	}
	// The literal is rounded as the column's values were, so that x = 0.1 finds 0.1.
	literal, _ := strconv.ParseFloat(n.text, 64)
	rounded := literal
	if t.ID() != arrow.FLOAT64 {
		rounded, _ = strconv.ParseFloat(n.text, 32)
	}
	if t.ID() == arrow.FLOAT16 {
		rounded = float64(float16.New(float32(rounded)).Float32())
	}
	if !math.IsInf(rounded, 0) {
		literal = rounded
	}
	o = againstValue(floatValues, literal)
	o.mayBeNaN = true
	return o, true
}

// floor returns the integer from lowest to highest that is nearest below a number,
// and how that integer compares with the number. Any other integer compares with both alike.
func floor(n *big.Rat, lowest, highest *big.Int) (whole *big.Int, tie order) {
	switch whole = new(big.Int).Div(n.Num(), n.Denom()); {
	case whole.Cmp(lowest) < 0:
		return lowest, greater
	case whole.Cmp(highest) > 0:
		return highest, less
	case n.IsInt():
		return whole, equal
	}
	return whole, less
}

func againstWhole[T int64 | uint64](read reader[T], whole T, tie order) ordering {
	return against(read, whole, func(v T) order {
		if v == whole {
			return tie
		}
		return orderOf(v, whole)
	})
}

func againstDecimal(n *big.Rat, scale int32) ordering {
	const widest = 76
	power := func(digits int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil) }
	scale = min(max(scale, -1000), 1000)
	scaled := new(big.Rat).Mul(n, new(big.Rat).SetFrac(power(max(scale, 0)), power(max(-scale, 0))))
	whole, tie := floor(scaled, new(big.Int).Neg(power(widest)), power(widest))
	literal := decimal256.FromBigInt(whole)
	return against(decimalValues, literal, func(v decimal256.Num) order {
		if v == literal {
			return tie
		}
		return orderOf(v.Cmp(literal), 0)
	})
}

func between[A, B any](readLeft reader[A], readRight reader[B], orderValues func(A, B) order) ordering {
	return ordering{ofRows: func(left, right arrow.Array) func(int) order {
		a, b := readLeft(left), readRight(right)
		return func(i int) order { return orderValues(a(i), b(i)) }
	}}
}

func againstField(left, right arrow.DataType) (_ ordering, ok bool) {
	isPlainNumber := func(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) }
	switch same := arrow.TypeEqual(left, right); {
	case left.ID() == arrow.NULL || right.ID() == arrow.NULL:
		return neverKnown, true
	case isText(left) && isText(right):
		return between(textValues, textValues, orderOf[string]), true
	case isPlainNumber(left) && isPlainNumber(right):
		return between(exactValues, exactValues, orderExact), true
	case same && isSigned(left):
		return between(signedValues, signedValues, orderOf[int64]), true
	case same && left.ID() == arrow.BOOL:
		return between(boolValues, boolValues, orderBools), true
	case same && arrow.IsDecimal(left.ID()):
		return between(decimalValues, decimalValues, func(a, b decimal256.Num) order { return orderOf(a.Cmp(b), 0) }), true
	}
	return ordering{}, false
}

func orderExact(a, b exact) order {
	if o := orderOf(a.high, b.high); o != equal {
		return o
	}
	return orderOf(a.low, b.low)
}
