package csv

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk"
)

// isOwnOutput reports whether the header is one that `unspool read --to csv` writes.
func (t *table) isOwnOutput() bool {
	return len(t.fields) >= 2 && t.fields[0].name == "_row" && t.fields[1].name == "_index"
}

// path returns where a column lies in the schema.
func (t *table) path(f *field) fieldpath.Path {
	if parts := strings.Split(f.name, "."); t.nest && !slices.Contains(parts, "") {
		return parts
	}
	return fieldpath.Path{f.name}
}

// A node is a column, or a struct that dotted names make.
type node struct {
	name     string
	column   *field
	children []*node
	byName   map[string]*node
}

func (t *table) schema() (*arrow.Schema, error) {
	root, count := &node{}, 0
	for i := range t.fields {
		f := &t.fields[i]
		path := t.path(f)
		if len(path) > t.limits.Nesting {
			return nil, fault.New(fault.LimitExceeded, "column %q nests more than %d deep; raise --max-nesting", excerpt([]byte(f.name)), t.limits.Nesting)
		}
		n := root
		for depth, name := range path {
			child, known := n.child(name)
			if known && (child.column != nil || depth == len(path)-1) {
				return nil, fault.New(fault.InvalidRequest, "%q is both a column and the start of a dotted name; rename one, or leave out --option nest",
					path[:depth+1].String())
			}
			if n = child; !known {
				count++
			}
		}
		if n.column = f; count > t.limits.Columns {
			return nil, fault.New(fault.LimitExceeded, "the table has more than %d fields; raise --max-columns", t.limits.Columns)
		}
	}
	fields := root.fields()
	if t.isOwnOutput() && t.fields[0].kind == intKind && (t.fields[1].kind == intKind || t.fields[1].kind == timeKind) {
		fields[0].Metadata = arrow.MetadataFrom(map[string]string{"roboto.topic_data.row_number": "true"})
		fields[1].Metadata = arrow.MetadataFrom(map[string]string{"roboto.topic_data.timestamp": "true"})
	}
	return arrow.NewSchema(fields, nil), nil
}

func (n *node) child(name string) (child *node, known bool) {
	if child, known = n.byName[name]; !known {
		if n.byName == nil {
			n.byName = map[string]*node{}
		}
		child = &node{name: name}
		n.byName[name], n.children = child, append(n.children, child)
	}
	return child, known
}

func (n *node) fields() []arrow.Field {
	fields := make([]arrow.Field, len(n.children))
	for i, child := range n.children {
		fields[i] = arrow.Field{Name: child.name, Nullable: true}
		if child.column != nil {
			if fields[i].Type = child.column.kind.dataType(); n.name == "" && !child.column.chosen {
				fields[i].Metadata = arrow.NewMetadata([]string{sdk.AlsoFitsKey}, []string{child.column.alsoFits})
			}
		} else {
			fields[i].Type = arrow.StructOf(child.fields()...)
		}
	}
	return fields
}
