package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/filter"
)

func (c *compiler) condition(s *syntax) *node {
	n := c.scalar(s)
	if t := n.typ(); t.ID() != arrow.BOOL && t.ID() != arrow.NULL && c.isScalar(n) {
		return c.fail(s.span, "%s is %s, so compare it with %s", c.of(s.span), t, filter.LiteralFor(t))
	}
	return n
}

// isScalar fails if it is not.
func (c *compiler) isScalar(n *node) bool {
	_, nested := n.typ().(arrow.NestedType)
	if isList(n.typ()) {
		c.fail(n.span, "%s is a %s, and only scalars can be compared; take an item with [0], or use any or all", c.of(n.span), n.typ().Name())
	} else if nested {
		c.fail(n.span, "%s is a %s, and only scalars can be compared", c.of(n.span), n.typ().Name())
	}
	return !nested
}

// An operand of a comparison is a node, or else a literal.
type operand struct {
	*syntax
	node *node
}

// comparison has package filter compare the operands, as columns of their own.
func (c *compiler) comparison(s *syntax) *node {
	operands := make([]operand, len(s.args))
	for i, arg := range s.args {
		if operands[i].syntax = arg; !arg.isLiteral() && !c.mayBeConstant(arg) {
			operands[i].node = c.scalar(arg)
			c.isScalar(operands[i].node)
		}
	}
	operator, operands := c.withConstants(s, operands)
	for _, right := range operands[1:] {
		c.checkPair(operands[0], right)
	}
	if c.err != nil {
		return c.failWith(s.span, nil)
	}
	program, inputs, err := bindComparison(operator, operands)
	if err != nil {
		return c.failWith(s.span, err)
	}
	return newNode(s.span, boolType, func(f *frame) value {
		columns := make([]arrow.Array, len(inputs))
		for i, input := range inputs {
			columns[i] = f.operand(input.eval(f))
		}
		out := value{truths: scratch[bool](f, f.n), null: scratch[bool](f, f.n)}
		program.Evaluate(columns, out.truths, out.null)
		return out
	})
}

func bindComparison(operator string, operands []operand) (_ *filter.Program, inputs []*node, _ error) {
	var fields []arrow.Field
	words := make([]string, len(operands))
	for i, o := range operands {
		if words[i] = o.literal(); o.node != nil {
			words[i] = fmt.Sprintf("c%09d", i) // These sort in the order of the operands.
			fields, inputs = append(fields, arrow.Field{Name: words[i], Type: o.node.typ()}), append(inputs, o.node)
		}
	}
	rest := strings.Join(words[1:], " and ")
	if operator == "in" {
		rest = "(" + strings.Join(words[1:], ", ") + ")"
	}
	parsed, err := filter.Parse(words[0] + " " + operator + " " + rest)
	if err != nil {
		return nil, nil, err
	}
	program, err := parsed.Bind(fields)
	return program, inputs, err
}

func (c *compiler) checkPair(left, right operand) {
	if left.node == nil {
		left, right = right, left
	}
	if c.err != nil {
		return
	}
	switch _, _, err := bindComparison("=", []operand{left, right}); {
	case err == nil:
	case left.node == nil:
		c.fail(left.span, "a condition needs a field")
	case right.node == nil:
		c.fail(right.span, "%s is %s, so compare it with %s", c.of(left.span), left.node.typ(), filter.LiteralFor(left.node.typ()))
	default:
		c.fail(right.span, "%s is %s and %s is %s, which cannot be compared", c.of(left.span), left.node.typ(), c.of(right.span), right.node.typ())
	}
}

// pattern returns the test of a like, an ilike or a ~.
func pattern(s *syntax) (func(string) bool, error) {
	text := s.args[1].text
	if s.args[1].form != textForm {
		return nil, errors.New("expected a 'pattern in single quotes'")
	}
	if inner := strings.Trim(text, "%"); s.text == "like" && text == "%"+inner+"%" && !strings.ContainsAny(inner, "%_") {
		return func(v string) bool { return strings.Contains(v, inner) }, nil
	}
	if s.text != "~" {
		flags := map[string]string{"like": "(?s)", "ilike": "(?is)"}[s.text]
		text = flags + "^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(text)) + "$"
	}
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	return re.MatchString, nil
}

func (c *compiler) match(s *syntax) *node {
	subject := c.scalar(s.args[0])
	if t := subject.typ(); !isText(t) && t.ID() != arrow.NULL {
		return c.fail(subject.span, "%s is %s, and %s needs text", c.of(subject.span), t.Name(), s.text)
	}
	matches, _ := pattern(s) // The parser has checked it.
	return newNode(s.span, boolType, func(f *frame) value {
		v := subject.eval(f)
		text := texts(v.array)
		return value{truths: each(f, v, func(i int) bool { return matches(text(i)) }), null: v.null}
	})
}

// isNull tests an operand that lies so many lists deep. An empty list has no item that could be null.
func isNull(at span, of *node, depth int) *node {
	return newNode(at, boolType, func(f *frame) value {
		out := value{truths: scratch[bool](f, f.n)}
		copy(out.truths, of.eval(f).null)
		if f.filler != nil && depth == len(f.items) {
			out.null = scratch[bool](f, f.n)
			for i, isFiller := range f.filler {
				out.truths[i], out.null[i] = out.truths[i] && !isFiller, isFiller
			}
		}
		return out
	})
}

func not(at span, term *node) *node {
	return newNode(at, boolType, func(f *frame) value {
		v, out := term.eval(f), scratch[bool](f, f.n)
		for i, holds := range f.bools(v) {
			out[i] = !holds
		}
		return value{truths: out, null: v.null}
	})
}

// junction follows SQL: one true term decides an "or" and one false term an "and", whatever is unknown.
func (c *compiler) junction(s *syntax) *node {
	terms := make([]*node, len(s.args))
	for i, arg := range s.args {
		terms[i] = c.condition(arg)
	}
	decisive := s.form == orForm
	return newNode(s.span, boolType, func(f *frame) value {
		out := value{truths: repeat(f, !decisive), null: scratch[bool](f, f.n)}
		for _, term := range terms {
			before := f.mark()
			v := term.eval(f)
			for i, holds := range f.bools(v) {
				out.join(i, decisive, holds, v.isNull(i))
			}
			f.releaseSince(before, value{})
		}
		return out
	})
}

// join adds a term to the "or" in a slot if decisive is true, and else to the "and".
func (v *value) join(slot int, decisive, holds, unknown bool) {
	switch {
	case v.truths[slot] == decisive:
	case unknown:
		v.null[slot] = true
	case holds == decisive:
		v.truths[slot], v.null[slot] = decisive, false
	}
}
