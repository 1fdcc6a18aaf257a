package expr

import (
	"math"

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

// integers evaluates a node of any integer type.
func (s source) integers(f *frame, n *node) (_ []int64, null []bool) {
	v := n.eval(f)
	values := loadIntegers[int64](f, v)
	for i := 0; n.typ().ID() == arrow.UINT64 && i < len(values); i++ {
		if values[i] < 0 {
			s.overflow(f, i, n.span)
		}
	}
	return values, v.null
}

// An integerOperator also reports whether its result is exact.
type integerOperator func(a, b int64) (int64, bool)

func add(a, b int64) (int64, bool) { return a + b, a+b > a == (b > 0) }

var integerOperators = map[string]integerOperator{
	"+": add,
	"-": func(a, b int64) (int64, bool) { return a - b, a-b < a == (b > 0) },
	"*": func(a, b int64) (int64, bool) {
		return a * b, a == 0 || a*b/a == b && (a != -1 || b != math.MinInt64)
	},
	"%": func(a, b int64) (int64, bool) {
		if b == 0 {
			return 0, false
		}
		return a % b, true
	},
}

func (c *compiler) arithmetic(at span, operator string, left, right *node) *node {
	if isTime(left.typ()) && isTime(right.typ()) && !sameTicks(left.typ(), right.typ()) {
		return c.fail(at, "%s and %s count in different units", left.typ(), right.typ())
	}
	if operator == "/" || !isInteger(left.typ()) || !isInteger(right.typ()) {
		return floatNode(at, floatOperators[operator], left, right)
	}
	apply, text := integerOperators[operator], c.source
	return newNode(at, intType, func(f *frame) value {
		a, leftNull := text.integers(f, left)
		b, rightNull := text.integers(f, right)
		out, null := scratch[int64](f, f.n), scratch[bool](f, f.n)
		copy(null, f.eitherNull(leftNull, rightNull))
		for i := range out {
			var exact bool
			switch out[i], exact = apply(a[i], b[i]); {
			case exact || null[i]:
			case operator == "%":
				null[i] = true
			default:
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
