package cstruct

import (
	"cmp"
	"maps"
	"slices"
)

const includeRemedy = "#include lines are not followed, so name the file that has it as well"

// A scope holds the names declared so far. C has one for the whole file, nested structs included.
type scope struct {
	typedefs, tags map[string]*ctype
	constants      map[string]value
}

func newScope() *scope { return &scope{standardTypes(), map[string]*ctype{}, map[string]value{}} }

func (s *scope) clone() *scope {
	tags := make(map[string]*ctype, len(s.tags))
	for name, t := range s.tags {
		tags[name] = new(*t)
	}
	return &scope{maps.Clone(s.typedefs), tags, maps.Clone(s.constants)}
}

// A parser reads declarations. After a failure it sees only the end, until a caller
// that can pass over the fault clears it.
type parser struct {
	*scope
	tokens    []token
	at, depth int
	err       error
	// packMacro is set after an unknown macro that may stand for a #pragma pack.
	packMacro error
	// inCondition is set for an #if, and unneeded within an operand that is not evaluated.
	inCondition, unneeded bool
}

func (p *parser) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *parser) peekAt(ahead int) token {
	if p.err == nil && p.at+ahead < len(p.tokens) {
		return p.tokens[p.at+ahead]
	}
	if len(p.tokens) == 0 {
		return token{}
	}
	end := p.tokens[len(p.tokens)-1]
	end.text = ""
	return end
}

func (p *parser) peek() token { return p.peekAt(0) }

func (p *parser) next() token {
	t := p.peek()
	if t.text != "" {
		p.at++
	}
	return t
}

func (p *parser) accept(texts ...string) bool {
	return slices.Contains(texts, p.peek().text) && p.next().text != ""
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected()
	}
}

func (p *parser) unexpected() {
	switch t := p.peek(); {
	case t.text == "":
		p.fail(t.errorf("the text ends too soon"))
	case t.isWord() && p.at > 0:
		p.fail(t.errorf("%q after %q is not understood; if one is a macro, %s", t.text, p.tokens[p.at-1].text, includeRemedy))
	default:
		p.fail(t.errorf("%q is not understood here", t.text))
	}
}

// enter bounds recursion, and returns the function that leaves.
func (p *parser) enter() func() {
	if p.depth++; p.depth > maxDepth {
		p.fail(p.peek().errorf("the declaration is nested too deeply"))
	}
	return func() { p.depth-- }
}

// skipGroup passes over a token, or over a bracket and all up to its match.
func (p *parser) skipGroup() {
	for depth := 0; ; {
		switch p.next().text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		case "":
			return
		}
		if depth <= 0 {
			return
		}
	}
}

// skipTo passes over groups up to one of the texts.
func (p *parser) skipTo(texts ...string) {
	for t := p.peek(); t.text != "" && !slices.Contains(texts, t.text); t = p.peek() {
		p.skipGroup()
	}
}

// qualified returns the last part of a C++ name such as std::uint8_t.
func (p *parser) qualified(first token) string {
	for p.accept("::") {
		first = p.next()
	}
	return first.text
}

// declarations reads the types and constants of a file, and passes over all else. It
// returns the first fault in one of those.
func (p *parser) declarations() (unread error) {
	for p.at < len(p.tokens) {
		switch t := p.peek(); {
		case t.text == "typedef":
			p.next()
			p.typedef()
		case t.text == "using" && p.peekAt(2).text == "=":
			p.alias()
		case isTagKeyword(t.text):
			p.tagDeclaration()
		case t.text == "const" || t.text == "constexpr":
			p.constant()
		case t.text == "namespace":
			p.skipTo("{", ";")
			p.next()
		case t.text == "extern" && p.peekAt(2).text == "{":
			p.at += 3
		default:
			if mayPack(t) {
				p.packMacro = cmp.Or(p.packMacro, unknownMacro(t))
			}
			p.skipGroup()
		}
		unread, p.err = cmp.Or(unread, p.err), nil
	}
	return unread
}

func (p *parser) typedef() {
	var shared attributes
	start := p.at
	base := p.specifiers(&shared)
	var last token
	for more := true; more && p.err == nil; more = p.accept(",") {
		attrs := shared
		name, t := p.declarator(base, &attrs)
		if attrs.aligned > 0 || attrs.err != nil {
			t = new(*t)
			t.align, t.err = cmp.Or(attrs.aligned, t.align), cmp.Or(t.err, attrs.err)
		}
		// A header may define uint8_t and the like itself, in terms that vary by machine.
		if known := p.typedefs[name.text]; known == nil || !known.isStandard {
			p.declare(p.typedefs, name, t)
			last = name
		}
	}
	if p.expect(";"); p.err == nil {
		return
	}
	// What was not understood may be a macro that packs, so no name here can be trusted.
	broken := &ctype{err: p.err}
	if base.kind == structKind && slices.ContainsFunc(p.tokens[start:p.at], func(t token) bool { return t.text == "{" }) {
		base.err = cmp.Or(base.err, p.err)
	}
	p.err = nil
	if last.text != "" {
		p.typedefs[last.text] = broken
	}
	if p.skipTo(";"); p.tokens[p.at-1].isWord() {
		p.typedefs[p.tokens[p.at-1].text] = broken
	}
	p.err = broken.err
}

// declare gives a name its type. Two namespaces may use one name, which then means neither.
func (p *parser) declare(names map[string]*ctype, name token, t *ctype) {
	if known := names[name.text]; known != nil && known != t && (known.kind != t.kind || known.size != t.size || known.kind == structKind) {
		t = &ctype{err: name.errorf("%s is defined twice", name.text)}
	}
	if name.text != "" {
		names[name.text] = t
	}
}

func (p *parser) alias() {
	p.next()
	name := p.next()
	p.next()
	t := p.typeName()
	if p.expect(";"); p.err != nil {
		t, p.err = &ctype{err: p.err}, nil
	}
	p.declare(p.typedefs, name, t)
}

// tagDeclaration reads "struct name {...};", which may go on to declare a variable.
func (p *parser) tagDeclaration() {
	t := p.tagged()
	if after := p.peek(); p.tokens[p.at-1].text == "}" && looksLikeMacro(after) {
		t.err = cmp.Or(t.err, unknownMacro(after))
	}
}

// constant reads "const int N = 3;", and passes over any other use of const.
func (p *parser) constant() {
	p.next()
	if !p.atType() {
		return
	}
	t := p.specifiers(new(attributes))
	if name := p.peek(); name.isWord() && p.peekAt(1).text == "=" && p.peekAt(2).text != "{" {
		p.at += 2
		if v := p.cast(name, t, p.expression()); p.peek().text == ";" {
			p.constants[name.text] = v
		}
	}
	p.err = nil
}
