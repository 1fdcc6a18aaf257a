package cstruct

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/unspool/unspool/core/column"
)

// tagged reads a struct, a union or an enum, with its body if it has one. A fault in
// the body stays with the type.
func (p *parser) tagged() *ctype {
	var h head
	p.accept(packedKeyword)
	h.packed = p.at > 0 && p.tokens[p.at-1].text == packedKeyword
	h.keyword = p.next()
	isEnum := h.keyword.text == "enum"
	h.isScoped = isEnum && p.accept("class", "struct")
	if p.attributes(&h.attributes); p.peek().isWord() {
		h.tag = p.peek()
		h.tag.text = p.qualified(p.next())
	}
	if !p.accept("final") && p.peek().isWord() && p.peekAt(1).text == "{" {
		h.err, h.tag = unknownMacro(h.tag), p.next()
	}
	switch {
	case isEnum && p.peek().text == ":" && p.peekAt(1).isWord():
		p.next()
		h.underlying = p.specifiers(&h.attributes)
	case !isEnum && p.accept(":"):
		h.bases = []member{p.baseClass(&h.attributes)}
	case h.isScoped:
		h.underlying = integer(signedKind, 4)
	}
	forward := &ctype{isForward: true, err: h.keyword.errorf("%s %s is not defined; %s", h.keyword.text, h.tag.text, includeRemedy)}
	if h.underlying != nil && h.underlying.isInteger() { // Such an enum is complete without its members.
		forward = &ctype{isForward: true, kind: h.underlying.kind, size: h.underlying.size, align: h.underlying.size}
	}
	switch name, whole := h.tag.text, p.path+h.tag.text; {
	case name == "" && p.peek().text != "{":
		return forward
	case name == "":
		return p.body(h)
	case p.peek().text != "{":
		if t := p.findType(h.tag, name, true); t != nil {
			return t
		}
		p.tags.set(p.namespace+name, forward)
		return forward
	case p.tags.all[whole] == nil:
		p.tags.set(whole, forward)
	}
	declared := p.tags.all[p.path+h.tag.text]
	return p.define(h.tag, declared, p.body(h))
}

// define completes a declared type in place, for the typedefs that came first. Structs may
// already be laid out with an enum that was declared with its type, so that one keeps it.
func (p *parser) define(tag token, declared, defined *ctype) *ctype {
	switch {
	case !declared.isForward:
		p.tags.set(p.path+tag.text, &ctype{err: tag.errorf("%s is defined twice", tag.text)})
		return defined
	case declared.err != nil || declared.kind == defined.kind && declared.size == defined.size:
		*declared = *defined
		return declared
	}
	refused := &ctype{err: cmp.Or(defined.err, tag.errorf("%s was declared with another type", tag.text))}
	p.tags.set(p.path+tag.text, refused)
	return refused
}

// A head is what precedes the body of a struct, a union or an enum.
type head struct {
	attributes
	keyword, tag token
	bases        []member
	// These are of an enum.
	underlying *ctype
	isScoped   bool
}

func (p *parser) body(h head) *ctype {
	start := p.at
	p.next()
	var body aggregate
	var enumerators []enumerator
	if h.keyword.text == "enum" {
		enumerators = p.enumerators(h)
	} else {
		body = p.members(h)
	}
	// gcc lays a struct out at its closing brace.
	pack := int(p.peek().pack)
	p.expect("}")
	err := p.err
	if err != nil {
		p.at, p.err = start, nil
		p.skipGroup()
	}
	p.attributes(&h.attributes)
	switch err = cmp.Or(h.err, err, p.err); {
	case h.keyword.text == "union":
		return &ctype{err: h.keyword.errorf("a union does not say which of its members it holds; such a log needs a record loop or a dump tool")}
	case err != nil:
		return &ctype{err: err}
	case h.keyword.text == "enum":
		return enumOf(h.keyword, enumerators, h.underlying, h.packed || p.shortEnums)
	case p.packMacro != nil:
		return &ctype{err: p.packMacro}
	}
	return structOf(h.keyword, body, h.attributes, pack)
}

func (p *parser) members(h head) aggregate {
	// One without a tag needs a scope too, or the names in two of them would collide.
	defer p.within(cmp.Or(h.tag.text, "@"+strconv.Itoa(p.at)))()
	body := aggregate{path: p.path, isClass: len(h.bases) > 0}
	for _, base := range h.bases {
		if base.ctype.path != "" {
			p.bases[p.path] = base.ctype.path
		}
		// A base class without fields takes no room.
		if !base.ctype.isEmpty {
			body.members = append(body.members, base)
		}
	}
	isPublic := h.keyword.text != "class"
	for p.err == nil && p.peek().text != "}" {
		switch t := p.peek(); {
		case t.text == ";":
			p.next()
		case t.text == "[" && p.peekAt(2).text == "nodiscard":
			p.skipGroup()
		case p.accept("public", "private", "protected"):
			isPublic = t.text == "public"
			p.expect(":")
		case p.accept("static", "_Static_assert", "static_assert"):
			if p.accept("inline"); p.peek().text == "const" || p.peek().text == "constexpr" {
				p.constant()
			}
			p.skipMember()
		case p.accept("typedef"):
			p.typedef()
		case t.text == "using" && p.peekAt(2).text == "=":
			p.alias()
		case t.text == "virtual":
			p.fail(t.errorf("a virtual function puts a pointer in the struct"))
		case t.text == "using", p.atMethod(h.tag.text):
			start := p.at
			p.skipMember()
			// Any method that names the struct may be a constructor, a destructor or an assignment.
			body.isClass = body.isClass || slices.ContainsFunc(p.tokens[start:p.at], func(t token) bool { return t.text == h.tag.text })
		default:
			members, hasDefault := p.memberDeclaration()
			body.members, body.isClass = append(body.members, members...), body.isClass || hasDefault || !isPublic
		}
	}
	return body
}

func (p *parser) memberDeclaration() (members []member, hasDefault bool) {
	var shared attributes
	start := p.peek()
	hasTag := isTagKeyword(start.text) && p.peekAt(1).isWord() && p.peekAt(2).text != "("
	base := p.specifiers(&shared)
	if p.accept(";") {
		// A struct with a tag and no name declares only a type.
		if start.text != "enum" && !hasTag {
			return []member{{at: start, ctype: base, attributes: shared, bits: -1}}, false
		}
		return nil, false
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
			hasDefault = true
		}
		members = append(members, m)
	}
	p.expect(";")
	return members, hasDefault
}

type enumerator struct {
	name string
	value
}

func (p *parser) enumerators(h head) (list []enumerator) {
	outer := p.path
	defer p.within(h.tag.text)()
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
		if p.constants.set(p.path+name, v); !h.isScoped {
			p.constants.set(outer+name, v)
		}
		list = append(list, enumerator{name, v})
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
