package idl

import (
	"slices"
	"strings"

	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// A parser collects declarations. After its first error it sees only the end of
// the text, so its methods need not check for one.
type parser struct {
	*source
	tokens []token
	at     int
	depth  int
	err    error
	// structs lists the name of each struct once.
	structs []*scope
}

func (p *parser) peek() token { return p.tokens[p.at] }

func (p *parser) next() token {
	t := p.peek()
	p.at = min(p.at+1, len(p.tokens)-1)
	return t
}

func (p *parser) accept(text string) bool {
	if p.peek().text != text {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(`"` + text + `"`)
	}
}

func (p *parser) expected(what string) {
	if t := p.peek(); t.text == "" {
		p.fail(p.errorAt(t.line, "expected %s, but the text ends", what))
	} else {
		p.fail(p.errorAt(t.line, "expected %s, not %.80q", what, t.text))
	}
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.at = len(p.tokens) - 1
}

// descend counts a level of brackets, which the caller leaves with ascend.
func (p *parser) descend() {
	if p.depth++; p.depth > p.maxDepth() {
		p.fail(rostype.TooDeep(p.root, p.limits))
	}
}

func (p *parser) ascend() { p.depth-- }

// identifier reads a name. A leading underscore only sets it apart from a keyword.
func (p *parser) identifier() string {
	name := strings.TrimPrefix(p.peek().text, "_")
	if !p.peek().isWord() || name == "" {
		p.expected("a name")
	}
	p.next()
	return name
}

func (p *parser) scopedName() scopedName {
	var name scopedName
	if p.accept("::") {
		name = scopedName{""}
	}
	for name = append(name, p.identifier()); p.accept("::"); {
		name = append(name, p.identifier())
	}
	return name
}

// until returns the tokens before the next end that is outside brackets.
func (p *parser) until(end string) []token {
	start := p.at
	for open := 0; open > 0 || p.peek().text != end; p.next() {
		switch p.peek().text {
		case "(", "[", "{":
			open++
		case ")", "]", "}":
			open--
		}
		if open < 0 || p.peek().text == "" {
			p.expected(`"` + end + `"`)
			return nil
		}
	}
	return p.tokens[start:p.at]
}

// through is until, and passes the end too.
func (p *parser) through(end string) []token {
	tokens := p.until(end)
	p.next()
	return tokens
}

func (p *parser) annotations() annotations {
	var found annotations
	for p.accept("@") {
		name := strings.ToLower(p.identifier())
		if name == "annotation" && p.peek().isWord() {
			p.through(";")
			continue
		}
		if found == nil {
			found = annotations{}
		}
		if found[name] = nil; p.accept("(") {
			found[name] = p.through(")")
		}
	}
	return found
}

// definitions reads up to the end of a module or of the text.
func (p *parser) definitions(in *scope) {
	for {
		notes := p.annotations()
		switch p.peek().text {
		case "", "}":
			return
		case ";":
			p.next()
		case "module":
			p.module(in, notes)
		case "const":
			p.constant(in)
		case "typedef":
			p.typedef(in, notes)
		case "struct", "enum", "bitmask", "union", "bitset", "interface", "exception", "valuetype", "native":
			p.constructed(in, notes)
			p.expect(";")
		default:
			p.expected("a definition")
		}
	}
}

func (p *parser) module(in *scope, notes annotations) {
	p.descend()
	defer p.ascend()
	p.next()
	inner := in.child(p.identifier())
	inner.annotations = notes
	p.expect("{")
	p.definitions(inner)
	p.expect("}")
}

func (p *parser) constant(in *scope) {
	d := &declaration{line: p.peek().line, keyword: p.next().text, in: in, position: p.at}
	d.base = new(p.typeSpec(in))
	name := p.identifier()
	p.expect("=")
	d.value = p.through(";")
	d.spelling = spell(d.value)
	declare(in.child(name), d)
}

func (p *parser) typedef(in *scope, notes annotations) {
	start, line := p.at, p.next().line
	p.annotations()
	declarators := p.declarators(p.typeSpec(in), notes)
	spelling := spell(p.tokens[start:p.at])
	for _, m := range declarators {
		declare(in.child(m.name), &declaration{keyword: "typedef", in: in, line: line, spelling: spelling, base: &m.spec})
	}
}

// constructed reads a type that has a name and a body, and returns the name.
// Only a struct's body is parsed here: an enum's or a union's waits until it is used,
// and the rest are refused then.
func (p *parser) constructed(in *scope, notes annotations) string {
	p.descend()
	defer p.ascend()
	start := p.at
	d := &declaration{line: p.peek().line, keyword: p.next().text, in: in, annotations: notes}
	d.hashesIDs = hashesIDs(notes, in)
	own := in.child(p.identifier())
	switch {
	case p.peek().text == ";" && d.keyword != "native":
		return own.name // A forward declaration.
	case d.keyword == "struct":
		p.structBody(d, own)
	case d.keyword == "union":
		body := p.at
		p.through("{")
		p.through("}")
		d.in, d.value = own, p.tokens[body:p.at]
	case d.keyword != "native":
		p.through("{")
		d.value = p.through("}")
	}
	if d.keyword == "struct" && own.declared == nil {
		p.structs = append(p.structs, own)
	}
	d.spelling = spell(p.tokens[start:p.at])
	declare(own, d)
	return own.name
}

func declare(name *scope, d *declaration) { name.declared = append(name.declared, d) }

func (p *parser) structBody(d *declaration, own *scope) {
	d.in = own
	if p.accept(":") {
		d.base = &typeSpec{line: p.peek().line, name: p.scopedName()}
	}
	p.expect("{")
	for p.err == nil && !p.accept("}") {
		notes := p.annotations()
		d.members = append(d.members, p.declarators(p.typeSpec(own), notes)...)
	}
}

// declarators reads "a, b[2][3];" after a type.
func (p *parser) declarators(spec typeSpec, notes annotations) []member {
	var members []member
	for more := true; more; more = p.accept(",") {
		m := member{p.identifier(), spec, notes}
		for p.accept("[") {
			m.spec.dimensions = append(m.spec.dimensions, p.through("]"))
		}
		members = append(members, m)
	}
	p.expect(";")
	return members
}

func (p *parser) typeSpec(in *scope) typeSpec {
	p.descend()
	defer p.ascend()
	spec := typeSpec{line: p.peek().line}
	switch word := p.peek().text; word {
	case "sequence":
		p.next()
		p.expect("<")
		p.annotations()
		item := p.typeSpec(in)
		spec.sequenceOf = &item
		if p.accept(",") {
			p.until(">") // A bound has no bearing on the layout.
		}
		p.expect(">")
	case "string", "wstring":
		if spec.primitive = p.next().text; p.accept("<") {
			p.through(">")
		}
	case "map", "fixed", "wchar", "any":
		spec.unsupported = p.next().text
		p.skipArguments()
	case "struct", "enum", "union":
		spec.name = scopedName{p.constructed(in, nil)}
	default:
		if spec.primitive = p.scalar(); spec.primitive == "" {
			spec.name = p.scopedName()
		} else if spec.primitive == "long double" {
			spec.primitive, spec.unsupported = "", spec.primitive
		}
	}
	return spec
}

// skipArguments passes what follows a template's name in angle brackets.
func (p *parser) skipArguments() {
	if !p.accept("<") {
		return
	}
	for open := 1; open > 0; {
		switch p.next().text {
		case "<":
			open++
		case ">":
			open--
		case "":
			p.expected(`">"`)
			return
		}
	}
}

// scalar reads a scalar type, if one is next, and returns its name in ROS 2.
func (p *parser) scalar() string {
	sign := ""
	if p.accept("unsigned") {
		sign = "u"
	}
	switch {
	case p.accept("short"):
		return sign + "int16"
	case p.accept("long"):
		if p.accept("long") {
			return sign + "int64"
		}
		if p.accept("double") {
			return "long double"
		}
		return sign + "int32"
	case sign != "":
		p.expected(`"short" or "long"`)
	case p.accept("boolean"):
		return "bool"
	case p.accept("octet"), p.accept("char"):
		return "uint8"
	case p.accept("float"):
		return "float32"
	case p.accept("double"):
		return "float64"
	case slices.Contains([]string{"int8", "int16", "int32", "int64"}, strings.TrimPrefix(p.peek().text, "u")):
		return p.next().text
	}
	return ""
}
