package cstruct

import (
	"slices"
	"strings"
)

// attributes are those that change a layout.
type attributes struct {
	packed  bool
	aligned int
	err     error
}

// packedKeyword is that of Keil's and IAR's compilers. Unlike gcc's attribute, it also counts
// before the word struct.
const packedKeyword = "__packed"

var (
	qualifiers   = []string{"const", "volatile", "restrict", "__restrict", "__extension__", "mutable", "register"}
	basicWords   = []string{"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Complex", "__int128"}
	machineTypes = []string{"size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t", "time_t", "off_t", "wchar_t"}
)

func isTagKeyword(text string) bool {
	return text == "struct" || text == "union" || text == "enum" || text == "class"
}

// looksLikeMacro tells PACKED from a variable, where C allows either.
func looksLikeMacro(t token) bool {
	return t.isWord() && (t.text == strings.ToUpper(t.text) || strings.HasPrefix(t.text, "__"))
}

// mayPack is true of PACK_BEGIN and __packed, but not of PACKET_API or pack_message.
func mayPack(t token) bool { return looksLikeMacro(t) && namesPacking(t.text) }

func namesPacking(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	return slices.Contains(words, "PACK") || slices.Contains(words, "PACKED")
}

func unknownMacro(t token) error {
	return t.errorf("%s may be a macro that changes the layout; %s", t.text, includeRemedy)
}

func (p *parser) atType() bool {
	if p.inCondition {
		return false
	}
	start := p.at
	defer func() { p.at = start }()
	first := p.next()
	name := p.qualified(first)
	return isTagKeyword(name) || name == "bool" || slices.Contains(basicWords, name) || slices.Contains(qualifiers, name) ||
		slices.Contains(machineTypes, name) || p.findType(first, name, false) != nil && !p.isConstant(name)
}

// isConstant is needed since C keeps tags apart from other names.
func (p *parser) isConstant(name string) bool {
	_, matches := find(p.scope, name, &p.constants)
	return matches != nil
}

// attributes reads any that are next, and qualifiers among them.
func (p *parser) attributes(a *attributes) {
	for {
		switch {
		case p.accept(qualifiers...):
		case p.accept(packedKeyword):
			a.packed = true
		case p.accept("__attribute__", "__attribute"):
			p.expect("(")
			p.attributeList(a, "(", ")")
			p.expect(")")
		case p.peek().text == "[" && p.peekAt(1).text == "[":
			p.next()
			p.attributeList(a, "[", "]")
			p.expect("]")
		case p.accept("_Alignas", "alignas"):
			p.alignment(a)
		default:
			return
		}
	}
}

func (p *parser) attributeList(a *attributes, open, end string) {
	p.expect(open)
	for p.err == nil && !p.accept(end) {
		t := p.peek()
		if t.text == "" {
			p.unexpected()
		}
		p.skipGroup()
		switch strings.Trim(t.text, "_") {
		case "packed":
			a.packed = true
		case "aligned":
			p.alignment(a)
		case "mode", "vector_size", "ms_struct", "scalar_storage_order":
			a.err = t.errorf("the attribute %s is not supported", t.text)
		}
	}
}

func (p *parser) alignment(a *attributes) {
	at, n := p.peek(), int64(16)
	if p.accept("(") {
		if p.atType() {
			n = int64(p.typeName().align)
		} else {
			n = p.expression().n
		}
		p.expect(")")
	}
	if n < 0 || n > maxSize || n&(n-1) != 0 {
		p.fail(at.errorf("the alignment %d is not a small power of two", n))
		return
	}
	a.aligned = max(a.aligned, int(n))
}

// specifiers reads the type with which a declaration starts.
func (p *parser) specifiers(a *attributes) *ctype {
	defer p.enter()()
	p.attributes(a)
	defer p.attributes(a)
	first := p.peek()
	switch {
	case isTagKeyword(first.text):
		return p.tagged()
	case slices.Contains(basicWords, first.text):
		var words []string
		for ; slices.Contains(basicWords, p.peek().text); p.attributes(a) {
			words = append(words, p.next().text)
		}
		return basicType(first, words)
	case !first.isWord() && first.text != "::":
		p.unexpected()
		return &ctype{err: p.err}
	}
	name := p.qualified(p.next())
	if name == "array" && p.accept("<") {
		item := p.typeName()
		p.expect(",")
		count := p.binary(precedence[">"] + 1)
		p.expect(">")
		return arrayOf(first, item, count.n)
	}
	if t := p.findType(first, name, false); t != nil {
		return t
	}
	if name == "bool" { // Only now, since an old header may make it an enum or an int.
		return p.typedefs.all["_Bool"]
	}
	if name == "byte" && first.text == "std" {
		return p.typedefs.all["uint8_t"]
	}
	if slices.Contains(machineTypes, name) {
		return machineType(first, name)
	}
	return &ctype{err: first.errorf("the type %s is unknown; %s", name, includeRemedy)}
}

// typeName reads a type that must be known, as in a cast or a sizeof.
func (p *parser) typeName() *ctype {
	var a attributes
	_, t := p.declarator(p.specifiers(&a), &a)
	p.fail(t.err)
	return t
}

// declarator reads a name, which may be absent, and what makes its type of the base.
func (p *parser) declarator(base *ctype, a *attributes) (name token, _ *ctype) {
	defer p.enter()()
	start, isPointer := p.peek(), false
	for p.attributes(a); p.accept("*", "&"); p.attributes(a) {
		isPointer = true
	}
	if p.accept("(") {
		name, base = p.declarator(base, a)
		p.expect(")")
	} else if p.peek().isWord() {
		name = p.next()
	}
	var counts []int64
	for p.peekAt(1).text != "[" && p.accept("[") {
		var count value
		if p.peek().text != "]" {
			count = p.expression()
		}
		counts = append(counts, count.n)
		p.expect("]")
	}
	if p.peek().text == "(" {
		p.skipGroup()
		isPointer = true
	}
	if p.attributes(a); isPointer {
		return name, &ctype{err: start.errorf("%s is a pointer, and what it points to is not in the log", name.text)}
	}
	for _, count := range slices.Backward(counts) {
		base = arrayOf(start, base, count)
	}
	return name, base
}
