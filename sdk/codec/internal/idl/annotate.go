package idl

import (
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// Constants have no bearing on the layout, so one that cannot be read is left out, and is
// never an error.

// constantsOf returns those of a struct, which ROS 2 puts in the module NAME_Constants.
func (r *resolver) constantsOf(own *scope) (constants []rostype.Constant) {
	module := own.parent.children[own.name+"_Constants"]
	if module == nil {
		return nil
	}
	names := slices.DeleteFunc(slices.Collect(maps.Values(module.children)), func(s *scope) bool {
		return s.declared == nil || s.declared[0].keyword != "const" || s.declared[0].base.primitive == ""
	})
	slices.SortFunc(names, func(a, b *scope) int { return a.declared[0].position - b.declared[0].position })
	for _, s := range names {
		d := s.declared[0]
		t := rostype.Primitive(d.base.primitive)
		if c, ok := rostype.ParseConstant(s.name, t, r.valueText(d, t.Arrow.ID())); ok {
			constants = append(constants, c)
		}
	}
	return constants
}

func (r *resolver) valueText(d *declaration, id arrow.Type) string {
	if arrow.IsInteger(id) {
		if value, err := r.tryEvaluate(d.value, d.in, d.line); err == nil {
			return value.String()
		}
		return ""
	}
	var text strings.Builder
	for _, t := range d.value {
		unquoted, err := strconv.Unquote(t.text)
		if err != nil {
			unquoted = t.text
		}
		text.WriteString(unquoted)
	}
	return text.String()
}

// membersOf returns those of an enum or a bitmask.
func (r *resolver) membersOf(d *declaration) []column.Constant {
	p := parser{source: r.source, tokens: append(slices.Clip(d.value), token{line: d.line})}
	var members []column.Constant
	for next := int64(0); p.peek().text != ""; next++ {
		notes, name := p.annotations(), p.identifier()
		stated := slices.Concat(notes["value"], notes["position"])
		if len(stated) > 2 && stated[1].text == "=" {
			stated = stated[2:]
		}
		if p.accept("=") { // Not in the standard, but several compilers take it.
			for stated = nil; p.peek().text != "," && p.peek().text != ""; {
				stated = append(stated, p.next())
			}
		}
		if stated != nil {
			value, err := r.tryEvaluate(stated, d.in, d.line)
			if err != nil || !value.IsInt64() {
				return nil
			}
			next = value.Int64()
		}
		value := big.NewInt(next)
		if d.keyword == "bitmask" {
			value.SetUint64(1 << uint64(next))
		}
		if members = append(members, column.Constant{Name: name, Value: value}); !p.accept(",") && p.peek().text != "" || p.err != nil {
			return nil
		}
	}
	return members
}

// tryEvaluate leaves the resolver fit for use after an error.
func (r *resolver) tryEvaluate(tokens []token, in *scope, line int) (*big.Int, error) {
	defer func(depth int) { r.depth = depth }(r.depth)
	return r.evaluate(tokens, in, line)
}
