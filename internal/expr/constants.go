package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
)

// mayBeConstant reports whether an operand is a bare word that names no field.
func (c *compiler) mayBeConstant(s *syntax) bool {
	if c.find == nil || s.form != nameForm || s.quoted {
		return false
	}
	return !c.index.Has(fieldpath.Path{s.text})
}

// constantOf looks in a field's annotation, and then in those of its siblings.
func constantOf(n *node, name string) (_ any, isOwn bool) {
	if n == nil || n.parent == nil {
		return nil, false
	}
	for i, field := range slices.Concat([]arrow.Field{n.field}, fieldsOf(n.parent.typ())) {
		for _, constant := range column.AnnotationOf(field).Constants {
			if constant.Name == name {
				return constant.Value, i == 0
			}
		}
	}
	return nil, false
}

// withConstants puts literals in the place of a comparison's constants, here and in the text.
func (c *compiler) withConstants(s *syntax, operands []operand) (operator string, _ []operand) {
	for i, o := range operands {
		if o.node != nil || o.isLiteral() {
			continue
		}
		compared := operands[0]
		if i == 0 {
			compared = operands[1]
		}
		v, isOwn := constantOf(compared.node, o.text)
		literal := &syntax{span: o.span, form: numberForm, text: fmt.Sprint(v)}
		switch v.(type) {
		case nil:
			operands[i].node = c.scalar(o.syntax) // This says that there is no such field.
			continue
		case string:
			literal.form = textForm
		case bool:
			literal.form = boolForm
		}
		if isOwn && literal.form == numberForm && isText(compared.node.typ()) {
			if !slices.Contains([]string{"=", "==", "!=", "<>", "in"}, s.text) {
				return "in", c.enumRange(s, compared, v, i == 0)
			}
			literal.form, literal.text = textForm, o.text
		}
		operands[i].syntax, c.edits[o.from] = literal, edit{o.to, literal.literal()}
	}
	return s.text, operands
}

// enumRange orders an enum that is stored as text by its numbers: level >= WARN becomes the list
// of the names from WARN up.
func (c *compiler) enumRange(s *syntax, field operand, bound any, mirrored bool) []operand {
	operands := []operand{field}
	limit, isWhole := bound.(int64)
	if mirrored || !isWhole || s.text == "between" {
		c.fail(s.span, "%s holds the names of an enum; write each bound as in %[1]s >= NAME", c.of(field.span))
		return operands
	}
	var names []string
	add := func(name string) {
		literal := &syntax{span: s.span, form: textForm, text: name}
		operands, names = append(operands, operand{syntax: literal}), append(names, literal.literal())
	}
	for _, constant := range column.AnnotationOf(field.node.field).Constants {
		n, ok := constant.Value.(int64)
		if ok && (n < limit && s.text[0] == '<' || n > limit && s.text[0] == '>' || n == limit && strings.HasSuffix(s.text, "=")) {
			add(constant.Name)
		}
	}
	if names == nil {
		add("") // No member has this name.
	}
	c.edits[field.outer.to] = edit{s.to, " in (" + strings.Join(names, ", ") + ")"}
	return operands
}
