package idl

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// A branch is a member of a union, with the cases that lead to it.
type branch struct {
	member
	labels    [][]token
	isDefault bool
}

// unionBody reads "switch (long) { case 1: long a; default: char b; }".
func (p *parser) unionBody(own *scope) (discriminator typeSpec, branches []branch) {
	p.expect("switch")
	p.expect("(")
	p.annotations()
	discriminator = p.typeSpec(own)
	p.expect(")")
	p.expect("{")
	for p.err == nil && !p.accept("}") {
		var b branch
		for p.annotations(); p.peek().text == "case" || p.peek().text == "default"; {
			if p.next().text == "case" {
				b.labels = append(b.labels, p.until(":"))
			} else {
				b.isDefault = true
			}
			p.expect(":")
		}
		if b.labels == nil && !b.isDefault {
			p.expected(`"case" or "default"`)
		}
		notes := p.annotations()
		members := p.declarators(p.typeSpec(own), notes)
		if len(members) > 1 {
			p.fail(p.errorAt(members[1].spec.line, "a case of a union has one member"))
		}
		b.member = members[0]
		branches = append(branches, b)
	}
	return discriminator, branches
}

// union returns a struct of the discriminator and all the branches.
func (r *resolver) union(name string, d *declaration) (*rostype.Type, error) {
	p := parser{source: r.source, tokens: append(slices.Clip(d.value), token{line: d.line})}
	spec, branches := p.unionBody(d.in)
	if p.err != nil {
		return nil, p.err
	}
	tag, err := r.resolve(&spec, d.in)
	if err != nil {
		return nil, err
	}
	if tag.Kind != rostype.Scalar || arrow.IsFloating(tag.Arrow.ID()) {
		return nil, r.errorAt(d.line, "the discriminator of %s is not an integer, a character, a boolean or an enum", name)
	}
	fields := []rostype.Field{{Name: "discriminator", Type: tag}}
	taken := map[uint64]bool{}
	for _, b := range branches {
		f, err := r.field(d, b.member, fields)
		if err != nil {
			return nil, err
		}
		if f.Labels, err = r.labels(b, tag, d.in, taken); err != nil {
			return nil, err
		}
		if f.IsDefault = b.isDefault; f.Name == fields[0].Name {
			fields[0].Name = "_" + f.Name
		}
		fields = append(fields, f)
	}
	t, err := rostype.StructOf(name, fields)
	if err != nil {
		return nil, err
	}
	t.IsUnion, t.Extensibility = true, d.annotations.extensibility(rostype.Unstated)
	if err := r.checkIDs(d, fields[1:], t.Extensibility); err != nil {
		return nil, err
	}
	return t, t.Check(name, r.limits)
}

// labels returns those of a branch as the bits of a discriminator, and marks them taken.
func (r *resolver) labels(b branch, tag *rostype.Type, in *scope, taken map[uint64]bool) ([]uint64, error) {
	var labels []uint64
	for _, tokens := range b.labels {
		value, err := r.label(tokens, tag, in, b.spec.line)
		if err != nil {
			return nil, err
		}
		if value.BitLen() > 8*tag.Width {
			return nil, r.errorAt(b.spec.line, "the label %s does not fit the discriminator", value)
		}
		bits := new(big.Int).And(value, new(big.Int).SetUint64(math.MaxUint64>>(64-8*tag.Width))).Uint64()
		if taken[bits] {
			return nil, r.errorAt(b.spec.line, "the union has a label twice: %s", value)
		}
		taken[bits], labels = true, append(labels, bits)
	}
	return labels, nil
}

// label evaluates an enumerator, a boolean, a character, an integer, or a constant
// that stands for one of them.
func (r *resolver) label(tokens []token, tag *rostype.Type, in *scope, line int) (*big.Int, error) {
	if err := r.enter(); err != nil {
		return nil, err
	}
	defer r.leave()
	if len(tokens) == 1 {
		if value, ok := literal(tokens[0].text); ok {
			return big.NewInt(value), nil
		}
	}
	p := parser{source: r.source, tokens: append(slices.Clip(tokens), token{line: line})}
	if name := p.scopedName(); p.err == nil && p.peek().text == "" {
		if value := r.enumerators[tag][name[len(name)-1]]; value != nil {
			return value, nil
		}
		if d, err := r.lookUp(name, in, line); err == nil && d.keyword == "const" {
			return r.label(d.value, tag, d.in, d.line)
		}
	}
	return r.evaluate(tokens, in, line)
}

// literal returns the value of a boolean or a character.
func literal(text string) (int64, bool) {
	switch {
	case strings.EqualFold(text, "true"):
		return 1, true
	case strings.EqualFold(text, "false"), text == `'\0'`:
		return 0, true
	case strings.HasPrefix(text, "'"):
		char, _, rest, err := strconv.UnquoteChar(text[1:], '\'')
		return int64(char), err == nil && rest == "'"
	}
	return 0, false
}
