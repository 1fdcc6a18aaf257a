package expr

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const anyArity = -1

// arity has every function, and the number of its arguments.
var arity = map[string]int{
	"any": 1, "all": 1, "len": 1, "min": 1, "max": 1, "sum": 1, "mean": 1,
	"abs": 1, "sqrt": 1, "atan2": 2, "degrees": 1, "radians": 1, "norm": anyArity, "roll": 1, "pitch": 1, "yaw": 1,
}

func functionNames() string { return strings.Join(slices.Sorted(maps.Keys(arity)), ", ") }

func (c *compiler) call(s *syntax) *node {
	switch s.text {
	case "any", "all", "min", "max", "sum", "mean":
		return c.reduce(s)
	case "len":
		return c.length(s)
	case "norm":
		return c.norm(s)
	case "roll", "pitch", "yaw":
		return floatNode(s.span, eulerAngle(s.text), c.quaternion(s.args[0])...)
	}
	args := c.numbers(s.args)
	if s.text == "abs" && isInteger(args[0].typ()) {
		return c.integerAbs(s.span, args[0])
	}
	return floatNode(s.span, floatOperators[s.text], args...)
}

func (c *compiler) numbers(args []*syntax) (nodes []*node) {
	for _, arg := range args {
		nodes = append(nodes, c.number(c.compile(arg)))
	}
	return nodes
}

func (c *compiler) integerAbs(at span, arg *node) *node {
	if arrow.IsUnsignedInteger(arg.typ().ID()) {
		return newNode(at, arg.typ(), arg.eval)
	}
	text := c.source
	return newNode(at, intType, func(f *frame) value {
		in := f.integers(arg)
		for i, n := range in.values {
			if in.values[i] = max(n, -n); n == math.MinInt64 {
				text.overflow(f, i, at)
			}
		}
		return computed(f, in.values, in.null)
	})
}

func hasLength(t arrow.DataType) bool { return isList(t) || isText(t) }

// length measures each item in max(len(name)), and each status's list in max(len(status.values)).
func (c *compiler) length(s *syntax) *node {
	of := c.compile(s.args[0])
	if c.within != nil && of.depth == 0 && isList(of.typ()) && hasLength(itemType(of.typ())) {
		of = c.enter(of)
	}
	if t := c.read(of).typ(); !hasLength(t) && t.ID() != arrow.NULL {
		return c.fail(of.span, "%s is %s, and len needs a list or text", c.of(of.span), t.Name())
	}
	return newNode(s.span, intType, func(f *frame) value {
		v := of.eval(f)
		text := texts(v.array)
		measure := func(i int) int64 { return int64(len(text(i))) }
		switch a := v.array.(type) {
		case array.ListLike:
			measure = func(i int) int64 { from, to := a.ValueOffsets(i); return to - from }
		case *array.String:
			measure = func(i int) int64 { return int64(utf8.RuneCountInString(a.Value(i))) }
		}
		return computed(f, each(f, v, measure), v.null)
	})
}

// norm is the Euclidean length of its arguments, or of the numbers of one struct or list.
func (c *compiler) norm(s *syntax) *node {
	if len(s.args) > 1 {
		return floatNode(s.span, euclidean, c.numbers(s.args)...)
	}
	of := c.read(c.vector(s.args[0]))
	if isList(of.typ()) {
		if !isNumber(itemType(of.typ())) {
			return c.fail(of.span, "norm needs numbers, and the items of %s are %s; take one with [0], or use min or max", c.of(of.span), itemType(of.typ()).Name())
		}
		if of.depth > 0 {
			return listNorm(s.span, of)
		}
		return c.oncePerRow(listNorm(s.span, of))
	}
	var parts []*node
	for _, field := range fieldsOf(of.typ()) {
		if !isNumber(field.Type) {
			return c.fail(of.span, "norm needs numbers, and %s.%s is %s", c.of(of.span), field.Name, field.Type.Name())
		}
		parts = append(parts, c.member(of.span, of, field.Name))
	}
	if parts == nil {
		parts = append(parts, c.number(of))
	}
	return floatNode(s.span, euclidean, parts...)
}

