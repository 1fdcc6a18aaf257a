package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/output"
)

func (h *host) readCommand() *cobra.Command {
	var query catalog.Query
	out := &destination{host: h}
	cmd := &cobra.Command{
		Use:   "read SOURCE...",
		Short: "Read one topic of some logs",
		Example: `  unspool read drive.mcap --topic /imu --fields angular_velocity
  unspool read runs/ --topic /odom --start +10s --end +20s -o odom.parquet`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			err := out.chooseFormat()
			if out.format == output.MCAP && !cmd.Flags().Changed("order") {
				query.Order = core.TimeOrder
			}
			return err
		},
	}
	addSelectionFlags(cmd.Flags(), &query)
	out.addFlags(cmd.Flags())
	return h.queryCommand(cmd, &query, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
		if err := out.refuseInputs(append(files.Paths(), cmd.Flags().Args()...)); err != nil {
			return err
		}
		plan, err := files.Plan(ctx, query)
		if err != nil {
			return err
		}
		out.orderColumns(query, plan)
		return out.execute(ctx, plan, s.registry)
	})
}
