package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/operators"
	"github.com/unspool/unspool/internal/query"
)

// The headings of the flags in the help.
const (
	ownFlags       = "Flags"
	selectionFlags = "Selection"
	clockFlags     = "Clock"
	operatorFlags  = "Joining and reshaping"
	outputFlags    = "Output"
	sourceFlags    = "Sources"
	globalFlags    = "Global Flags"
	limitFlags     = "Limits"
)

// headingOf goes by a flag's name, so that a new command or setting needs no line here.
func headingOf(cmd *cobra.Command, name string) string {
	isSetting := func(s query.Setting) bool { return s.Flag == name }
	isOperator := func(kind op.Kind) bool {
		return slices.ContainsFunc(kind.Flags, func(f op.Flag) bool { return f.Name == name })
	}
	switch {
	case name == "help" || cmd.Root().PersistentFlags().Lookup(name) != nil:
		return globalFlags
	case strings.HasPrefix(name, "max-") || slices.Contains([]string{"workers", "partitions", "memory"}, name):
		return limitFlags
	case slices.Contains([]string{"to", "output", "wide", "json", "no-csv-guard", "compression", "stats"}, name):
		return outputFlags
	case name == query.DamageSetting(nil).Flag || slices.ContainsFunc(query.DecoderSettings(new(catalog.Config)), isSetting):
		return sourceFlags
	case name == "time" || strings.HasPrefix(name, "time-"):
		return clockFlags
	case slices.ContainsFunc(operators.All, isOperator):
		return operatorFlags
	case slices.ContainsFunc(query.Settings(new(catalog.Query)), isSetting):
		return selectionFlags
	}
	return ownFlags
}

// printUsage prints the help of any command, with its flags in groups.
func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	text.WriteString("Usage:\n")
	if cmd.Runnable() {
		fmt.Fprintf(&text, "  %s\n", cmd.UseLine())
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "  %s [command]\n", cmd.CommandPath())
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		text.WriteString("\nAvailable Commands:\n")
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() || sub.Name() == "help" {
				fmt.Fprintf(&text, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
	}
	text.WriteString(groupedFlags(cmd))
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\nUse \"%s [command] --help\" for more information about a command.\n", cmd.CommandPath())
	}
	_, err := io.WriteString(cmd.OutOrStderr(), text.String())
	return err
}

func groupedFlags(cmd *cobra.Command) string {
	groups := map[string]*pflag.FlagSet{}
	add := func(flag *pflag.Flag) {
		heading := headingOf(cmd, flag.Name)
		if groups[heading] == nil {
			groups[heading] = pflag.NewFlagSet(heading, pflag.ContinueOnError)
			groups[heading].SortFlags = false
		}
		groups[heading].AddFlag(flag)
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	var text strings.Builder
	for _, heading := range []string{ownFlags, selectionFlags, clockFlags, operatorFlags, outputFlags, sourceFlags, globalFlags, limitFlags} {
		if group := groups[heading]; group != nil && group.HasAvailableFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", heading, group.FlagUsages())
		}
	}
	return text.String()
}
