package cstruct

import (
	"cmp"
	"slices"
	"strings"
)

const includeRemedy = "give the folder of its header in include_dirs, or the macro in defines"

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
	// undefined is a name that an #if has taken for 0.
	undefined  string
	shortEnums bool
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
	case t.doubt() != nil:
		p.fail(t.doubt())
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

// qualified reads a name such as a::b, and leaves out std.
func (p *parser) qualified(first token) string {
	name := first.text
	if name == "::" {
		name += p.next().text
	}
	for n := 0; n < maxDepth && p.accept("::"); n++ {
		name += "::" + p.next().text
	}
	return strings.TrimPrefix(strings.TrimPrefix(name, "::std::"), "std::")
}

// declarations reads the types and constants of a file, and passes over all else. It
// returns the first fault in one of those.
func (p *parser) declarations() (unread error) {
	// leave has a function for each namespace and extern block that is open.
	var leave []func()
	for p.at < len(p.tokens) {
		switch t := p.peek(); {
		case t.text == "typedef":
			p.next()
			p.typedef()
		case t.text == "using" && p.peekAt(2).text == "=":
			p.alias()
		case t.text == "using":
			p.usingDeclaration()
		case isTagKeyword(t.text), t.text == packedKeyword && isTagKeyword(p.peekAt(1).text):
			p.tagDeclaration()
		case t.text == "const" || t.text == "constexpr":
			p.constant()
		case t.text == "namespace" && len(leave) < maxDepth:
			p.next()
			var name string
			if p.peek().isWord() {
				name = p.qualified(p.next())
			}
			if p.skipTo("{", ";"); p.next().text == "{" {
				leave = append(leave, p.within(name))
				p.namespace = p.path
			}
		case t.text == "extern" && p.peekAt(2).text == "{":
			p.at, leave = p.at+3, append(leave, p.within(""))
		case t.text == "}" && len(leave) > 0:
			p.next()
			leave[len(leave)-1]()
			leave = leave[:len(leave)-1]
		case strings.HasPrefix(t.text, packingDoubt):
			p.packMacro = cmp.Or(p.packMacro, p.next().doubt())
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
		if known := p.typedefs.all[name.text]; known == nil || !known.isStandard {
			p.declare(&p.typedefs, name, t)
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
		p.typedefs.set(p.path+last.text, broken)
	}
	if p.skipTo(";"); p.tokens[p.at-1].isWord() {
		p.typedefs.set(p.path+p.tokens[p.at-1].text, broken)
	}
	p.err = broken.err
}

// declare gives a name its type. One that is given two means neither.
func (p *parser) declare(table *names[*ctype], name token, t *ctype) {
	if known := table.all[p.path+name.text]; known != nil && known != t && (known.kind != t.kind || known.size != t.size || known.kind == structKind) {
		t = &ctype{err: name.errorf("%s is defined twice", name.text)}
	}
	if name.text != "" {
		table.set(p.path+name.text, t)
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
	p.declare(&p.typedefs, name, t)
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
	if p.next(); !p.atType() && p.peek().text != "auto" {
		return
	}
	t := p.specifiers(new(attributes))
	if name, opens := p.peek(), p.peekAt(1).text; name.isWord() && (opens == "=" || opens == "{") {
		start := p.at
		p.at += 2
		v := p.expression()
		// The value of an auto or a size_t is known, though its size is not.
		if t.err == nil {
			v = p.cast(name, t, v)
		}
		if opens == "{" {
			p.expect("}")
		}
		if p.peek().text == ";" {
			p.constants.set(p.path+name.text, v)
		} else {
			p.at = start
		}
	}
	p.err = nil
}
