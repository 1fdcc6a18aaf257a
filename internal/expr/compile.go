package expr

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
)

var (
	boolType  = arrow.FixedWidthTypes.Boolean
	intType   = arrow.PrimitiveTypes.Int64
	floatType = arrow.PrimitiveTypes.Float64
)

// A node is an expression of a known type.
type node struct {
	span
	field arrow.Field
	eval  func(*frame) value
	// path is the stored field that it is or is in, and parent the struct of which it is a member.
	path   fieldpath.Path
	parent *node
	// inMap is set where path cannot go deeper.
	inMap bool
	// depth counts the lists that the reduction around it has entered to reach it. It is set
	// for fields and items, and not for what is computed.
	depth int
}

func (n *node) typ() arrow.DataType { return n.field.Type }

// newNode makes a node that computes its value. Whatever else it allocates is released at once,
// so memory does not grow with the length of an expression.
func newNode(at span, t arrow.DataType, compute func(*frame) value) *node {
	return &node{span: at, field: arrow.Field{Type: t, Nullable: true}, eval: func(f *frame) value {
		before := f.mark()
		v := compute(f)
		f.releaseSince(before, v)
		return v
	}}
}

// An edit replaces some of the text.
type edit struct {
	to   int
	text string
}

// A compiler keeps its first error. What it returns from then on has the null type, and never runs.
type compiler struct {
	source
	*Scope
	paths []fieldpath.Path
	// within is the reduction whose argument is being compiled, or nil.
	within *reduction
	// find and edits are set while a text is resolved. An edit's key is where it starts.
	find  func(dotted string) (fieldpath.Path, error)
	edits map[int]edit
	err   error
}

func (c *compiler) program(e *Expr) (*Program, error) {
	compile := c.whole
	if e.isCondition {
		compile = c.condition
	}
	root := compile(e.root)
	if c.err != nil {
		return nil, c.err
	}
	slices.SortFunc(c.paths, fieldpath.Compare)
	root.field.Name = ""
	return &Program{Field: root.field, Paths: slices.CompactFunc(c.paths, slices.Equal), Copied: root.path, root: root}, nil
}

func (c *compiler) fail(at span, format string, args ...any) *node {
	if c.err == nil {
		c.err = c.fault(at, format, args...)
	}
	return newNode(at, arrow.Null, nil)
}

// failWith is for an error that points at the spot already.
func (c *compiler) failWith(at span, err error) *node {
	c.err = cmp.Or(c.err, err)
	return c.fail(at, "")
}

// read notes that all of a node's field is needed.
func (c *compiler) read(n *node) *node {
	if n.path != nil {
		c.paths = append(c.paths, n.path)
	}
	if n.depth > 0 {
		c.within.operands = append(c.within.operands, n.depth)
	}
	return n
}

func (c *compiler) whole(s *syntax) *node { return c.read(c.compile(s)) }

// scalar compiles an operand. Within a reduction, a list stands for each of its items.
func (c *compiler) scalar(s *syntax) *node { return c.read(c.items(c.compile(s))) }

func (c *compiler) compile(s *syntax) *node {
	if c.err != nil {
		return c.failWith(s.span, nil)
	}
	switch s.form {
	case numberForm, textForm, boolForm:
		return c.literal(s)
	case nameForm, memberForm, indexForm:
		return c.access(s)
	case callForm:
		return c.call(s)
	case mathForm:
		return c.arithmetic(s.span, s.text, c.number(c.compile(s.args[0])), c.number(c.compile(s.args[1])))
	case compareForm:
		return c.comparison(s)
	case matchForm:
		return c.match(s)
	case isNullForm:
		of, depth := c.scalarAndDepth(s.args[0])
		return isNull(s.span, of, depth)
	case notForm:
		return not(s.span, c.condition(s.args[0]))
	}
	return c.junction(s)
}

func (c *compiler) literal(s *syntax) *node {
	switch {
	case s.form == boolForm:
		return newNode(s.span, boolType, func(f *frame) value { return value{truths: repeat(f, s.text == "true")} })
	case s.form == textForm:
		return newNode(s.span, arrow.BinaryTypes.String, func(f *frame) value {
			b := array.NewStringBuilder(memory.DefaultAllocator)
			defer b.Release()
			b.Append(strings.ToValidUTF8(s.text, "\uFFFD"))
			return value{array: f.keep(b.NewArray()), at: scratch[int32](f, f.n)}
		})
	case strings.ContainsAny(s.text, ".eE"):
		x, _ := strconv.ParseFloat(s.text, 64) // The parser has checked it.
		return newNode(s.span, floatType, func(f *frame) value { return computed(f, repeat(f, x), nil) })
	}
	n, err := strconv.ParseInt(s.text, 10, 64)
	if err != nil {
		return c.fail(s.span, "this does not fit a signed 64-bit integer; write %s.0 for a float", s.text)
	}
	return integer(s.span, n)
}

func integer(at span, n int64) *node {
	return newNode(at, intType, func(f *frame) value { return computed(f, repeat(f, n), nil) })
}

func repeat[T any](f *frame, v T) []T {
	out := scratch[T](f, f.n)
	for i := range out {
		out[i] = v
	}
	return out
}

func (c *compiler) noField(at span, path fieldpath.Path) *node {
	f := c.fault(at, "there is no field %s; text goes in 'single quotes'", path).AtField(path)
	f.Kind = fault.FieldNotInFile
	return c.failWith(at, f)
}
