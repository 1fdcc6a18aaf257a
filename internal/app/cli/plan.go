package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/printable"
)

func (h *host) planCommand() *cobra.Command {
	var query catalog.Query
	var explain bool
	var sliceBytes int64
	cmd := &cobra.Command{
		Use:     "plan SOURCE...",
		Short:   "Print the read plan for a selection, as JSON",
		Example: "  unspool plan drive.mcap --topic /imu --start +2s | unspool exec -",
	}
	addSelectionFlags(cmd.Flags(), &query)
	cmd.Flags().BoolVar(&explain, "explain", false, explainUsage)
	cmd.Flags().Var(size(&sliceBytes), "slice", "instead, print an array of plans that each read about this much, for workers to execute apart")
	cmd.MarkFlagsMutuallyExclusive("explain", "slice")
	return h.queryCommand(cmd, &query, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
		plan, err := files.Plan(ctx, query)
		switch {
		case err != nil:
			return err
		case explain:
			return h.explain(ctx, plan, s.registry)
		case sliceBytes > 0:
			_, plans, err := core.Slice(ctx, plan, s.registry, h.options, sliceBytes)
			if err != nil {
				return err
			}
			return printJSON(plans)
		}
		return printJSON(plan)
	})
}

const explainUsage = "instead, say which file supplies which field and what will be skipped"

func (h *host) explain(ctx context.Context, plan *core.Plan, opener core.FileDecoderOpener) error {
	files, err := core.Explain(ctx, plan, opener, h.options)
	if err != nil {
		return err
	}
	var lines []string
	for i, f := range files {
		switch {
		case i > 0 && f.Partition == files[i-1].Partition && f.Input == files[i-1].Input:
		case f.Input != nil:
			lines = append(lines, fmt.Sprintf("%s, partition %d: %s", strings.TrimPrefix(f.InputName, "--"), f.Partition, f.Input.Partitions[f.Partition].ID))
		default:
			lines = append(lines, fmt.Sprintf("partition %d: %s", f.Partition, plan.Partitions[f.Partition].ID))
		}
		lines = append(lines, "  "+f.File, "    supplies "+describeSupply(f.Fields))
		if len(f.FilterFields) > 0 {
			lines = append(lines, "    filters on "+describeSupply(f.FilterFields))
		}
		skips := fmt.Sprintf("    skips %d of %d splits", f.SplitsPruned, f.Splits)
		if f.Bytes > 0 {
			skips += fmt.Sprintf(", %s of %s", formatBytes(int64(f.BytesPruned)), formatBytes(int64(f.Bytes)))
		}
		lines = append(lines, skips)
	}
	if len(lines) == 0 {
		lines = []string{"nothing to read"}
	}
	return printText(strings.Join(each.Map(lines, printable.String), "\n"))
}

func describeSupply(fields []core.SuppliedField) string {
	if len(fields) == 0 {
		return "only row numbers and times"
	}
	return strings.Join(each.Map(fields, func(f core.SuppliedField) string {
		if len(f.Excluded) == 0 {
			return f.Path.String()
		}
		return fmt.Sprintf("%s (except %s)", f.Path, strings.Join(each.Map(f.Excluded, fieldpath.Path.String), ", "))
	}), ", ")
}
