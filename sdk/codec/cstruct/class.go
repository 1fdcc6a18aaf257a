package cstruct

import "slices"

// This file has what C++ adds to a struct.

// aggregate is the body of a struct as declared.
type aggregate struct {
	members []member
	// path is that of the names within it.
	path string
	// isClass is set by what keeps a struct from being plain data to the C++ ABI.
	isClass bool
}

// baseClass reads what follows the colon, as a member whose fields join the struct's.
func (p *parser) baseClass(a *attributes) member {
	p.accept("public", "protected", "private")
	base := member{at: p.peek(), bits: -1, isBase: true}
	if base.ctype = p.specifiers(new(attributes)); p.peek().text != "{" {
		a.err = base.at.errorf("only one base class is supported, and none that is virtual or a template")
		p.skipTo("{", ";")
	}
	return base
}

// checkClass refuses the layouts in which C++ departs from C.
func (m member) checkClass(packed bool) error {
	switch t := m.ctype; {
	case m.isBase && t.isClass && t.isPadded:
		return m.at.errorf("fields may lie in the padding of the base class %s, which is not plain data", m.at.text)
	case packed && t.align > 1 && (m.isBase || t.isClass && !t.isPacked):
		return m.at.errorf("compilers differ on whether the attribute packed covers a base class, or a member that is not plain data; use #pragma pack")
	}
	return nil
}

// atMethod reports whether a member function of the struct with that tag is next. What could
// be a field that an unknown macro declares or decorates is none.
func (p *parser) atMethod(tag string) bool {
	if slices.Contains([]string{"explicit", "inline", "constexpr", "friend", "template", "~"}, p.peek().text) {
		return true
	}
	// A method has two names before its bracket: a type's, and its own.
	names, angles := 0, 0
	for i := range maxDepth {
		switch t, before := p.peekAt(i), p.peekAt(max(i-1, 0)); {
		case t.text == "operator":
			return true
		case t.text == "<", t.text == ">", t.text == ">>":
			angles += map[string]int{"<": 1, ">": -1, ">>": -2}[t.text]
		case angles > 0:
		case t.text == "(":
			after := p.peekAt(i + 1).text
			takesNothing := after == ")" || after == "void" && p.peekAt(i+2).text == ")"
			isName := before.isWord() && (takesNothing || !looksLikeMacro(before)) && before.text != "alignas" && before.text != "_Alignas"
			return after != "*" && after != "&" && (names == 1 && before.text == tag || names == 2 && isName)
		case t.text == "*", t.text == "&", t.text == "&&", t.text == "::", slices.Contains(qualifiers, t.text):
		case !t.isWord():
			return false
		case i == 0 || before.text != "::" && (!slices.Contains(basicWords, t.text) || !slices.Contains(basicWords, before.text)):
			names++
		}
	}
	return false
}

// usingDeclaration reads "using a::b;", which gives the name b to a type or a constant.
func (p *parser) usingDeclaration() {
	p.next()
	at := p.next()
	name := p.qualified(at)
	if p.peek().text != ";" {
		return
	}
	if t := p.findType(at, name, false); t != nil {
		p.typedefs.set(p.path+lastPart(name), t)
	}
	if v, matches := find(p.scope, name, &p.constants); len(matches) == 1 {
		p.constants.set(p.path+lastPart(name), v)
	}
}

// skipMember passes over a declaration that takes no room in the struct.
func (p *parser) skipMember() {
	for more := true; more; {
		if p.skipTo(";", "{", "}"); p.peek().text != "{" {
			return
		}
		// A constructor's body may follow the braces of its initializers.
		p.skipGroup()
		more = p.peek().text == "," || p.peek().text == "{"
	}
}
