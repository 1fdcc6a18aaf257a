package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/util/printable"
)

func (h *host) schemaCommand() *cobra.Command {
	var q catalog.Query
	var asJSON, stored bool
	cmd := &cobra.Command{Use: "schema SOURCE...", Short: "Show the fields of a topic, as a tree"}
	addSelectionFlags(cmd.Flags(), &q, "topic", "schema-mode")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&stored, "stored", false, "show the schema, encodings and channel metadata as the log stores them")
	return h.sourceCommand(cmd, func(ctx context.Context, _ *sources, files *catalog.Catalog) error {
		if stored {
			return printStored(ctx, files, q.Topic, asJSON)
		}
		topic, err := files.Table(q.Topic, q.SchemaMode)
		if err != nil {
			return err
		}
		root := schemaNode{Name: topic.Name, Type: topic.Type, Fields: schemaNodes(topic.Schema.Fields())}
		if asJSON {
			return printJSON(root)
		}
		return printText(strings.Join(root.draw("", ""), "\n"))
	})
}

type schemaNode struct {
	Name        string          `json:"name"`
	Type        string          `json:"type"`
	Unit        string          `json:"unit,omitempty"`
	Description string          `json:"description,omitempty"`
	Constants   json.RawMessage `json:"constants,omitempty"`
	Fields      []schemaNode    `json:"fields,omitempty"`

	constants []column.Constant
}

func schemaNodes(fields []arrow.Field) []schemaNode {
	nodes := make([]schemaNode, len(fields))
	for i, f := range fields {
		a := column.AnnotationOf(f)
		nodes[i] = schemaNode{
			Name: f.Name, Type: typeName(f.Type), Unit: a.Unit, Description: a.Description,
			Fields: schemaNodes(fieldpath.Children(f.Type)), constants: a.Constants,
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

// annotation fits on the field's line. The JSON has all of it.
func (n schemaNode) annotation() (text string) {
	const maxConstants = 8
	if n.Unit != "" {
		text += " [" + n.Unit + "]"
	}
	var shown []string
	for _, c := range n.constants[:min(len(n.constants), maxConstants)] {
		if value, isText := c.Value.(string); isText {
			c.Value = strconv.Quote(value)
		}
		shown = append(shown, fmt.Sprintf("%s=%v", c.Name, c.Value))
	}
	if more := len(n.constants) - maxConstants; more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more in --json", more))
	}
	if shown != nil {
		text += " {" + strings.Join(shown, ", ") + "}"
	}
	if n.Description != "" {
		text += "  # " + strings.Join(strings.Fields(n.Description), " ")
	}
	return text
}

func (n schemaNode) draw(branch, indent string) []string {
	label := n.Name
	if n.Type != "" {
		label += ": " + n.Type
	}
	lines := []string{branch + printable.String(label+n.annotation())}
	for i, child := range n.Fields {
		if i < len(n.Fields)-1 {
			lines = append(lines, child.draw(indent+"├─ ", indent+"│  ")...)
		} else {
			lines = append(lines, child.draw(indent+"└─ ", indent+"   ")...)
		}
	}
	return lines
}
