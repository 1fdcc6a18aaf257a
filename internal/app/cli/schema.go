package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/internal/app/describe"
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
		root := describe.Field{Name: topic.Name, Type: topic.Type, Fields: describe.Fields(topic.Schema.Fields())}
		if asJSON {
			return printJSON(root)
		}
		return printText(strings.Join(drawField(root, "", ""), "\n"))
	})
}

// fieldAnnotation fits on the field's line. The JSON has all of it.
func fieldAnnotation(n describe.Field) (text string) {
	const maxConstants = 8
	if n.Unit != "" {
		text += " [" + n.Unit + "]"
	}
	var shown []string
	for _, c := range n.Named[:min(len(n.Named), maxConstants)] {
		if value, isText := c.Value.(string); isText {
			c.Value = strconv.Quote(value)
		}
		shown = append(shown, fmt.Sprintf("%s=%v", c.Name, c.Value))
	}
	if more := len(n.Named) - maxConstants; more > 0 {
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

func drawField(n describe.Field, branch, indent string) []string {
	label := n.Name
	if n.Type != "" {
		label += ": " + n.Type
	}
	lines := []string{branch + printable.String(label+fieldAnnotation(n))}
	for i, child := range n.Fields {
		if i < len(n.Fields)-1 {
			lines = append(lines, drawField(child, indent+"├─ ", indent+"│  ")...)
		} else {
			lines = append(lines, drawField(child, indent+"└─ ", indent+"   ")...)
		}
	}
	return lines
}
