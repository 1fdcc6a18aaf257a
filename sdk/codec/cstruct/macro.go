package cstruct

import (
	"slices"
	"strconv"
	"strings"
)

// These bound the work of macros that multiply each other, and all recursion.
const (
	maxExpanded = 1 << 20
	maxDepth    = 200
)

type macro struct {
	isFunction, isVariadic bool
	params                 []string
	body                   []token
}

// newMacro is given what follows the name in a #define.
func newMacro(tokens []token) *macro {
	if len(tokens) == 0 || tokens[0].text != "(" || tokens[0].spaced {
		return &macro{body: tokens}
	}
	m := &macro{isFunction: true}
	for i, t := range tokens {
		switch {
		case t.text == ")":
			m.body = tokens[i+1:]
			return m
		case t.isWord():
			m.params = append(m.params, t.text)
		case t.text == "...":
			if m.isVariadic = true; !tokens[i-1].isWord() {
				m.params = append(m.params, "__VA_ARGS__")
			}
		}
	}
	return m
}

// spend counts work, and reports whether to go on.
func (p *preprocessor) spend(at token, work, depth int) bool {
	if p.expanded += work; p.expanded > maxExpanded || depth > maxDepth {
		p.fail(at.errorf("macros expand to more than %d tokens or %d levels", maxExpanded, maxDepth))
	}
	return p.err == nil
}

func (p *preprocessor) expand(tokens []token, depth int) (out []token) {
	for len(tokens) > 0 && p.err == nil {
		var made []token
		made, tokens = p.expandFirst(tokens[0], tokens[1:], depth)
		out = append(out, made...)
	}
	return out
}

// expandFirst returns what t becomes, and what it leaves of the tokens after it.
func (p *preprocessor) expandFirst(t token, rest []token, depth int) (made, left []token) {
	if t.text == "defined" && len(rest) > 0 {
		n := 1
		if rest[0].text == "(" {
			n = min(2, len(rest))
		}
		return append([]token{t}, rest[:n]...), rest[n:]
	}
	m := p.macros[t.text]
	if m == nil || p.active[t.text] {
		return []token{t}, rest
	}
	var args [][]token
	if m.isFunction {
		var n int
		if args, n = m.arguments(rest); !p.spend(t, n, depth) || args == nil {
			return []token{t}, rest
		}
		rest = rest[n:]
	}
	body := p.substitute(t, m, args, depth)
	p.active[t.text] = true
	made = p.expand(body, depth+1)
	delete(p.active, t.text)
	// The result may end in the name of a macro whose arguments follow it.
	if last := len(made) - 1; p.spend(t, len(made), depth) && last >= 0 && len(rest) > 0 && rest[0].text == "(" {
		if next := p.macros[made[last].text]; next != nil && next != m && next.isFunction {
			call, left := p.expandFirst(made[last], rest, depth+1)
			return append(made[:last], call...), left
		}
	}
	return made, rest
}

// arguments splits those of a call, and returns how many tokens it looked at. They are
// nil if there is no call.
func (m *macro) arguments(tokens []token) (args [][]token, n int) {
	if len(tokens) == 0 || tokens[0].text != "(" {
		return nil, 0
	}
	start, depth := 1, 0
	for i, t := range tokens {
		switch {
		case t.text == "(":
			depth++
		case t.text == ")":
			if depth--; depth == 0 {
				return append(args, tokens[start:i]), i + 1
			}
		case t.text == "," && depth == 1 && (!m.isVariadic || len(args) < len(m.params)-1):
			args, start = append(args, tokens[start:i]), i+1
		}
	}
	return nil, len(tokens)
}

// substitute returns the body of a macro with its arguments, placed where it is called.
func (p *preprocessor) substitute(call token, m *macro, args [][]token, depth int) (out []token) {
	textAt := func(i int) string {
		if i < 0 || i >= len(m.body) {
			return ""
		}
		return m.body[i].text
	}
	args = append(args, make([][]token, max(0, len(m.params)-len(args)))...)
	// operand is where in out the left side of a ## starts; it may be empty.
	operand := 0
	for i, t := range m.body {
		if t.text == "##" || t.text == "#" {
			continue
		}
		t.file, t.line = call.file, call.line
		piece := []token{t}
		switch param := slices.Index(m.params, t.text); {
		case param < 0:
		case textAt(i-1) == "#":
			piece[0].text = quote(args[param])
		case textAt(i-1) == "##" || textAt(i+1) == "##":
			piece = args[param]
		default:
			piece = p.expand(args[param], depth+1)
		}
		if !p.spend(call, 1+len(piece)+len(m.params)/16+textLength(piece)/16, depth) {
			return nil
		}
		if textAt(i-1) != "##" {
			operand = len(out)
		} else if last := len(out) - 1; last >= operand && len(piece) > 0 && out[last].text != "," {
			out[last].text, piece = out[last].text+piece[0].text, piece[1:]
			p.expanded += len(out[last].text) / 16
		}
		out = append(out, piece...)
	}
	return out
}

func textLength(tokens []token) (n int) {
	for _, t := range tokens {
		n += len(t.text)
	}
	return n
}

func quote(tokens []token) string {
	words := make([]string, len(tokens))
	for i, t := range tokens {
		words[i] = t.text
	}
	return strconv.Quote(strings.Join(words, " "))
}
