package cli

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/internal/app/info"
	"github.com/unspool/unspool/internal/util/printable"
)

func (h *host) infoCommand() *cobra.Command {
	var asJSON, wide, stats bool
	cmd := &cobra.Command{Use: "info SOURCE...", Short: "Show each topic's times, rate, largest gap and size, with metadata, attachments and damage"}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with all metadata uncut")
	cmd.Flags().BoolVar(&wide, "wide", false, "show all metadata, uncut")
	cmd.Flags().BoolVar(&stats, "stats", false, "print the bytes read on stderr")
	return h.sourceCommand(cmd, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
		report, err := info.Gather(ctx, files)
		if n := s.registry.BytesRead(); err == nil && stats {
			h.log.print("stats", map[string]any{"bytes_read": n}, fmt.Sprintf("%d bytes read", n))
		}
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(report)
		}
		return printInfo(report, wide)
	})
}

func printInfo(r *info.Report, wide bool) error {
	sections := []string{trafficTable(r.Topics)}
	if len(r.Compression) > 0 {
		sections = append(sections, printable.String("compression: "+strings.Join(r.Compression, ", ")))
	}
	if len(r.Metadata) > 0 {
		sections = append(sections, metadataTable(r.Metadata, wide))
	}
	var rows []table.Row
	for _, a := range r.Attachments {
		rows = append(rows, table.Row{a.Name, a.MediaType, formatBytes(a.Bytes), a.File})
	}
	if rows != nil {
		sections = append(sections, renderTable(table.Row{"attachment", "media type", "size", "file"}, rows))
	}
	var notes []string
	for _, t := range r.Topics {
		if t.Error != nil {
			notes = append(notes, printable.String(fmt.Sprintf("%s cannot be read: %s: %s", t.Name, t.Error.Kind, t.Error)))
		}
	}
	for _, d := range r.Damage {
		notes = append(notes, printable.String(fmt.Sprintf("damage: %s: %s", d.Kind, d)))
	}
	if notes != nil {
		sections = append(sections, strings.Join(notes, "\n"))
	}
	return printText(strings.Join(sections, "\n\n"))
}

// trafficTable gives times as offsets from the earliest, which it states once.
func trafficTable(topics []info.Topic) string {
	if len(topics) == 0 {
		return "no topics"
	}
	start, end := int64(math.MaxInt64), int64(math.MinInt64)
	for _, t := range topics {
		if t.Start != nil {
			start, end = min(start, *t.Start), max(end, *t.End)
		}
	}
	offset := func(t *int64) string {
		if t == nil {
			return ""
		}
		return fmt.Sprintf("+%.3fs", float64(uint64(*t-start))/1e9)
	}
	rows := make([]table.Row, len(topics))
	for i, t := range topics {
		var rate, gap, size string
		if t.Rate != nil {
			rate = fmt.Sprintf("%.*f Hz", max(0, 2-int(math.Floor(math.Log10(*t.Rate)))), *t.Rate)
		}
		if t.Gap != nil {
			gap = readableGap(*t.Gap)
		}
		if t.Bytes != nil {
			size = formatBytes(int64(min(*t.Bytes, math.MaxInt64)))
		}
		rows[i] = table.Row{t.Name, t.Type, t.Rows, offset(t.Start), offset(t.End), rate, gap, offset(t.GapStart), size}
	}
	listing := renderTable(table.Row{"topic", "type", "rows", "first", "last", "rate", "largest gap", "from", "size"}, rows)
	if start > end {
		return listing
	}
	return fmt.Sprintf("%s to %s\n\n%s", readableTime(start), readableTime(end), listing)
}

// readableGap keeps four digits.
func readableGap(nanos uint64) string {
	gap, unit := time.Duration(min(nanos, math.MaxInt64)), time.Nanosecond
	for gap/unit >= 10_000 {
		unit *= 10
	}
	return gap.Round(unit).String()
}

func metadataTable(metadata []info.Metadata, wide bool) string {
	maxKeys, maxWidth := 24, 80
	if wide {
		maxKeys, maxWidth = math.MaxInt, math.MaxInt
	}
	var rows []table.Row
	for _, m := range metadata {
		first := len(rows)
		// The deepest keys come last, to be the ones that are left out.
		keys := slices.Sorted(maps.Keys(m.Values))
		slices.SortStableFunc(keys, func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") })
		for _, key := range keys[:min(len(keys), maxKeys)] {
			rows = append(rows, table.Row{"", key, text.Snip(printable.String(m.Values[key]), maxWidth, "…"), ""})
		}
		if len(keys) > maxKeys {
			rows = append(rows, table.Row{"", "…", fmt.Sprintf("%d more with --wide", len(keys)-maxKeys), ""})
		} else if len(keys) == 0 {
			rows = append(rows, table.Row{"", "", "", ""})
		}
		rows[first][0], rows[first][3] = m.Name, m.File
	}
	return renderTable(table.Row{"metadata", "key", "value", "file"}, rows)
}
