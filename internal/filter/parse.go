package filter

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/unspool/unspool/core/fieldpath"
)

// An expr is one of the four types below.
type expr any

type (
	// A junction is "or" if any is set, else "and".
	junction struct {
		any   bool
		terms []expr
		// spans are those of the terms, where each is a condition in the text.
		spans []span
	}
	negation   struct{ term expr }
	comparison struct {
		left, right *operand
		accepts     order
	}
	nullTest struct{ field *operand }
)

// An operand is a field or a literal.
type operand struct {
	span
	// path is set for a field, and quoted if any part of it was.
	path   fieldpath.Path
	quoted bool
	// literal is a number, a string or a bool.
	literal any
}

type number struct {
	text  string
	exact *big.Rat
}

var keywords = []string{"and", "or", "not", "in", "is", "null", "between", "true", "false"}

var operators = map[string]order{
	"=": equal, "==": equal, "!=": less | greater | unordered, "<>": less | greater | unordered,
	"<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

// maxDepth keeps a hostile filter from exhausting the stack.
const maxDepth = 200

// A parser keeps its first error, and is at the end from then on.
type parser struct {
	source string
	next   token
	depth  int
	fields []*operand
	err    error
}

func (p *parser) advance() token {
	taken := p.next
	if p.err == nil {
		p.next, p.err = lex(p.source, taken.to)
	}
	return taken
}

func (p *parser) fail(at span, format string, args ...any) {
	if p.err == nil {
		p.err, p.next = faultAt(p.source, at, format, args...), token{}
	}
}

func (p *parser) accept(words ...string) bool {
	found := p.next.is(words...)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.fail(p.next.span, "expected %s", word)
	}
}

func (p *parser) disjunction() expr {
	return p.joined(true, []string{"or", "||"}, func() expr { return p.joined(false, []string{"and", "&&"}, p.term) })
}

func (p *parser) joined(isOr bool, words []string, term func() expr) expr {
	j := junction{any: isOr}
	for more := true; more; more = p.accept(words...) {
		from := p.next.from
		j.terms = append(j.terms, term())
		j.spans = append(j.spans, span{from, p.next.from})
	}
	if len(j.terms) == 1 {
		return j.terms[0]
	}
	return j
}

func (p *parser) term() expr {
	if p.depth++; p.depth > maxDepth {
		p.fail(p.next.span, "it nests more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	switch {
	case p.accept("not"):
		return negation{p.term()}
	case p.accept("("):
		inner := p.disjunction()
		p.expect(")")
		return inner
	}
	return p.predicate(p.operand())
}

func (p *parser) predicate(left *operand) expr {
	if accepts, ok := operators[p.next.text]; ok && p.next.kind == symbolToken {
		p.advance()
		return p.compare(left, accepts, p.operand())
	}
	isTest := p.accept("is")
	negated := p.accept("not")
	var e expr
	switch {
	case isTest:
		if p.expect("null"); left.path == nil {
			p.fail(left.span, "only a field can be null")
		}
		e = nullTest{left}
	case p.accept("in"):
		p.expect("(")
		e = p.joined(true, []string{","}, func() expr { return p.compare(left, equal, p.operand()) })
		p.expect(")")
	case p.accept("between"):
		low := p.compare(left, greater|equal, p.operand())
		p.expect("and")
		e = junction{terms: []expr{low, p.compare(left, less|equal, p.operand())}}
	case negated:
		p.fail(p.next.span, "expected in or between")
	case p.next.kind != endToken && !p.next.is("and", "or", "&&", "||", ")"):
		p.fail(p.next.span, "expected a comparison such as = or <, or in, between or is null; a name with punctuation in it goes in double quotes")
	default:
		// A field alone is a condition if it is a boolean.
		e = p.compare(left, equal, &operand{span: left.span, literal: true})
	}
	if negated {
		return negation{e}
	}
	return e
}

// compare puts a field on the left.
func (p *parser) compare(left *operand, accepts order, right *operand) expr {
	if left.path == nil && right.path == nil {
		p.fail(span{left.from, max(left.to, right.to)}, "a condition needs a field")
	}
	if left.path == nil {
		return comparison{right, left, accepts.mirrored()}
	}
	return comparison{left, right, accepts}
}

func (p *parser) operand() *operand {
	o := &operand{span: p.next.span}
	switch first := p.next; {
	case first.kind == textToken:
		o.literal = p.advance().text
	case first.is("true", "false"):
		o.literal = p.advance().is("true")
	case first.is("null"):
		p.fail(first.span, "nothing equals null; write FIELD is null")
	case first.kind == numberToken || first.is("-", "+"):
		p.number(o)
	case first.kind == quotedToken || first.kind == wordToken && !first.is(keywords...):
		p.field(o)
	default:
		p.fail(first.span, "expected a field, a number or 'text'")
	}
	return o
}

func (p *parser) number(o *operand) {
	var text string
	if p.next.kind == symbolToken {
		text = p.advance().text
	}
	digits := p.advance()
	text, o.to = text+digits.text, max(o.to, digits.to)
	// Limiting its range and length keeps the exact value small.
	const maxDigits, maxExponentDigits = 400, 3
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	_, err := strconv.ParseFloat(text, 64)
	if digits.kind != numberToken || err != nil || strings.ContainsAny(text, "xX_") ||
		len(text) > maxDigits || len(strings.TrimLeft(exponent, "+-0")) > maxExponentDigits {
		p.fail(o.span, "this is not a number")
		return
	}
	exact, _ := new(big.Rat).SetString(text)
	o.literal = number{text, exact}
}

func (p *parser) field(o *operand) {
	for more := true; more; more = p.accept(".") {
		part := p.advance()
		if part.kind != wordToken && part.kind != quotedToken {
			p.fail(part.span, "expected a name after the dot")
		}
		o.path, o.quoted, o.to = append(o.path, part.text), o.quoted || part.kind == quotedToken, max(o.to, part.to)
	}
	p.fields = append(p.fields, o)
}

// quote writes a path so that it parses as itself.
func quote(path fieldpath.Path) string {
	parts := slices.Clone(path)
	for i, name := range parts {
		if name == "" || isDigit(name, 0) || strings.TrimFunc(name, isWordRune) != "" || slices.Contains(keywords, strings.ToLower(name)) {
			parts[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	return parts.String()
}
