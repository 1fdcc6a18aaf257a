package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/registry"
)

// sources are the arguments of a command that starts from files, and its flags for
// opening them.
type sources struct {
	*host
	config   catalog.Config
	registry *registry.Registry
}

func (s *sources) addSourceFlags(cmd *cobra.Command) {
	cmd.Args = needs("a file, a folder or a glob", cobra.MinimumNArgs(1))
	cmd.Flags().SortFlags = false
	addDecoderFlags(cmd.Flags(), &s.config)
	s.addReadingFlags(cmd.Flags())
}

func addDecoderFlags(flags *pflag.FlagSet, config *catalog.Config) {
	flags.StringVar(&config.Format, "format", "", "the files' format, in place of detection")
	flags.Var(pairs(&config.Options), "option", "a setting for the decoder, as 'unspool plugin list' shows them; repeatable")
}

// sourceCommand completes a command that runs on the catalog of its arguments.
func (h *host) sourceCommand(cmd *cobra.Command, run func(context.Context, *sources, *catalog.Catalog) error) *cobra.Command {
	return h.queryCommand(cmd, new(catalog.Query), run)
}

// queryCommand is sourceCommand without the folders that the query rules out.
func (h *host) queryCommand(cmd *cobra.Command, q *catalog.Query, run func(context.Context, *sources, *catalog.Catalog) error) *cobra.Command {
	s := &sources{host: h}
	s.addSourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if s.registry, err = h.openRegistry(); err != nil {
			return err
		}
		s.config.OnDamage, s.config.OnWarning, s.config.Parallel = h.options.OnDamage, h.log.warn, h.options.Partitions
		files, err := catalog.OpenFor(cmd.Context(), s.registry, args, s.config, *q)
		if err != nil {
			return err
		}
		return run(cmd.Context(), s, files)
	}
	return cmd
}

func addSelectionFlags(flags *pflag.FlagSet, q *catalog.Query) {
	addTopicFlag(flags, &q.Topic)
	flags.StringSliceVar(&q.Fields, "fields", nil, "only these dotted `paths`, separated by commas")
	flags.StringSliceVar(&q.Exclude, "exclude", nil, "leave out these dotted `paths`")
	flags.Var(instant(&q.Start), "start", "the first time: nanoseconds, RFC 3339, or +12.5s from the start of the recording")
	flags.Var(instant(&q.End), "end", "the last time, included")
	flags.StringVar(&q.Time, "time", "", "the `clock`: log, publish, row, a field, or two as in sec+nsec (default log time, or a table's time column)")
	flags.StringVar(&q.TimeUnit, "time-unit", "", "the `unit` of a time field: s, ms, us or ns (default from its name or size)")
	flags.Var(offset(&q.TimeOffset), "time-offset", "added to every time: nanoseconds, or a duration such as -1.5s")
	flags.Var(rowMask(&q.Rows), "rows", "only these row numbers of each file, as 0:100,5000:5100; a range leaves out its end")
	flags.Var(condition(&q.Where), "where", `only rows of which this is true, as "twist.linear.x > 1 and frame_id = 'map'"`)
	flags.Var(rowCount(&q.Limit), "limit", "stop after this many rows")
	flags.StringSliceVar(&q.Meta, "meta", nil, "add these `columns`: _file, _partition, _log_time, _publish_time")
	addSchemaModeFlag(flags, &q.SchemaMode)
	orders := map[string]core.Order{"stored": core.StoredOrder, "time": core.TimeOrder}
	flags.Var(choice(&q.Order, orders), "order", "stored (default) is file by file, time sorts over all of them")
	flags.Var(joins(&q.With), "with", "add a column NAME with that topic's latest row at or before each row; repeatable")
	flags.Var(tolerance(&q.Tolerance), "tolerance", "how much earlier a joined row may be, as 50ms (default any)")
}

func addSchemaModeFlag(flags *pflag.FlagSet, mode *catalog.SchemaMode) {
	modes := map[string]catalog.SchemaMode{"strict": catalog.Strict, "union": catalog.Union}
	flags.Var(choice(mode, modes), "schema-mode", "strict (default) refuses files whose fields differ, union reads across them")
}

func addTopicFlag(flags *pflag.FlagSet, topic *string) {
	flags.VarP(topicName(topic), "topic", "t", "the topic's `name`, unless there is only one")
}
