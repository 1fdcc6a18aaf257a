package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/follow"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/flagvalue"
	"github.com/unspool/unspool/output"
	"github.com/unspool/unspool/stream"
)

// stopWithin is how long a stopped follower may take to commit, as when its pipe is full.
const stopWithin = 30 * time.Second

// A followCall is one run of `unspool follow`.
type followCall struct {
	*sources
	stdout          destination
	stream          stream.Config
	start           stream.Start
	roll            follow.Roll
	checkpoint, dir string
	shareOutput     bool
}

func (h *host) followCommand() *cobra.Command {
	f := &followCall{sources: &sources{host: h}, stdout: destination{host: h}, roll: follow.Roll{Bytes: 256 << 20}}
	cmd := &cobra.Command{
		Use:   "follow SOURCE... --checkpoint FILE",
		Short: "Read one topic while it is recorded, and go on after a restart",
		Example: `  unspool follow logs/ --topic /imu --checkpoint imu.checkpoint
  unspool follow logs/ --topic /imu --checkpoint imu.checkpoint -o lake/imu --roll-age 10s`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.runUntilStopped(cmd.Context(), args) },
	}
	addSelectionFlags(cmd.Flags(), &f.stream.Query)
	f.addFollowFlags(cmd.Flags())
	f.addSourceFlags(cmd)
	return cmd
}

func (f *followCall) addFollowFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.checkpoint, "checkpoint", "", "the `file` that keeps how far each source has been read")
	flags.Var(flagvalue.New("start", f.setStart), "from", "where a new checkpoint starts: earliest (default), latest, or a time")
	flags.BoolVar(&f.stream.Once, "once", false, "take what is there, and exit")
	flags.StringVar(&f.stdout.to, "to", "", "the `format` on stdout: table, jsonl, csv or arrow (default a table on a terminal and jsonl in a pipe)")
	flags.BoolVar(&f.stdout.style.NoCSVGuard, "no-csv-guard", false, "leave alone the text in CSV that a spreadsheet would run as a formula")
	flags.BoolVar(&f.stdout.style.Wide, "wide", false, wideUsage)
	flags.StringVarP(&f.dir, "output", "o", "", "write Parquet files to this `folder`, each row exactly once")
	flags.BoolVar(&f.shareOutput, "share-output", false, "let a new checkpoint write to a folder that has the files of another")
	flags.Var(size(&f.roll.Bytes), "roll-size", "end a Parquet file once its rows take this much in memory (default 256MiB)")
	flags.DurationVar(&f.roll.Age, "roll-age", time.Minute, "end a Parquet file this long after its first row")
	policies := map[string]stream.ChangePolicy{"fail": stream.FailOnChange, "reread": stream.RereadOnChange, "skip": stream.SkipOnChange}
	flags.Var(flagvalue.Choice(&f.stream.OnChange, policies), "on-change", "for a file that shrinks or is replaced: fail (default), reread it as a new one, or skip it")
	flags.Var(flagvalue.New("duration", func(text string) error {
		after, err := time.ParseDuration(text)
		f.stream.FinishedAfter = &after
		return err
	}), "finished-after", "stop waiting for the end of a file that has not changed for this long (default never)")
	flags.DurationVar(&f.stream.Poll, "poll", 0, "the time between listings of the sources (default 1s to 15s, and 5s for remote ones)")
	flags.BoolVar(&f.stream.NoWatch, "no-watch", false, "only poll, without the system's notifications")
	flags.BoolVar(&f.stdout.stats, "stats", false, "print rows and bytes read on stderr at the end")
}

func (f *followCall) setStart(text string) error {
	if f.start = (stream.Start{Latest: strings.EqualFold(text, "latest")}); f.start.Latest || strings.EqualFold(text, "earliest") {
		return nil
	}
	at, err := catalog.ParseInstant(text)
	if err != nil || at.FromStart || at.FromEnd {
		return errors.New("it must be earliest, latest, integer nanoseconds or a date like 2024-05-01T12:00:00Z")
	}
	f.start.Time = &at.Nanos
	return nil
}

// runUntilStopped abandons the last commit at a second signal. The next run reads those rows
// again.
func (f *followCall) runUntilStopped(ctx context.Context, args []string) error {
	f.endsItself.Store(true)
	f.log.liftLimits()
	outcome := make(chan error, 1)
	go func() { outcome <- f.run(ctx, args) }()
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
	}
	again, stop := secondSignal()
	defer stop()
	select {
	case err := <-outcome:
		return err
	case <-again.Done():
	case <-time.After(stopWithin):
	}
	return fault.New(fault.Canceled, "interrupted before the last rows were committed; the next run reads them again")
}

