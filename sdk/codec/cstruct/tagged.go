package cstruct

import (
	"cmp"
	"math"
	"slices"

	"github.com/unspool/unspool/core/column"
)

// tagged reads a struct, a union or an enum, with its body if it has one. A fault in
// the body stays with the type.
func (p *parser) tagged() *ctype {
	keyword := p.next()
	isScoped := keyword.text == "enum" && p.accept("class", "struct")
	var a attributes
	var tag token
	if p.attributes(&a); p.peek().isWord() {
		tag = p.next()
	}
	if p.peek().isWord() && p.peekAt(1).text == "{" {
		a.err, tag = unknownMacro(tag), p.next()
	}
	var underlying *ctype
	switch {
	case keyword.text == "enum" && p.peek().text == ":" && p.peekAt(1).isWord():
		p.next()
		underlying = p.specifiers(&a)
	case keyword.text != "enum" && p.accept(":"):
		a.err = keyword.errorf("%s has a base class", tag.text)
		p.skipTo("{", ";")
	case isScoped:
		underlying = integer(signedKind, 4)
	}
	t := p.tags[tag.text]
	if t == nil {
		t = &ctype{isForward: true, err: keyword.errorf("%s %s is not defined; %s", keyword.text, tag.text, includeRemedy)}
		p.declare(p.tags, tag, t)
	}
	if p.peek().text != "{" {
		return t
	}
	defined := p.body(keyword, a, underlying)
	if !t.isForward {
		p.tags[tag.text] = &ctype{err: tag.errorf("%s is defined twice", tag.text)}
		return defined
	}
	*t = *defined // In place, for the typedefs that came first.
	return t
}

func (p *parser) body(keyword token, a attributes, underlying *ctype) *ctype {
	start := p.at
	p.next()
	var members []member
	var enumerators []enumerator
	if keyword.text == "enum" {
		enumerators = p.enumerators()
	} else {
		members = p.members()
	}
	// gcc lays a struct out at its closing brace.
	pack := int(p.peek().pack)
	p.expect("}")
	err := p.err
	if err != nil {
		p.at, p.err = start, nil
		p.skipGroup()
	}
	p.attributes(&a)
	switch err = cmp.Or(a.err, err, p.err); {
	case keyword.text == "union":
		return &ctype{err: keyword.errorf("a union does not say which of its members it holds")}
	case err != nil:
		return &ctype{err: err}
	case keyword.text == "enum":
		return enumOf(keyword, enumerators, underlying, a.packed)
	case p.packMacro != nil:
		return &ctype{err: p.packMacro}
	}
	return structOf(keyword, members, a, pack)
}

func (p *parser) members() (members []member) {
	for p.err == nil && p.peek().text != "}" {
		switch t := p.peek(); t.text {
		case ";":
			p.next()
		case "public", "private", "protected":
			p.next()
			p.expect(":")
		case "static", "_Static_assert", "static_assert":
			p.staticMember()
		case "typedef", "using", "virtual":
			p.fail(t.errorf("%s within a struct is not supported", t.text))
		default:
			members = append(members, p.memberDeclaration()...)
		}
	}
	return members
}

// staticMember passes over what takes no room in the struct.
func (p *parser) staticMember() {
	if p.next(); p.peek().text == "const" || p.peek().text == "constexpr" {
		p.constant()
	}
	p.skipTo(";", "{", "}")
	if p.peek().text != "}" {
		p.skipGroup()
	}
}

func (p *parser) memberDeclaration() (members []member) {
	var shared attributes
	start := p.peek()
	hasTag := isTagKeyword(start.text) && p.peekAt(1).isWord() && p.peekAt(2).text != "("
	base := p.specifiers(&shared)
	if p.accept(";") {
		// A struct with a tag and no name declares only a type.
		if start.text != "enum" && !hasTag {
			return []member{{at: start, ctype: base, attributes: shared, bits: -1}}
		}
		return nil
	}
	for more := true; more && p.err == nil; more = p.accept(",") {
		m := member{at: p.peek(), attributes: shared, bits: -1}
		var name token
		name, m.ctype = p.declarator(base, &m.attributes)
		if m.name = name.text; p.accept(":") {
			if m.bits = int(p.expression().n); m.bits < 0 {
				p.fail(m.at.errorf("the width of %s is negative", m.name))
			}
			p.attributes(&m.attributes)
		}
		if text := p.peek().text; text == "=" || text == "{" {
			p.skipTo(",", ";", "}")
		}
		members = append(members, m)
	}
	p.expect(";")
	return members
}

type enumerator struct {
	name string
	value
}

func (p *parser) enumerators() (list []enumerator) {
	var v value
	for p.peek().isWord() {
		name := p.next().text
		if p.attributes(new(attributes)); p.accept("=") {
			v = p.expression()
		}
		if p.err != nil {
			break
		}
		if isInt := v.n == int64(int32(v.n)) && (v.n >= 0 || !v.unsigned); isInt {
			v = value{n: v.n}
		}
		p.constants[name], list = v, append(list, enumerator{name, v})
		if v = (value{v.n + 1, true, v.unsigned}); !p.accept(",") {
			break
		}
	}
	return list
}

// enumOf gives an enum the first type that holds its values, from int on unless it is packed.
func enumOf(at token, list []enumerator, underlying *ctype, packed bool) *ctype {
	if underlying == nil {
		kind, size := unsignedKind, 4
		if slices.ContainsFunc(list, func(e enumerator) bool { return e.n < 0 && !e.unsigned }) {
			kind = signedKind
		}
		if packed {
			size = 1
		}
		for _, e := range list {
			for size < 8 && !fits(e.value, kind, size) {
				size *= 2
			}
		}
		underlying = integer(kind, size)
	}
	if !underlying.isInteger() {
		return &ctype{err: cmp.Or(underlying.err, at.errorf("the enum's type is not an integer"))}
	}
	t := integer(underlying.kind, underlying.size)
	for _, e := range list {
		constant := column.Constant{Name: e.name, Value: e.n}
		if e.unsigned {
			constant.Value = uint64(e.n)
		}
		t.constants = append(t.constants, constant)
	}
	return t
}

func fits(v value, k kind, size int) bool {
	if k == unsignedKind {
		return uint64(v.n) <= math.MaxUint64>>(64-8*size)
	}
	return v.n>>(8*size-1) == v.n>>63
}
