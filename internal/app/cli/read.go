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
	in, out := &sources{host: h}, &destination{host: h}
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
			if in.config.Sample {
				query.Limit = new(uint64(0))
			}
			return err
		},
	}
	addSelectionFlags(cmd.Flags(), &query)
	out.addFlags(cmd.Flags())
	cmd.Flags().BoolVar(&in.config.Sample, "sampled-schema", false, "give no rows, and the schema of a sample of the files; for Python's scan")
	cmd.Flags().Lookup("sampled-schema").Hidden = true
	return in.complete(cmd, &query, func(ctx context.Context, s *sources, files *catalog.Catalog) error {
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
