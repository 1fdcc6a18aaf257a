package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/query"
	"github.com/unspool/unspool/output"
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
	cmd.Args = cobra.MatchAll(needs("a file, a folder or a glob", cobra.MinimumNArgs(1)), checkStdin)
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
	return (&sources{host: h}).complete(cmd, q, run)
}

func (s *sources) complete(cmd *cobra.Command, q *catalog.Query, run func(context.Context, *sources, *catalog.Catalog) error) *cobra.Command {
	s.addSourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if s.registry, err = s.openRegistry(); err != nil {
			return err
		}
		s.config.OnDamage, s.config.OnWarning, s.config.Parallel = s.options.OnDamage, s.log.warn, s.options.Partitions
		s.config.OnlyQueried = true
		if args, err = s.withStdinSaved(args); err != nil {
			return err
		}
		files, err := catalog.OpenFor(cmd.Context(), s.registry, args, s.config, *q)
		if err == nil {
			err = run(cmd.Context(), s, files)
		}
		return s.suggestTo(cmd, args[0], err)
	}
	return cmd
}

// suggestTo adds the remedy to a failure that comes of taking --format for the output's.
func (s *sources) suggestTo(cmd *cobra.Command, source string, err error) error {
	misread := errors.Is(err, fault.CorruptFile) || errors.Is(err, fault.UnsupportedFormat) || errors.Is(err, fault.TopicNotInFile)
	format := strings.ToLower(s.config.Format)
	remedy := outputRemedy(cmd.Flags(), format)
	if !misread || remedy == "" {
		return err
	}
	failure := fault.From(err, fault.CorruptFile)
	if detected, _ := s.registry.Detect(cmd.Context(), cmp.Or(failure.File, source)); detected != format {
		failure.Message += ". --format names the format of the sources; for that of the output, " + remedy
	}
	return failure
}

// outputRemedy says how a command is asked for its output in a format, or is empty if it cannot be.
func outputRemedy(flags *pflag.FlagSet, format string) string {
	_, unknown := output.ParseFormat(format)
	switch {
	case flags.Lookup("to") != nil && unknown == nil:
		return "write --to " + format
	case flags.Lookup("to") != nil && format == "json":
		return "write --to jsonl"
	case flags.Lookup("json") != nil && format == "json":
		return "write --json"
	case flags.Lookup("output") != nil && slices.Contains([]string{"mcap", "png", "svg", "mp4"}, format):
		return "write -o FILE." + format
	}
	return ""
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
