// Package describe shapes topics and schemas for showing, alike on the command line and over HTTP.
package describe

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/util/each"
)

// A Topic is one entry of a listing in JSON.
type Topic struct {
	Name     string       `json:"name"`
	Type     string       `json:"type"`
	Encoding string       `json:"encoding"`
	Rows     uint64       `json:"rows"`
	Start    *int64       `json:"start"`
	End      *int64       `json:"end"`
	Files    int          `json:"files"`
	Bounds   bool         `json:"bounds,omitempty"`
	Error    *fault.Error `json:"error,omitempty"`
}

// Topics returns a listing, which is never nil.
func Topics(topics []catalog.Topic) []Topic {
	entries := make([]Topic, len(topics))
	for i, t := range topics {
		entries[i] = Topic{Name: t.Name, Type: t.Type, Encoding: t.Encoding, Rows: t.Rows, Files: t.Files, Bounds: t.Bounds}
		if t.Span != nil {
			entries[i].Start, entries[i].End = &t.Span.Start, &t.Span.End
		}
		if t.Err != nil {
			entries[i].Error = fault.From(t.Err, fault.CorruptFile)
		}
	}
	return entries
}

// A Field is a node of a schema's tree.
type Field struct {
	Name        string          `json:"name"`
	Type        string          `json:"type"`
	Unit        string          `json:"unit,omitempty"`
	Description string          `json:"description,omitempty"`
	Constants   json.RawMessage `json:"constants,omitempty"`
	Fields      []Field         `json:"fields,omitempty"`

	// Named has the constants, parsed.
	Named []column.Constant `json:"-"`
}

// Fields returns the tree of some fields.
func Fields(fields []arrow.Field) []Field {
	nodes := make([]Field, len(fields))
	for i, f := range fields {
		a := column.AnnotationOf(f)
		nodes[i] = Field{
			Name: f.Name, Type: typeName(f.Type), Unit: a.Unit, Description: a.Description,
			Fields: Fields(fieldpath.Children(f.Type)), Named: a.Constants,
		}
		if a.Constants != nil { // Then the text is a JSON object, and has their order.
			text, _ := f.Metadata.GetValue(column.ConstantsKey)
			nodes[i].Constants = json.RawMessage(text)
		}
	}
	return nodes
}

// typeName leaves out the fields that the tree shows.
func typeName(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.StructType:
		return "struct"
	case *arrow.MapType:
		return fmt.Sprintf("map<%s, %s>", t.KeyType(), t.ItemType())
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("list<%s>[%d]", typeName(t.Elem()), t.Len())
	case *arrow.ListType:
		return fmt.Sprintf("list<%s>", typeName(t.Elem()))
	}
	return t.String()
}

// ColumnOrder makes a table follow --fields, or else the stored order. --select has its own.
func ColumnOrder(q catalog.Query, plan *core.Plan) []string {
	switch {
	case q.Flags["select"] != nil:
	case q.Fields != nil:
		return q.Fields
	case plan.Schema != nil:
		return each.Map(plan.Schema.FieldPaths, func(p fieldpath.Path) string { return strings.Join(p, ".") })
	}
	return nil
}
