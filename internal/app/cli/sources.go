package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/internal/query"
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
	addSettings(cmd.Flags(), query.DecoderSettings(&s.config)...)
	s.addReadingFlags(cmd.Flags())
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
		s.config.OnlyQueried = true
		files, err := catalog.OpenFor(cmd.Context(), s.registry, args, s.config, *q)
		if err != nil {
			return err
		}
		return run(cmd.Context(), s, files)
	}
	return cmd
}

// addSelectionFlags adds the flags that set q: those that are named, or else all.
func addSelectionFlags(flags *pflag.FlagSet, q *catalog.Query, only ...string) {
	for _, s := range query.Settings(q) {
		if len(only) == 0 || slices.Contains(only, s.Flag) {
			addSettings(flags, s)
		}
	}
}

func addSettings(flags *pflag.FlagSet, settings ...query.Setting) {
	for _, s := range settings {
		if flag := flags.VarPF(s.Value, s.Flag, s.Shorthand, s.Help); s.Switch {
			flag.NoOptDefVal = "true"
		}
	}
}
