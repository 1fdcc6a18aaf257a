package expr

import (
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/filter"
)

// A span is a part of the text, in bytes.
type span struct{ from, to int }

// A source is a text, and what errors call it.
type source struct{ subject, text string }

func (s source) of(at span) string { return s.text[at.from:at.to] }

func (s source) fault(at span, format string, args ...any) *fault.Error {
	return filter.FaultAt(s.subject, s.text, at.from, at.to, format, args...)
}

type form uint8

const (
	numberForm form = iota
	textForm
	boolForm
	nameForm    // the start of a path
	memberForm  // args[0].text
	indexForm   // args[0][args[1]]
	callForm    // a function
	mathForm    // + - * / %
	compareForm // also in and between
	matchForm   // like, ilike, ~
	isNullForm
	notForm
	andForm
	orForm
)

// A syntax is a node of the parsed text.
type syntax struct {
	span
	form form
	// text is the literal, the name or the operator.
	text   string
	quoted bool
	args   []*syntax
	// outer includes the parentheses around it.
	outer span
}

func (s *syntax) isLiteral() bool { return s.form <= boolForm }

// literal writes a literal as a filter has it.
func (s *syntax) literal() string {
	if s.form == textForm {
		return "'" + strings.ReplaceAll(s.text, "'", "''") + "'"
	}
	return s.text
}

// These keep a text from exhausting the stack.
const (
	maxDepth     = 200
	maxOperators = 10_000
)

// A parser keeps its first error, and is at the end from then on.
type parser struct {
	source
	next filter.Token
	// end is that of the last token taken.
	end int
	// operators counts those of arithmetic.
	depth, operators int
	err              error
}

func newParser(s source) *parser {
	p := &parser{source: s}
	p.advance()
	return p
}

func (p *parser) here() span  { return span{p.next.From, p.next.To} }
func (p *parser) atEnd() bool { return p.next.From == p.next.To }

func (p *parser) advance() filter.Token {
	taken := p.next
	if p.err == nil {
		var ok bool
		p.end = taken.To
		if p.next, ok = filter.Lex(p.text, p.end); !ok {
			at := p.end + strings.IndexAny(p.text[p.end:], "'\"`")
			p.fail(span{at, at + 1}, "this quote is never closed")
		}
	}
	return taken
}

func (p *parser) fail(at span, format string, args ...any) {
	if p.err == nil {
		p.err, p.next = p.fault(at, format, args...), filter.Token{}
	}
}

func (p *parser) accept(words ...string) bool {
	found := p.next.Is(words...)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.fail(p.here(), "expected %s", word)
	}
}

// node makes a node that ends with the last token taken.
func (p *parser) node(from int, f form, text string, args ...*syntax) *syntax {
	at := span{from, max(from, p.end)}
	return &syntax{span: at, outer: at, form: f, text: text, args: args}
}

func (p *parser) descend() {
	if p.depth++; p.depth > maxDepth {
		p.fail(p.here(), "it nests more than %d deep", maxDepth)
	}
}

func (p *parser) returnTo(depth int) { p.depth = depth }

func (p *parser) expression() *syntax {
	return p.joined(orForm, []string{"or", "||"}, func() *syntax { return p.joined(andForm, []string{"and", "&&"}, p.negation) })
}

func (p *parser) joined(f form, words []string, term func() *syntax) *syntax {
	terms := p.list(term, words...)
	if len(terms) == 1 {
		return terms[0]
	}
	return p.node(terms[0].outer.from, f, "", terms...)
}

func (p *parser) list(item func() *syntax, separators ...string) (items []*syntax) {
	for more := true; more; more = p.accept(separators...) {
		items = append(items, item())
	}
	return items
}

func (p *parser) negation() *syntax {
	defer p.returnTo(p.depth)
	p.descend()
	if from := p.next.From; p.accept("not") {
		return p.node(from, notForm, "", p.negation())
	}
	return p.predicate(p.sum())
}

func (p *parser) predicate(left *syntax) *syntax {
	from := left.outer.from
	if p.next.Is("=", "==", "!=", "<>", "<", "<=", ">", ">=") {
		return p.comparison(p.advance().Text, left, p.sum())
	}
	isTest := p.accept("is")
	negated := p.accept("not")
	s := left
	switch {
	case isTest:
		if p.expect("null"); left.isLiteral() {
			p.fail(left.span, "only a field can be null")
		}
		s = p.node(from, isNullForm, "", left)
	case p.accept("in"):
		p.expect("(")
		members := p.list(p.sum, ",")
		p.expect(")")
		s = p.comparison("in", left, members...)
	case p.accept("between"):
		low := p.sum()
		p.expect("and")
		s = p.comparison("between", left, low, p.sum())
	case p.next.Is("like", "ilike", "~"):
		s = p.node(from, matchForm, strings.ToLower(p.advance().Text), left, p.sum())
		if _, err := pattern(s); err != nil {
			p.fail(s.args[1].span, "%v", err)
		}
	case negated:
		p.fail(p.here(), "expected in or between, or like")
	}
	if negated {
		return p.node(from, notForm, "", s)
	}
	return s
}

