package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/util/printable"
)

func (h *host) schemaCommand() *cobra.Command {
	var q catalog.Query
	var asJSON bool
	cmd := &cobra.Command{Use: "schema SOURCE...", Short: "Show the fields of a topic, as a tree"}
	addSelectionFlags(cmd.Flags(), &q, "topic", "schema-mode")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return h.sourceCommand(cmd, func(_ context.Context, _ *sources, files *catalog.Catalog) error {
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
	Name   string       `json:"name"`
	Type   string       `json:"type"`
	Fields []schemaNode `json:"fields,omitempty"`
}

func schemaNodes(fields []arrow.Field) []schemaNode {
	nodes := make([]schemaNode, len(fields))
	for i, f := range fields {
		nodes[i] = schemaNode{f.Name, typeName(f.Type), schemaNodes(fieldpath.Children(f.Type))}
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

func (n schemaNode) draw(branch, indent string) []string {
	label := n.Name
	if n.Type != "" {
		label += ": " + n.Type
	}
	lines := []string{branch + printable.String(label)}
	for i, child := range n.Fields {
		if i < len(n.Fields)-1 {
			lines = append(lines, child.draw(indent+"├─ ", indent+"│  ")...)
		} else {
			lines = append(lines, child.draw(indent+"└─ ", indent+"   ")...)
		}
	}
	return lines
}
