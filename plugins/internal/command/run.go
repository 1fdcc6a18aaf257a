package command

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/paths"
	"github.com/unspool/unspool/sdk"
)

// run writes what the command prints for a log to out.
func (d *decoder) run(ctx context.Context, log sdk.Source, limits scan.Limits, out io.Writer) error {
	path, err := log.LocalPath(ctx)
	if err == nil {
		path, err = filepath.Abs(path) // So that no name can pass for a flag.
	}
	if err != nil {
		return err
	}
	program, args := d.config.Run[0], []string{}
	if isPath(program) {
		program = paths.Resolve(d.dir, program)
	}
	for _, word := range d.config.Run[1:] {
		args = append(args, strings.ReplaceAll(word, pathPlaceholder, path))
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stderr tail
	cmd := exec.CommandContext(running, program, args...)
	cmd.Stdout = &boundedOutput{out: out, log: log, limit: limits.Expanded(log.Size()), stop: stop}
	// The host shows this process's stderr if it has to stop a command that hangs.
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = d.dir, io.MultiWriter(&stderr, os.Stderr), 5*time.Second
	err = cmd.Run()
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case running.Err() != nil:
		return fault.From(context.Cause(running), fault.Canceled)
	case err == nil:
		return nil
	// A shell gives these statuses for a program that it cannot run, or that a signal ends.
	case ran && exit.Exited() && (exit.ExitCode() < 126 || exit.ExitCode() > 128+64):
		return fault.New(fault.CorruptFile, "%s failed (%s); run it on this file to see why%s", d.config.Run[0], exit, stderr)
	case errors.Is(err, exec.ErrWaitDelay):
		return fault.New(fault.PluginCrashed, "%s has left a process running that may print more; have it wait for that, or redirect that one's output%s", d.config.Run[0], stderr)
	case ran:
		return fault.New(fault.PluginCrashed, "%s did not finish (%s)%s", d.config.Run[0], err, stderr)
	}
	return fault.New(fault.PluginCrashed, "%s cannot be started: %w; check command.run in the manifest", d.config.Run[0], err)
}

// A boundedOutput stops a command that prints without end.
type boundedOutput struct {
	out         io.Writer
	log         sdk.Source
	limit, size int64
	stop        context.CancelCauseFunc
	shown       time.Time
}

func (b *boundedOutput) Write(p []byte) (n int, err error) {
	if time.Since(b.shown) > 50*time.Millisecond {
		showProgress(b.log)
		b.shown = time.Now()
	}
	if b.size += int64(len(p)); b.size > b.limit {
		err = fault.New(fault.LimitExceeded, "the command prints more than the %d bytes that a log of this size may expand to; raise --max-expansion", b.limit)
	} else if n, err = b.out.Write(p); err != nil {
		err = fault.New(fault.StorageError, "the command's output cannot be kept: %w; TMPDIR chooses another folder", err)
	}
	if err != nil {
		b.stop(err)
	}
	return n, err
}

// A tail is the last bytes that were written.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const maxBytes = 2000
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-maxBytes, 0):]
	return len(p), nil
}

func (t tail) String() string {
	if text := bytes.TrimSpace(t); len(text) > 0 {
		return ". It printed:\n" + strings.ToValidUTF8(string(text), "\uFFFD")
	}
	return ""
}
