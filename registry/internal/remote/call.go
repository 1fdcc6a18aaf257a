package remote

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
)

// A call is one request to a process, watched for signs of life.
type call struct {
	*process
	// ctx ends with the caller's or with the process.
	ctx    context.Context
	caller context.Context
	end    func()

	// heard counts what has arrived. away is set while the host is not listening,
	// so that a slow consumer is never taken for a hung plugin.
	heard    atomic.Int64
	away     atomic.Bool
	timedOut atomic.Bool
	// serving, once set, counts the plugin's requests that the host is still working on,
	// so that neither is a slow server.
	serving atomic.Pointer[atomic.Int64]
}

// A finalError is the error of a call that the plugin answered in good order, or that
// the consumer ended. Any other error is one of the connection or the protocol.
type finalError struct {
	error
	fromPlugin bool
}

func answered(f *wire.Fault) error {
	if f == nil {
		return nil
	}
	if f.Kind == wire.IndexWanted {
		return errIndexWanted
	}
	return finalError{f.Err(), true}
}

// attempt runs work once the process has started, and returns the outcome from classify.
func (p *process) attempt(ctx context.Context, sourceID string, work func(*call) error) (*failure, error) {
	select {
	case <-ctx.Done():
		return nil, canceled(ctx)
	case <-p.ready:
	}
	if p.startErr != nil {
		return &failure{fault: p.startErr}, nil
	}
	c := newCall(ctx, p, sourceID)
	defer c.end()
	return c.classify(work(c))
}

func newCall(caller context.Context, p *process, sourceID string) *call {
	ctx, cancel := context.WithCancel(caller)
	c := &call{process: p, ctx: ctx, caller: caller}
	unlink := context.AfterFunc(p.ctx, cancel)
	watch := time.AfterFunc(p.config.timeout()/checksPerTimeout, func() { c.watch(sourceID) })
	c.end = func() {
		watch.Stop()
		unlink()
		cancel()
	}
	return c
}

// Several checks in a row must find nothing, so that a host that was suspended
// does not blame the plugin for the time.
const checksPerTimeout = 4

// watch kills the process if the call stays silent while the plugin reads nothing.
func (c *call) watch(sourceID string) {
	if c.config.Attach != "" {
		return // It may be stopped at a breakpoint.
	}
	interval := c.config.timeout() / checksPerTimeout
	var lastHeard, lastMark int64
	for silent := 0; silent < checksPerTimeout; {
		wait, cancel := context.WithTimeout(c.ctx, interval)
		heard, mark := c.heard.Load(), lastMark
		if !c.away.Load() && heard == lastHeard {
			if progress, err := c.client.GetProgress(wait, &wire.GetProgressRequest{SourceId: sourceID}); err == nil {
				mark = progress.Mark
			}
		}
		if silent++; c.away.Load() || c.awaitsHost() || heard != lastHeard || mark != lastMark {
			silent, lastHeard, lastMark = 0, heard, mark
		}
		if silent < checksPerTimeout {
			<-wait.Done()
		}
		cancel()
		if c.ctx.Err() != nil {
			return
		}
	}
	c.timedOut.Store(true)
	c.stop()
}

func (c *call) awaitsHost() bool {
	serving := c.serving.Load()
	return serving != nil && serving.Load() > 0
}

// classify gives the error of a call its kind. It returns either what passes through
// as it is, or a failure of the plugin.
func (c *call) classify(err error) (*failure, error) {
	if err == nil {
		return nil, nil
	}
	fail := func(kind fault.Kind, format string, args ...any) *failure {
		return &failure{fault: c.config.fault(kind, format, args...)}
	}
	if v, ok := errors.AsType[finalError](err); ok {
		if f := fault.From(v.error, fault.CorruptFile); v.fromPlugin && (f.Kind == fault.PluginCrashed || f.Kind == fault.PluginProtocol) {
			return fail(f.Kind, "failed: %s", f.Message), nil
		}
		return nil, v.error
	}
	if c.caller.Err() != nil {
		return nil, canceled(c.caller)
	}
	if _, malformed := errors.AsType[wire.Malformed](err); malformed {
		return fail(fault.PluginProtocol, "broke the protocol: %v", err), nil
	}
	exited := c.awaitExit()
	switch {
	case c.timedOut.Load():
		return fail(fault.PluginTimeout, "neither answered nor read for %v, and was stopped; --plugin-timeout allows longer", c.config.timeout()), nil
	case exited:
		f := fail(fault.PluginCrashed, "ended during the read (%s)", c.child.Outcome())
		f.died = true
		return f, nil
	}
	return fail(fault.PluginProtocol, "broke off its answer: %v", err), nil
}

// A failure is a fault of the plugin, and not of the file or the caller.
type failure struct {
	fault *fault.Error
	// died is set if the process ended during the call. Any other call may be the cause.
	died bool
}

// canceled keeps a context's own cause from being taken for damage.
func canceled(ctx context.Context) error { return fault.From(context.Cause(ctx), fault.Canceled) }
