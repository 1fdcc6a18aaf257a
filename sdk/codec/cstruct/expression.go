package cstruct

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// A value is an integer constant with its C type: an int or a long long, signed or not.
type value struct {
	n              int64
	wide, unsigned bool
}

// with returns n in the type of v.
func (v value) with(n int64) value {
	switch {
	case v.wide:
		v.n = n
	case v.unsigned:
		v.n = int64(uint32(n))
	default:
		v.n = int64(int32(n))
	}
	return v
}

// promote converts two operands to their common type.
func promote(a, b value) (value, value) {
	common := value{wide: a.wide || b.wide}
	common.unsigned = a.unsigned && a.wide == common.wide || b.unsigned && b.wide == common.wide
	return common.with(a.n), common.with(b.n)
}

func (p *parser) truth(b bool) value {
	if b {
		return value{n: 1, wide: p.inCondition}
	}
	return value{wide: p.inCondition}
}

var precedence = map[string]int{
	"||": 1, "&&": 2, "|": 3, "^": 4, "&": 5, "==": 6, "!=": 6, "<": 7, ">": 7, "<=": 7, ">=": 7,
	"<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "%": 10,
}

func (p *parser) expression() value {
	defer p.enter()()
	v := p.binary(1)
	if !p.accept("?") {
		return v
	}
	yes := p.evaluateIf(v.n != 0, p.expression)
	p.expect(":")
	yes, no := promote(yes, p.evaluateIf(v.n == 0, p.expression))
	if v.n != 0 {
		return yes
	}
	return no
}

// evaluateIf parses an operand, which may divide by zero if it is not needed.
func (p *parser) evaluateIf(needed bool, operand func() value) value {
	outer := p.unneeded
	p.unneeded = outer || !needed
	defer func() { p.unneeded = outer }()
	return operand()
}

func (p *parser) binary(lowest int) value {
	left := p.unary()
	for precedence[p.peek().text] >= lowest {
		op := p.next()
		decided := op.text == "&&" && left.n == 0 || op.text == "||" && left.n != 0
		left = p.apply(op, left, p.evaluateIf(!decided, func() value { return p.binary(precedence[op.text] + 1) }))
	}
	return left
}

func (p *parser) apply(op token, left, right value) value {
	a, b := promote(left, right)
	order := cmp.Compare(a.n, b.n)
	if a.unsigned {
		order = cmp.Compare(uint64(a.n), uint64(b.n))
	}
	switch op.text {
	case "||":
		return p.truth(a.n != 0 || b.n != 0)
	case "&&":
		return p.truth(a.n != 0 && b.n != 0)
	case "==", "<=", ">=", "<", ">":
		return p.truth(strings.Contains(op.text, "<=>"[order+1:order+2]))
	case "!=":
		return p.truth(order != 0)
	case "<<":
		return left.with(left.n << uint64(right.n))
	case ">>":
		if left.unsigned {
			return left.with(int64(uint64(left.n) >> uint64(right.n)))
		}
		return left.with(left.n >> uint64(right.n))
	case "|":
		return a.with(a.n | b.n)
	case "^":
		return a.with(a.n ^ b.n)
	case "&":
		return a.with(a.n & b.n)
	case "+":
		return a.with(a.n + b.n)
	case "-":
		return a.with(a.n - b.n)
	case "*":
		return a.with(a.n * b.n)
	}
	return p.divide(op, a, b)
}

func (p *parser) divide(op token, a, b value) value {
	if b.n == 0 {
		if !p.unneeded {
			p.fail(op.errorf("a constant divides by zero"))
		}
		return b
	}
	quotient := a.n / b.n
	if a.unsigned {
		quotient = int64(uint64(a.n) / uint64(b.n))
	}
	if op.text == "%" {
		return a.with(a.n - quotient*b.n)
	}
	return a.with(quotient)
}

func (p *parser) unary() value {
	defer p.enter()()
	switch t := p.next(); {
	case t.text == "+":
		return p.unary()
	case t.text == "-":
		v := p.unary()
		return v.with(-v.n)
	case t.text == "~":
		v := p.unary()
		return v.with(^v.n)
	case t.text == "!":
		return p.truth(p.unary().n == 0)
	case t.text == "(" && p.atType():
		to := p.typeName()
		p.expect(")")
		return p.cast(t, to, p.unary())
	case t.text == "(":
		v := p.expression()
		p.expect(")")
		return v
	case t.text == "sizeof":
		p.expect("(")
		of := p.typeName()
		p.expect(")")
		return value{int64(of.size), true, true}
	case t.text == "static_cast" && p.accept("<"):
		to := p.specifiers(new(attributes))
		p.expect(">")
		if to.err != nil {
			return p.unary()
		}
		return p.cast(t, to, p.unary())
	case t.isWord(), t.text == "::":
		return p.named(t)
	default:
		return p.literal(t)
	}
}

func (p *parser) cast(at token, to *ctype, v value) value {
	unused := 64 - 8*to.size
	switch to.kind {
	case signedKind:
		return value{n: v.n << unused >> unused, wide: to.size == 8}
	case unsignedKind:
		return value{int64(uint64(v.n) << unused >> unused), to.size == 8, to.size >= 4}
	}
	p.fail(at.errorf("a constant is cast to what is not an integer"))
	return v
}

func (p *parser) named(t token) value {
	if p.inCondition {
		// What is not defined is 0, as are __has_attribute(...) and its like.
		if p.peek().text == "(" {
			p.skipGroup()
		} else if !p.unneeded && t.text != "true" && t.text != "false" && !strings.HasPrefix(t.text, "_") {
			p.undefined = t.text
		}
		return p.truth(t.text == "true")
	}
	name := p.qualified(t)
	v, matches := find(p.scope, name, &p.constants)
	if len(matches) > 1 {
		p.fail(ambiguous(t, name, matches))
	} else if matches == nil {
		p.fail(t.errorf("%s is not a known integer constant; %s", name, includeRemedy))
	}
	return v
}

func (p *parser) literal(t token) value {
	p.fail(t.doubt())
	if quoted, ok := strings.CutPrefix(t.text, "'"); ok {
		if quoted == `\0'` {
			return p.truth(false)
		}
		if c, _, tail, err := strconv.UnquoteChar(quoted, '\''); err == nil && tail == "'" && c < 128 {
			return value{n: int64(c), wide: p.inCondition}
		}
	}
	// gcc makes a big-endian int of a tag such as 'LOG1'.
	if tag := strings.Trim(t.text, "'"); len(t.text) == len(tag)+2 && len(tag) <= 4 && !strings.ContainsFunc(tag, func(c rune) bool { return c == '\\' || c > '~' }) {
		var n int64
		for _, c := range tag {
			n = n<<8 | int64(c)
		}
		return value{n: n, wide: p.inCondition}
	}
	text := strings.ToLower(strings.ReplaceAll(t.text, "'", ""))
	digits := strings.TrimRight(text, "ul")
	n, err := strconv.ParseUint(digits, 0, 64)
	if err != nil {
		p.fail(t.errorf("expected an integer, not %q", t.text))
		return value{}
	}
	suffix := text[len(digits):]
	v := value{int64(n), p.inCondition || strings.Contains(suffix, "l") || n > math.MaxUint32, strings.Contains(suffix, "u") || n > math.MaxInt64}
	if !v.wide && !v.unsigned && n > math.MaxInt32 {
		// A decimal constant grows wider, and any other unsigned.
		v.wide, v.unsigned = text[0] != '0', text[0] == '0'
	}
	return v
}