// vector compiles an argument that may be a list of numbers. A reduction enters any other list.
func (c *compiler) vector(s *syntax) *node {
	n := c.compile(s)
	for c.within != nil && isList(n.typ()) && !isNumber(itemType(n.typ())) {
		n = c.enter(n)
	}
	return n
}

// listNorm is null for a list without numbers, as sum is.
func listNorm(at span, list *node) *node {
	return newNode(at, floatType, func(f *frame) value {
		v := list.eval(f)
		lists := v.array.(array.ListLike)
		starts, lengths := scratch[int32](f, f.n), scratch[int32](f, f.n)
		for i := range starts {
			from, to := v.bounds(lists, i)
			starts[i], lengths[i] = int32(from), int32(to-from)
		}
		out, null := scratch[float64](f, f.n), repeat(f, true)
		f.expand(lengths, func(inner *frame) {
			at := take(f, starts, inner.parents)
			for i, place := range inner.items[len(f.items)] {
				at[i] += place
			}
			items := inner.withOwnNulls(value{array: lists.ListValues(), at: at})
			for i, x := range inner.floats(items) {
				if slot := inner.parents[i]; !items.isNull(i) {
					out[slot], null[slot] = out[slot]+float64(x*x), false
				}
			}
		})
		for i, squares := range out {
			out[i] = math.Sqrt(squares)
		}
		return computed(f, out, null)
	})
}

func euclidean(out []float64, in [][]float64) {
	for _, part := range in {
		for i, x := range part {
			out[i] += float64(x * x)
		}
	}
	for i, sum := range out {
		out[i] = math.Sqrt(sum)
	}
}

// quaternion returns w, x, y and z.
func (c *compiler) quaternion(s *syntax) (parts []*node) {
	q := c.vector(s)
	fixed, isFixed := q.typ().(*arrow.FixedSizeListType)
	for i, name := range []string{"w", "x", "y", "z"} {
		switch {
		case isList(q.typ()) && isNumber(itemType(q.typ())) && (!isFixed || fixed.Len() == 4):
			parts = append(parts, c.read(item(s.span, q, placeAmongFour(i))))
		case typeOf(q.typ(), name) != nil:
			parts = append(parts, c.number(c.member(s.span, q, name)))
		default:
			c.fail(s.span, "%s is no quaternion: a struct with x, y, z and w, or a list of four numbers in the order w, x, y, z", c.of(s.span))
		}
	}
	return parts
}

func placeAmongFour(place int) func(*frame) func(int, int) int {
	return func(*frame) func(int, int) int {
		return func(_, length int) int {
			if length != 4 {
				return -1
			}
			return place
		}
	}
}

// eulerAngle gives an angle about the fixed axes x, y and z. The quaternion need not have length 1.
func eulerAngle(name string) kernel {
	return func(out []float64, in [][]float64) {
		for i := range out {
			w, x, y, z := in[0][i], in[1][i], in[2][i], in[3][i]
			// Each sine and cosine is scaled by the squared length, and those of roll by the cosine of pitch.
			scale, sinPitch := w*w+x*x+y*y+z*z, 2*(w*y-z*x)
			sinRoll, cosRoll := 2*(w*x+y*z), w*w-x*x-y*y+z*z
			cosPitchSquared := sinRoll*sinRoll + cosRoll*cosRoll
			// Straight up or down, roll and yaw turn about one axis, and roll takes it all.
			locked := cosPitchSquared < 1e-14*scale*scale
			switch {
			case scale == 0:
				out[i] = math.NaN()
			case name == "pitch":
				out[i] = math.Atan2(sinPitch, math.Sqrt(cosPitchSquared))
			case name == "roll" && locked:
				out[i] = math.Remainder(2*math.Atan2(x, w), 2*math.Pi)
			case name == "roll":
				out[i] = math.Atan2(sinRoll, cosRoll)
			case !locked:
				out[i] = math.Atan2(2*(w*z+x*y), w*w+x*x-y*y-z*z)
			}
		}
	}
}