func (p *parser) comparison(operator string, left *syntax, others ...*syntax) *syntax {
	for _, right := range others {
		if left.isLiteral() && right.isLiteral() {
			p.fail(span{left.from, max(left.to, right.to)}, "a condition needs a field")
		}
	}
	return p.node(left.outer.from, compareForm, operator, append([]*syntax{left}, others...)...)
}

func (p *parser) sum() *syntax {
	return p.chain(func() *syntax { return p.chain(p.signed, "*", "/", "%") }, "+", "-")
}

func (p *parser) chain(operand func() *syntax, operators ...string) *syntax {
	left := operand()
	for p.next.Is(operators...) {
		if p.operators++; p.operators > maxOperators {
			p.fail(p.here(), "it has more than %d arithmetic operators", maxOperators)
		}
		left = p.node(left.outer.from, mathForm, p.advance().Text, left, operand())
	}
	return left
}

func (p *parser) signed() *syntax {
	if !p.next.Is("-", "+") {
		return p.steps(p.primary())
	}
	defer p.returnTo(p.depth)
	sign := p.advance()
	if p.next.IsNumber() {
		return p.number(sign.From, sign.Text)
	}
	p.descend()
	return p.node(sign.From, mathForm, "*", p.node(sign.From, numberForm, sign.Text+"1"), p.signed())
}

func (p *parser) number(from int, sign string) *syntax {
	s := p.node(from, numberForm, sign+p.advance().Text)
	if _, err := filter.Parse("x = " + s.text); err != nil {
		p.fail(s.span, "this is not a number")
	}
	return s
}

func (p *parser) primary() *syntax {
	switch first := p.next; {
	case first.IsText():
		return p.node(first.From, textForm, p.advance().Text)
	case first.Is("true", "false"):
		return p.node(first.From, boolForm, strings.ToLower(p.advance().Text))
	case first.IsNumber():
		return p.number(first.From, "")
	case p.accept("("):
		inner := p.expression()
		p.expect(")")
		inner.outer = span{first.From, max(first.From, p.end)}
		return inner
	case first.IsName():
		s := p.node(first.From, nameForm, p.advance().Text)
		if s.quoted = first.IsQuoted(); !s.quoted && p.accept("(") {
			return p.call(s)
		}
		return s
	case first.Is("null"):
		p.fail(p.here(), "nothing equals null; write FIELD is null")
	}
	p.fail(p.here(), "expected a field, a number or 'text'")
	return &syntax{}
}

func (p *parser) call(name *syntax) *syntax {
	function := strings.ToLower(name.text)
	want, known := arity[function]
	if !known {
		p.fail(name.span, "there is no function %s; there are %s. A name with punctuation in it goes in double quotes", name.text, functionNames())
	}
	args := p.list(p.expression, ",")
	p.expect(")")
	s := p.node(name.from, callForm, function, args...)
	if want != anyArity && len(args) != want {
		p.fail(s.span, "%s takes %s", function, []string{1: "one argument", 2: "two arguments"}[want])
	}
	return s
}

// steps reads the members and items that follow a value.
func (p *parser) steps(s *syntax) *syntax {
	defer p.returnTo(p.depth)
	for p.next.Is(".", "[") {
		p.descend()
		if p.accept("[") {
			index := p.expression()
			if !p.accept("]") {
				p.fail(p.here(), "expected ]; a name with punctuation in it goes in double quotes")
			}
			s = p.node(s.outer.from, indexForm, "", s, index)
			continue
		}
		p.advance()
		name := p.next
		if !name.IsWord() && !name.IsQuoted() {
			p.fail(p.here(), "expected a name after the dot")
		}
		s = p.node(s.outer.from, memberForm, p.advance().Text, s)
		s.quoted = name.IsQuoted()
	}
	return s
}

// parseWhole reads a text that is one expression.
func parseWhole(s source) (*syntax, error) {
	p := newParser(s)
	root := p.expression()
	last := root
	for last.form >= notForm && last.outer == last.span {
		last = last.args[len(last.args)-1]
	}
	switch {
	case p.atEnd():
	case last.form < compareForm && !p.next.Is(")"):
		p.fail(p.here(), "expected a comparison such as = or <, or in, between or is null; a name with punctuation in it goes in double quotes")
	default:
		p.fail(p.here(), "expected and, or, or the end")
	}
	return root, p.err
}
