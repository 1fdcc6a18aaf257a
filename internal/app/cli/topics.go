package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/internal/app/describe"
	"github.com/unspool/unspool/internal/util/printable"
)

func (h *host) topicsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "topics SOURCE...", Short: "List topics, with their types, row counts and time spans"}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return h.sourceCommand(cmd, func(ctx context.Context, _ *sources, files *catalog.Catalog) error {
		topics, err := files.Topics(ctx)
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(describe.Topics(topics))
		}
		return printTopics(topics)
	})
}

func printTopics(topics []catalog.Topic) error {
	if len(topics) == 0 {
		return printText("no topics")
	}
	var rows []table.Row
	var notes strings.Builder
	if slices.ContainsFunc(topics, func(t catalog.Topic) bool { return t.Bounds }) {
		notes.WriteString("\n\nbounds: the rows lie within these times, and may start later or end sooner")
	}
	for _, t := range topics {
		var start, duration, times string
		if t.Span != nil {
			start = readableTime(t.Span.Start)
			duration = time.Unix(0, t.Span.End).Sub(time.Unix(0, t.Span.Start)).Round(time.Millisecond).String()
		}
		if t.Bounds {
			times = "bounds"
		}
		rows = append(rows, table.Row{t.Name, t.Type, t.Encoding, t.Rows, start, duration, times})
		if f := faultOf(t.Err); f != nil {
			notes.WriteString("\n\n" + printable.String(fmt.Sprintf("%s cannot be read: %s: %s", t.Name, f.Kind, f)))
		}
	}
	return printText(renderTable(table.Row{"topic", "type", "encoding", "rows", "start", "duration", "times"}, rows) + notes.String())
}

// readableTime takes a time before 1980 as one since the start of a simulation or a boot.
func readableTime(nanos int64) string {
	if t := time.Unix(0, nanos).UTC(); t.Year() >= 1980 {
		return t.Format("2006-01-02T15:04:05.000Z")
	}
	return time.Duration(nanos).String()
}
