package filter

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/scan"
)

// A truth is a value of SQL's three-valued logic. In this order "and" is min, "or" is max, and "not"
// is the mirror image.
type truth uint8

const (
	isFalse truth = iota
	isUnknown
	isTrue
)

// An estimate is the lowest and highest truth that a condition can have in a split's rows.
type estimate struct{ min, max truth }

var anyTruth = estimate{isFalse, isTrue}

type condition interface {
	// evaluate sets a truth per row.
	evaluate(in []input, out []truth)
	estimate(bounds []scan.Bounds) estimate
}

// An input is one field's values.
type input struct {
	values arrow.Array
	// nullable has the arrays, of the field and the structs around it, that hold nulls.
	nullable []arrow.Array
}

func findInput(columns map[string]arrow.Array, path []string) (in input) {
	for depth, name := range path {
		if depth == 0 {
			in.values = columns[name]
		} else {
			i, _ := in.values.DataType().(*arrow.StructType).FieldIdx(name)
			in.values = in.values.(*array.Struct).Field(i)
		}
		if in.values.NullN() > 0 {
			in.nullable = append(in.nullable, in.values)
		}
	}
	return in
}

// whereNull sets the rows in which the field is null to t.
func (in input) whereNull(out []truth, t truth) {
	for _, level := range in.nullable {
		// An array of the null type has no bitmap to say so.
		all := level.NullN() == level.Len()
		for i := range out {
			if all || level.IsNull(i) {
				out[i] = t
			}
		}
	}
}

// An andOr is "or" if any is set, else "and".
type andOr struct {
	any   bool
	terms []condition
}

func (j andOr) join(a, b truth) truth {
	if j.any {
		return max(a, b)
	}
	return min(a, b)
}

func (j andOr) evaluate(in []input, out []truth) {
	j.terms[0].evaluate(in, out)
	other := make([]truth, len(out))
	for _, term := range j.terms[1:] {
		term.evaluate(in, other)
		for i := range out {
			out[i] = j.join(out[i], other[i])
		}
	}
}

func (j andOr) estimate(bounds []scan.Bounds) estimate {
	e := j.terms[0].estimate(bounds)
	for _, term := range j.terms[1:] {
		e = j.joinEstimates(e, term.estimate(bounds))
	}
	return e
}

func (j andOr) joinEstimates(a, b estimate) estimate {
	return estimate{j.join(a.min, b.min), j.join(a.max, b.max)}
}

type notCondition struct{ term condition }

func (o notCondition) evaluate(in []input, out []truth) {
	o.term.evaluate(in, out)
	for i := range out {
		out[i] = isTrue - out[i]
	}
}

func (o notCondition) estimate(bounds []scan.Bounds) estimate {
	return o.term.estimate(bounds).negated()
}

func (e estimate) negated() estimate { return estimate{isTrue - e.max, isTrue - e.min} }

type isNull struct{ field int }

func (n isNull) evaluate(in []input, out []truth) {
	clear(out)
	in[n.field].whereNull(out, isTrue)
}

func (n isNull) estimate(bounds []scan.Bounds) estimate {
	switch b := bounds[n.field]; {
	case b.OnlyNulls:
		return estimate{isTrue, isTrue}
	case b.NoNulls:
		return estimate{isFalse, isFalse}
	}
	return anyTruth
}

// An order is a set of outcomes of a comparison: less, equal, greater or unordered.
type order uint8

const (
	less order = 1 << iota
	equal
	greater
	unordered // one of them is NaN
)

func (o order) mirrored() order { return o&(equal|unordered) | o&less<<2 | o&greater>>2 }

// An ordering compares a field with a literal or with another field.
type ordering struct {
	ofRows func(left, right arrow.Array) func(i int) order
	// ofBound orders a split's Min or Max, and returns 0 if it cannot. It may be nil.
	ofBound  func(bound any) order
	mayBeNaN bool
	// match is the one value that equals the literal, or nil. Given several of those, among
	// tests for them all at once. It is nil unless the comparison is with a literal.
	match any
	among func(matches []any) membership
}

// A relation is true where its comparison has an accepted outcome. With a literal, left
// and right are the same field.
type relation struct {
	left, right int
	accepts     order
	ordering
}

func (r relation) evaluate(in []input, out []truth) {
	orderOf := r.ofRows(in[r.left].values, in[r.right].values)
	for i := range out {
		out[i] = isFalse
		if orderOf(i)&r.accepts != 0 {
			out[i] = isTrue
		}
	}
	if in[r.left].whereNull(out, isUnknown); r.right != r.left {
		in[r.right].whereNull(out, isUnknown)
	}
}

func (r relation) estimate(bounds []scan.Bounds) estimate {
	left, right := bounds[r.left], bounds[r.right]
	if left.OnlyNulls || right.OnlyNulls {
		return estimate{isUnknown, isUnknown}
	}
	if r.ofBound == nil {
		return anyTruth
	}
	possible := less | equal | greater
	if lowest := r.ofBound(left.Min); lowest&possible != 0 {
		possible &^= lowest - 1
	}
	if highest := r.ofBound(left.Max); highest&(less|equal|greater) != 0 {
		possible &= highest<<1 - 1
	}
	if r.mayBeNaN {
		possible |= unordered
	}
	// Nulls are unknown, which lies between false and true, so they can only widen an extreme estimate.
	e := anyTruth
	if possible&^r.accepts == 0 {
		if e.min = isUnknown; left.NoNulls {
			e.min = isTrue
		}
	} else if possible&r.accepts == 0 {
		if e.max = isUnknown; left.NoNulls {
			e.max = isFalse
		}
	}
	return e
}