func (f *followCall) run(ctx context.Context, args []string) (err error) {
	began := time.Now()
	if err := f.checkCall(args); err != nil {
		return err
	}
	if f.registry, err = f.openRegistry(); err != nil {
		return err
	}
	f.stream.Format, f.stream.DecoderOptions, f.stream.Options = f.config.Format, f.config.Options, f.options
	follower := &follow.Follower{Start: f.start, Once: f.stream.Once, OnWarning: f.log.warn}
	if follower.Stream, err = stream.Open(ctx, f.registry, args, f.stream); err != nil {
		return err
	}
	defer follower.Stream.Stop()
	if follower.Checkpoint, err = stream.OpenCheckpoint(f.checkpoint); err != nil {
		return err
	}
	defer follower.Checkpoint.Close()
	if offset := follower.Checkpoint.Offset(); !offset.IsZero() {
		if err := follower.Stream.Check(offset); err != nil {
			return fault.From(err, fault.InvalidRequest).InFile(f.checkpoint)
		}
	}
	if f.dir != "" {
		follower.Output, err = follow.NewFolder(follower.Checkpoint, f.dir, f.roll, f.shareOutput)
	} else {
		follower.Output, err = follow.NewPipe(follower.Checkpoint, os.Stdout, f.stdout.format, f.stdout.style)
	}
	if err == nil {
		err = follower.Run(ctx)
	}
	if err == nil && f.stdout.stats {
		f.stdout.printStats(core.Stats{Rows: follower.Rows}, f.registry.BytesRead(), time.Since(began))
	}
	return err
}

// checkCall validates the flags, and keeps the follower from reading what it writes.
func (f *followCall) checkCall(args []string) error {
	if f.dir == "-" {
		f.dir = ""
	}
	isParquet := strings.EqualFold(f.stdout.to, string(output.Parquet))
	switch {
	case f.checkpoint == "" || storage.Scheme(f.checkpoint) != "":
		return fault.New(fault.InvalidRequest, "`unspool follow` needs a local file in which to keep its place: --checkpoint FILE")
	case storage.Scheme(f.dir) != "":
		return fault.New(fault.InvalidRequest, "-o takes the path of a local folder")
	case strings.EqualFold(f.stdout.to, string(output.MCAP)):
		return fault.New(fault.InvalidRequest, "a follower cannot write MCAP, which is whole only once it has ended; choose another format")
	case f.dir == "" && isParquet, f.dir != "" && f.stdout.to != "" && !isParquet:
		return fault.New(fault.InvalidRequest, "a follower writes Parquet to the folder of -o, and any other format to stdout")
	case f.roll.Age <= 0:
		return fault.New(fault.InvalidRequest, "--roll-age must be more than zero")
	}
	if f.stream.Ignore = f.ownFiles(); f.dir == "" {
		f.stdout.style.ColumnOrder = f.stream.Query.Fields
		return f.stdout.chooseFormat()
	}
	f.dir, _ = filepath.Abs(f.dir) // Without a working folder, making it fails.
	for _, source := range args {
		if !storage.IsRemote(source) && isWithin(resolvedPath(source), resolvedPath(f.dir)) {
			return fault.New(fault.InvalidRequest, "the folder of -o holds the source %s, so the follower would read its own output; choose another", source)
		}
	}
	return nil
}

// ownFiles returns a test for what the follower writes: the checkpoint, and the folder of -o
// or the file that stdout leads to. A source may reach those through a link.
func (f *followCall) ownFiles() func(uri string) bool {
	checkpoint, dir := resolvedPath(f.checkpoint), resolvedPath(f.dir)
	stdout, _ := os.Stdout.Stat()
	return func(uri string) bool {
		switch {
		case storage.IsRemote(uri):
			return false
		case strings.HasPrefix(filepath.Base(uri), filepath.Base(checkpoint)) && resolvedPath(strings.TrimSuffix(uri, ".lock")) == checkpoint:
			return true
		case f.dir != "":
			// A folder that is left out is not listed, so the links of files need not be followed.
			return strings.HasSuffix(uri, string(filepath.Separator)) && isWithin(resolvedPath(uri), dir)
		case stdout != nil && stdout.Mode().IsRegular():
			info, err := os.Stat(uri)
			return err == nil && os.SameFile(info, stdout)
		}
		return false
	}
}

// resolvedPath returns an absolute path with the links followed, as far as it exists.
func resolvedPath(path string) string {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolvedPath(parent), filepath.Base(path))
	}
	return path
}

func isWithin(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || os.IsPathSeparator(rest[0]))
}
