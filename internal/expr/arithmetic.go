package expr

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
)

// number checks an operand of arithmetic.
func (c *compiler) number(n *node) *node {
	if n = c.read(c.items(n)); isNumber(n.typ()) {
		return n
	}
	hint := ""
	if isList(n.typ()) {
		hint = "; take an item with [0], or use min, max, sum or mean"
	}
	return c.fail(n.span, "%s is %s, where a number is needed%s", c.of(n.span), n.typ().Name(), hint)
}

func (s source) overflow(f *frame, slot int, at span) {
	if f.err == nil {
		f.fail(slot, s.fault(at, "this overflows a signed 64-bit integer; multiply an operand by 1.0 to compute with floats"))
	}
}

// An integers is a column of any integer type.
type integers struct {
	// values has the bits of a uint64 if unsigned is set, and zero for null.
	values   []int64
	unsigned bool
	null     []bool
}

func (f *frame) integers(n *node) integers {
	v := n.eval(f)
	return integers{loadIntegers[int64](f, v), n.typ().ID() == arrow.UINT64, v.null}
}

// isHuge reports whether a value is beyond int64.
func (n *integers) isHuge(slot int) bool { return n.unsigned && n.values[slot] < 0 }

func (n *integers) exact(slot int, z *big.Int) *big.Int {
	if n.unsigned {
		return z.SetUint64(uint64(n.values[slot]))
	}
	return z.SetInt64(n.values[slot])
}

type integerOperator struct {
	// apply also reports whether its result is exact. huge is for operands beyond int64.
	apply func(a, b int64) (int64, bool)
	huge  func(result, a, b *big.Int) *big.Int
}

func add(a, b int64) (int64, bool)      { return a + b, a+b > a == (b > 0) }
func subtract(a, b int64) (int64, bool) { return a - b, a-b < a == (b > 0) }

func multiply(a, b int64) (int64, bool) {
	return a * b, a == 0 || a*b/a == b && (a != -1 || b != math.MinInt64)
}

var integerOperators = map[string]integerOperator{
	"+": {add, (*big.Int).Add},
	"-": {subtract, (*big.Int).Sub},
	"*": {multiply, (*big.Int).Mul},
	"%": {func(a, b int64) (int64, bool) { return a % b, true }, (*big.Int).Rem},
}

func (c *compiler) arithmetic(at span, operator string, left, right *node) *node {
	if isTime(left.typ()) && isTime(right.typ()) && !sameTicks(left.typ(), right.typ()) {
		return c.fail(at, "%s and %s count in different units", left.typ(), right.typ())
	}
	if operator == "/" || !isInteger(left.typ()) || !isInteger(right.typ()) {
		return floatNode(at, floatOperators[operator], left, right)
	}
	o, divides, text := integerOperators[operator], operator == "%", c.source
	return newNode(at, intType, func(f *frame) value {
		a, b := f.integers(left), f.integers(right)
		out, null := scratch[int64](f, f.n), scratch[bool](f, f.n)
		copy(null, f.eitherNull(a.null, b.null))
		var x, y big.Int
		for i := range out {
			exact := true
			switch {
			case null[i] || divides && b.values[i] == 0:
				null[i] = true
			case a.isHuge(i) || b.isHuge(i):
				o.huge(&x, a.exact(i, &x), b.exact(i, &y))
				out[i], exact = x.Int64(), x.IsInt64()
			default:
				out[i], exact = o.apply(a.values[i], b.values[i])
			}
			if !exact {
				text.overflow(f, i, at)
			}
		}
		return computed(f, out, null)
	})
}

func sameTicks(a, b arrow.DataType) bool {
	left, leftHasUnit := a.(arrow.TemporalWithUnit)
	right, rightHasUnit := b.(arrow.TemporalWithUnit)
	return leftHasUnit && rightHasUnit && left.TimeUnit() == right.TimeUnit() || arrow.TypeEqual(a, b)
}

// A kernel computes a column of floats from others.
type kernel func(out []float64, in [][]float64)

func unary(apply func(float64) float64) kernel {
	return func(out []float64, in [][]float64) {
		for i, x := range in[0] {
			out[i] = apply(x)
		}
	}
}

func binary(apply func(a, b float64) float64) kernel {
	return func(out []float64, in [][]float64) {
		for i, b := range in[1] {
			out[i] = apply(in[0][i], b)
		}
	}
}

var floatOperators = map[string]kernel{
	"+":       binary(func(a, b float64) float64 { return a + b }),
	"-":       binary(func(a, b float64) float64 { return a - b }),
	"*":       binary(func(a, b float64) float64 { return a * b }),
	"/":       binary(func(a, b float64) float64 { return a / b }),
	"%":       binary(math.Mod),
	"atan2":   binary(math.Atan2),
	"abs":     unary(math.Abs),
	"sqrt":    unary(math.Sqrt),
	"degrees": unary(func(x float64) float64 { return x * (180 / math.Pi) }),
	"radians": unary(func(x float64) float64 { return x * (math.Pi / 180) }),
}

// floatNode is null where any of its arguments is.
func floatNode(at span, compute kernel, args ...*node) *node {
	return newNode(at, floatType, func(f *frame) value {
		var null []bool
		in := make([][]float64, len(args))
		for i, arg := range args {
			v := arg.eval(f)
			in[i], null = f.floats(v), f.eitherNull(null, v.null)
		}
		out := scratch[float64](f, f.n)
		compute(out, in)
		return computed(f, out, null)
	})
}
