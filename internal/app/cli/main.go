// Package cli is the unspool command. docs/command-line.md is its manual.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/collector"
	"github.com/unspool/unspool/plugins"
	"github.com/unspool/unspool/plugins/manifest"
	"github.com/unspool/unspool/registry"
)

// Main runs the command on the arguments of the process, and exits.
func Main() { os.Exit(run()) }

func run() int {
	h := &host{bundled: registry.Bundle(plugins.All()...).WithManifests(manifest.Load), log: newLog(os.Stderr, os.Args[1:])}
	collector.Start()
	// The handler stays until exit, so that a late signal cannot change the exit code.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed pipe then fails the write, and the plugins are ended in good order.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	// The command may be stuck in a read of stdin or a write that no context ends.
	outcome := make(chan error, 1)
	go func() { outcome <- h.rootCommand().ExecuteContext(ctx) }()
	var err error
	select {
	case err = <-outcome:
	case <-ctx.Done():
		if h.endsItself.Load() {
			err = <-outcome
		}
	}
	h.cleanUp()
	if ctx.Err() != nil && !h.endsItself.Load() {
		err = fault.New(fault.Canceled, "interrupted")
	}
	if err == nil {
		h.log.finish(nil)
		return 0
	}
	// Only cobra's own errors, which are about the call, have no kind.
	failure := fault.From(err, fault.InvalidRequest)
	h.log.finish(failure)
	return exitCode(failure)
}

// secondSignal returns a context that ends at a further signal. One that comes at once does
// not count: timeout(1) and others signal a process, and then its group.
func secondSignal() (context.Context, context.CancelFunc) {
	const echoWithin = 250 * time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	time.AfterFunc(echoWithin, func() {
		signaled, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		<-signaled.Done()
		cancel()
	})
	return ctx, cancel
}

func exitCode(failure error) int {
	wrongCall := []fault.Kind{
		fault.InvalidRequest, fault.InvalidPlan, fault.PlanWithoutSchema,
		fault.ProjectedFieldInNoScanTask, fault.InconsistentScanTasksOnFile,
	}
	if slices.ContainsFunc(wrongCall, func(kind fault.Kind) bool { return errors.Is(failure, kind) }) {
		return 2
	}
	return 1
}

func (h *host) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "unspool",
		Short: "Read robot logs into Apache Arrow",
		Example: `  unspool topics drive.mcap
  unspool read drive.mcap --topic /imu --fields angular_velocity --start +2s --end +3s
  unspool read runs/*.bag --topic /odom -o odom.parquet`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("unspool {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fault.New(fault.InvalidRequest, "%v; see `%s --help`", err, cmd.CommandPath())
	})
	h.addFlags(root.PersistentFlags())
	root.AddCommand(h.infoCommand(), h.attachmentCommand(), h.topicsCommand(), h.schemaCommand(), h.tfCommand(), h.readCommand(), h.convertCommand(), h.catCommand(), h.plotCommand(), h.framesCommand(), h.planCommand(), h.execCommand(), h.syncCommand(), h.followCommand(), h.serveCommand(), h.pluginCommand())
	root.AddCommand(versionCommand())
	root.SetUsageFunc(printUsage)
	h.addCompletions(root)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: needs("no arguments", cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error { return printText("unspool " + version()) },
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "0.1.0-dev"
}

// needs explains the error of a command that is given too few or too many arguments.
func needs(what string, check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fault.New(fault.InvalidRequest, "`%s` needs %s; see `%[1]s --help`", cmd.CommandPath(), what)
		}
		return nil
	}
}
