package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/sync"
	"github.com/unspool/unspool/internal/storage"
)

// A syncCall is one run of `unspool sync`.
type syncCall struct {
	*sources
	job           sync.Config
	asJSON, stats bool
}

func (h *host) syncCommand() *cobra.Command {
	s := &syncCall{sources: &sources{host: h}}
	cmd := &cobra.Command{
		Use:   "sync SOURCE... -o DIR",
		Short: "Keep a Parquet copy of some logs, converting only what has changed",
		Example: `  unspool sync logs/ -o lake
  unspool sync s3://fleet/logs/ -o lake --topic /imu --topic /odom --prune`,
		RunE: func(cmd *cobra.Command, args []string) error { return s.run(cmd.Context(), args) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&s.job.Dir, "output", "o", "", "the `folder`, which gets one for each topic")
	flags.StringArrayVarP(&s.job.Topics, "topic", "t", nil, "only the topic of this `name`; repeatable (default all)")
	selection := &pflag.FlagSet{}
	addSelectionFlags(selection, &s.job.Query)
	flags.AddFlagSet(selection) // It leaves out the --topic that takes one name.
	flags.BoolVar(&s.job.Prune, "prune", false, "remove the outputs of sources that have vanished")
	flags.BoolVar(&s.asJSON, "json", false, "print the counts as JSON")
	flags.BoolVar(&s.stats, "stats", false, "print the bytes read on stderr")
	s.addSourceFlags(cmd)
	return cmd
}

func (s *syncCall) run(ctx context.Context, args []string) (err error) {
	began, config := time.Now(), s.job
	if config.Dir == "" || config.Dir == "-" || storage.Scheme(config.Dir) != "" {
		return fault.New(fault.InvalidRequest, "`unspool sync` needs the path of a local folder: -o DIR")
	}
	if s.registry, err = s.openRegistry(); err != nil {
		return err
	}
	s.config.OnDamage, s.config.OnWarning, s.config.Parallel = s.options.OnDamage, s.log.warn, s.options.Partitions
	// After an interrupt, wait for sync to remove its staged files.
	ended := make(chan struct{})
	s.atExit(func() {
		select {
		case <-ended:
		case <-time.After(5 * time.Second):
		}
	})

	config.Sources, config.Catalog, config.Workers, config.Memory = args, s.config, s.options.Workers, s.options.Memory
	config.OnFailure = func(f *fault.Error) { s.log.print("error", f, fmt.Sprintf("error: %s: %s", f.Kind, f)) }
	showsProgress := !s.log.json && isTerminal(os.Stderr)
	config.OnProgress = func(done, total int) {
		if showsProgress {
			s.log.overlay(fmt.Sprintf("%d of %d files", done, total))
		}
	}
	summary, err := sync.Sync(ctx, s.registry, config)
	close(ended)
	if s.log.overlay(""); summary == nil || ctx.Err() != nil {
		return err
	}
	if read, elapsed := s.registry.BytesRead(), time.Since(began); s.stats {
		s.log.print("stats", map[string]any{"bytes_read": read, "seconds": elapsed.Seconds()},
			fmt.Sprintf("%d bytes read, %v", read, elapsed.Round(time.Millisecond)))
	}
	return cmp.Or(err, s.print(summary))
}

func (s *syncCall) print(n *sync.Summary) error {
	format := "%d converted, %d unchanged, %d removed, %d failed"
	if s.asJSON {
		format = `{"converted":%d,"unchanged":%d,"removed":%d,"failed":%d}`
	}
	return printText(fmt.Sprintf(format, n.Converted, n.Unchanged, n.Removed, n.Failed))
}
