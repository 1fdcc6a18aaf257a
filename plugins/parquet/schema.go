package parquet

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// An element is a field of the Parquet schema, which the footer lists depth first.
type element struct {
	*format.SchemaElement
	children []element
}

func (e element) isGroup() bool    { return len(e.children) > 0 || !e.Type.Valid }
func (e element) isRepeated() bool { return e.RepetitionType.V == format.Repeated }

func (e element) isConverted(t deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == t
}

func (e element) wrapsRepeated() bool { return len(e.children) == 1 && e.children[0].isRepeated() }

func (e element) isList() bool {
	_, annotated := e.LogicalType.Value.(*format.ListType)
	return (annotated || e.isConverted(deprecated.List)) && e.wrapsRepeated()
}

func (e element) isMap() bool {
	_, annotated := e.LogicalType.Value.(*format.MapType)
	return (annotated || e.isConverted(deprecated.Map) || e.isConverted(deprecated.MapKeyValue)) && e.wrapsRepeated()
}

// A schemaParser turns the footer's elements into nodes.
type schemaParser struct {
	elements  []format.SchemaElement // those not yet taken
	limits    scan.Limits
	int96Unit arrow.TimeUnit

	leaves, nodes int
	err           error
}

func (p *schemaParser) parse(hints *hint) (*node, error) {
	top, err := p.takeElement(0)
	if err != nil {
		return nil, err
	}
	root := p.group(top, levels{}, hints)
	p.finish(root, nil, 0)
	return root, p.err
}

func (p *schemaParser) takeElement(depth int) (element, error) {
	if len(p.elements) == 0 {
		return element{}, errors.New("the footer is damaged: its schema lacks fields that it announces")
	}
	if depth >= math.MaxUint8 {
		return element{}, fault.New(fault.LimitExceeded, "the schema nests deeper than %d levels, the most that --max-nesting can allow", depth)
	}
	e := element{SchemaElement: &p.elements[0]}
	p.elements = p.elements[1:]
	if depth > 0 && (e.RepetitionType.V < format.Required || e.RepetitionType.V > format.Repeated) {
		return e, fmt.Errorf("the footer is damaged: field %q is neither required, optional nor repeated", e.Name)
	}
	for range e.NumChildren.V {
		child, err := p.takeElement(depth + 1)
		if err != nil {
			return e, err
		}
		e.children = append(e.children, child)
	}
	return e, nil
}

// field makes the node of an element whose parent has the given levels.
func (p *schemaParser) field(e element, at levels, h *hint) *node {
	if e.isRepeated() {
		return list(at, p.value(e, at.items(), h.child(0, 1)), h)
	}
	if e.RepetitionType.V == format.Optional {
		at.defined++
	}
	return p.value(e, at, h)
}

// value is field for an element whose own repetition is already in the levels.
func (p *schemaParser) value(e element, at levels, h *hint) *node {
	switch {
	case e.isList():
		return list(at, p.listItem(e, at.items(), h.child(0, 1)), h)
	case e.isMap():
		return p.mapOf(e.children[0], at, h)
	case e.isGroup():
		return p.group(e, at, h)
	}
	t, err := leafTypeOf(e.SchemaElement, h, p.int96Unit)
	if err != nil && p.err == nil {
		p.err = fmt.Errorf("the footer is damaged: column %q %w", e.Name, err)
	}
	p.leaves++
	return &node{
		kind: leafNode, levels: at, hasLeaves: true, column: p.leaves - 1, leafType: t,
		emptyStruct: t.physical == format.Boolean && h != nil && h.emptyStruct,
	}
}

func list(at levels, item *node, h *hint) *node {
	n := &node{kind: listNode, levels: at, children: []*node{item}, hasLeaves: item.hasLeaves}
	if h.is(fixedSizeListHint) {
		n.fixedSize = max(h.listSize, 0)
	}
	return n
}

// listItem applies the specification's rules for older writers, which made the
// repeated field the item itself and not a wrapper around it.
func (p *schemaParser) listItem(list element, at levels, h *hint) *node {
	repeated := list.children[0]
	if len(repeated.children) != 1 || repeated.wrapsRepeated() ||
		repeated.Name == "array" || repeated.Name == list.Name+"_tuple" {
		return p.value(repeated, at, h)
	}
	return p.field(repeated.children[0], at, h)
}

// mapOf gives a list where the entries are not pairs that Arrow's map can hold.
func (p *schemaParser) mapOf(entries element, at levels, h *hint) *node {
	if len(entries.children) == 1 {
		return list(at, p.field(entries.children[0], at.items(), nil), nil)
	}
	if len(entries.children) != 2 {
		return list(at, p.value(entries, at.items(), nil), nil)
	}
	n := list(at, p.group(entries, at.items(), h.child(0, 1)), nil)
	if key := n.children[0].children[0]; key.kind == leafNode || key.defined == key.exists {
		n.kind, key.isKey = mapNode, true
	}
	return n
}

func (p *schemaParser) group(e element, at levels, h *hint) *node {
	n := &node{kind: structNode, levels: at}
	for i, child := range e.children {
		childHint := h.child(i, len(e.children))
		field := p.field(child, at, childHint)
		field.name = strings.ToValidUTF8(child.Name, "\uFFFD")
		if childHint != nil {
			field.metadata = childHint.metadata
		}
		n.children = append(n.children, field)
		n.hasLeaves = n.hasLeaves || field.hasLeaves
	}
	renameRepeats(n.children)
	return n
}

// renameRepeats makes x, x, x into x, x_2, x_3, skipping names in use.
func renameRepeats(fields []*node) {
	taken := make(map[string]bool, len(fields))
	for _, f := range fields {
		taken[f.name] = true
	}
	if len(taken) == len(fields) {
		return
	}
	seen := map[string]int{}
	for _, f := range fields {
		name := f.name
		if seen[name] == 0 {
			seen[name] = 1
			continue
		}
		for taken[f.name] {
			seen[name]++
			f.name = fmt.Sprintf("%s_%d", name, seen[name])
		}
		taken[f.name] = true
	}
}

// finish gives the leaves their paths and checks the tree against the limits.
func (p *schemaParser) finish(n *node, path fieldpath.Path, depth int) {
	switch {
	case p.err != nil:
		return
	case depth > p.limits.Nesting:
		p.err = fault.New(fault.LimitExceeded, "%s nests deeper than %d levels; raise --max-nesting to read it", path[0], p.limits.Nesting)
	case p.nodes > p.limits.Columns:
		p.err = fault.New(fault.LimitExceeded, "the schema has more than %d fields; raise --max-columns to read it", p.limits.Columns)
	case !n.hasLeaves && n.kind != structNode:
		p.err = fault.New(fault.UnsupportedEncoding, "%s is a list of groups without columns, so its lengths are not stored", path)
	}
	p.nodes++
	n.path = path
	for _, child := range n.children {
		if n.kind == structNode {
			p.finish(child, path.Child(child.name), depth+1)
		} else {
			p.finish(child, path, depth+1)
		}
	}
}
