package json

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
)

// A kind is a way to read a value. Every kind takes null.
type kind uint8

const (
	textKind kind = iota // any value, kept as JSON
	boolKind
	intKind
	uintKind
	floatKind
	stringKind
	base64Kind
	objectKind
	arrayKind
	looseKind // a string's text, or any other value as JSON
	timeKind
)

// A node is the type of one value, and the part of it that a program keeps.
type node struct {
	kind   kind
	item   *node
	fields []field
	byName map[string]int
	// columns are the fields that are kept, and cells counts the builders that they
	// and the value itself take.
	columns []*node
	cells   int
}

type field struct {
	*node
	name string
	// literal is the key as it is nearly always written, with its quotes and
	// colon. It is empty if the name needs an escape.
	literal string
	column  int // among the fields that are kept, or -1
}

func newLeaf(k kind) *node { return &node{kind: k, cells: 1} }

func newArray(item *node) *node { return &node{kind: arrayKind, item: item, cells: 1 + item.cells} }

func newObject() *node { return &node{kind: objectKind, byName: map[string]int{}, cells: 1} }

func (n *node) add(name string, child *node) {
	f := field{node: child, name: name, literal: keyLiteral(name), column: len(n.columns)}
	n.byName[name] = len(n.fields)
	n.fields = append(n.fields, f)
	n.columns = append(n.columns, child)
	n.cells += child.cells
}

func keyLiteral(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return ""
	}
	return `"` + name + `":`
}

// keep returns a copy of n that keeps only the selected fields.
func (n *node) keep(selected fieldpath.Selection) *node {
	if selected.IsAll() {
		return n
	}
	if n.kind == arrayKind {
		return newArray(n.item.keep(selected))
	}
	kept := &node{kind: n.kind, byName: n.byName, cells: 1}
	for _, f := range n.fields {
		f.column = -1
		if inside, ok := selected.Child(f.name); ok {
			f.node, f.column = f.keep(inside), len(kept.columns)
			kept.columns = append(kept.columns, f.node)
			kept.cells += f.cells
		}
		kept.fields = append(kept.fields, f)
	}
	return kept
}

// pathTo returns the names of the fields that lead from n to target.
func (n *node) pathTo(target *node) (path []string, found bool) {
	switch {
	case n == target:
		return nil, true
	case n.kind == arrayKind:
		return n.item.pathTo(target)
	}
	for _, f := range n.fields {
		if rest, found := f.pathTo(target); found {
			return append([]string{f.name}, rest...), true
		}
	}
	return nil, false
}

// measure returns the levels of objects and arrays in n, and its fields at all
// levels.
func (n *node) measure() (depth, width int) {
	switch n.kind {
	case arrayKind:
		depth, width = n.item.measure()
	case objectKind:
		for _, f := range n.fields {
			d, w := f.measure()
			depth, width = max(depth, d), width+w+1
		}
	default:
		return 0, 0
	}
	return depth + 1, width
}

func (n *node) arrowType() arrow.DataType {
	switch n.kind {
	case boolKind:
		return arrow.FixedWidthTypes.Boolean
	case intKind:
		return arrow.PrimitiveTypes.Int64
	case uintKind:
		return arrow.PrimitiveTypes.Uint64
	case floatKind:
		return arrow.PrimitiveTypes.Float64
	case timeKind:
		return arrow.FixedWidthTypes.Timestamp_ns
	case base64Kind:
		return arrow.BinaryTypes.Binary
	case objectKind:
		return arrow.StructOf(n.arrowFields()...)
	case arrayKind:
		return arrow.ListOf(n.item.arrowType())
	default:
		return arrow.BinaryTypes.String
	}
}

func (n *node) arrowFields() []arrow.Field {
	var fields []arrow.Field
	for _, f := range n.fields {
		if f.column >= 0 {
			fields = append(fields, arrow.Field{Name: f.name, Type: f.arrowType(), Nullable: true})
		}
	}
	return fields
}

// A messageType is a [codec.Type], and the [codec.Program] for the fields that
// it keeps.
type messageType struct {
	row    *node
	schema *arrow.Schema
	limits scan.Limits
	// wrapped is set if a payload is the row's only field.
	wrapped  bool
	inferred bool
	// tabular is set for the type of a [Survey].
	tabular bool
	// encoding is nil for JSON itself.
	encoding *Encoding
}

func newType(root *node, limits scan.Limits, inferred bool) (codec.Type, error) {
	switch depth, width := root.measure(); {
	case depth > limits.Nesting:
		return nil, tooDeep(limits)
	case width > limits.Columns:
		return nil, tooWide(limits)
	}
	t := &messageType{row: root, limits: limits, wrapped: root.kind != objectKind, inferred: inferred}
	if t.wrapped {
		t.row = newObject()
		t.row.add("value", root)
	}
	t.schema = arrow.NewSchema(t.row.arrowFields(), nil)
	return t, nil
}

func (t *messageType) Schema() *arrow.Schema { return t.schema }

func (t *messageType) Compile(fields fieldpath.Selection) codec.Program {
	p := *t
	p.row = t.row.keep(fields)
	p.schema = arrow.NewSchema(p.row.arrowFields(), nil)
	return &p
}
