// Package remote makes a plugin executable an [sdk.Decoder]. It starts the process
// when it is first needed, shares it between files, replaces it when it fails, and
// turns every way of failing into an error with a kind.
package remote

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// Config says how to run a plugin.
type Config struct {
	// Name is the format's, for messages.
	Name, Path string
	Variables  []string
	// Attach is the NETWORK:ADDRESS of a running plugin, to use instead of Path.
	Attach string
	// SHA256, if set, must be the executable's.
	SHA256 string
	// Timeout is how long a call may show no sign of life; by default a minute.
	Timeout time.Duration
	// OnLog gets each line that the plugin prints. It may be nil.
	OnLog func(line string)
	// BytesRead counts what the plugin reports to have read.
	BytesRead *atomic.Int64
}

func (c *Config) timeout() time.Duration { return cmp.Or(c.Timeout, time.Minute) }

func (c *Config) startTimeout() time.Duration {
	return max(c.timeout()/4, min(c.timeout(), 10*time.Second))
}

// fault names the plugin.
func (c *Config) fault(kind fault.Kind, format string, args ...any) *fault.Error {
	return fault.New(kind, "the %s plugin "+format, append([]any{c.Name}, args...)...)
}

// A Plugin is safe for concurrent use.
type Plugin struct {
	// lastSchemas are those of the file that was listed last.
	lastSchemas atomic.Pointer[schemaSet]

	config  Config
	sources sourceServer

	mu      sync.Mutex
	current *process
	living  map[*process]bool
	// suspects are the files that have brought down a process of their own.
	suspects map[string]*suspect
	closed   bool
	starts   atomic.Int64
}

// New starts nothing yet.
func New(config Config) *Plugin {
	return &Plugin{config: config, living: map[*process]bool{}, suspects: map[string]*suspect{}}
}

// Hello starts the plugin and returns its descriptor's message.
func (pl *Plugin) Hello(ctx context.Context) (*wire.FormatDescriptor, error) {
	hello, err := pl.hello(ctx)
	return hello.GetFormat(), err
}

func (pl *Plugin) hello(ctx context.Context) (hello *wire.HelloResponse, err error) {
	err = pl.call(ctx, subject{}, func(c *call) error {
		hello = c.hello
		return nil
	})
	return hello, err
}

// Starts returns how many processes have been started.
func (pl *Plugin) Starts() int64 { return pl.starts.Load() }

// Descriptor converts what Hello returns.
func Descriptor(m *wire.FormatDescriptor) sdk.Descriptor {
	layout := m.GetLayout()
	return sdk.Descriptor{
		Name: m.GetName(), Version: m.GetVersion(), Summary: m.GetSummary(), Extensions: m.GetExtensions(), Table: m.GetTable(),
		Magic: each.Map(m.GetMagic(), func(magic []byte) string { return string(magic) }),
		Options: each.Map(m.GetOptions(), func(o *wire.Option) sdk.Option {
			return sdk.Option{Name: o.Name, Help: o.Help, Kind: sdk.OptionKind(o.Kind)}
		}),
		Capabilities: each.Map(m.GetCapabilities(), func(c string) sdk.Capability { return sdk.Capability(c) }),
		Layout: sdk.Layout{
			Sidecars: layout.GetSidecars(), Scratch: layout.GetScratch(),
			Manifest: layout.GetManifest(), ManifestKeys: layout.GetManifestKeys(), Numbered: layout.GetNumbered(), PieceName: layout.GetPieceName(),
		},
		OptionalSlash: m.GetOptionalSlash(),
	}
}

// Close ends every process of the plugin, and waits until nothing is left of them.
func (pl *Plugin) Close() {
	pl.mu.Lock()
	living := pl.living
	pl.closed, pl.living = true, nil
	pl.mu.Unlock()
	for p := range living {
		p.stop()
	}
	for p := range living {
		<-p.gone
	}
	pl.sources.close()
}

// A subject is what a call is about.
type subject struct {
	// file is the same for every opening of the same bytes.
	file     string
	sourceID string
}

// call runs work against the shared process. If that dies with other files in use, this one
// may be blameless, so the call runs again among fewer; see [Plugin.choose].
func (pl *Plugin) call(ctx context.Context, about subject, work func(*call) error) error {
	var p *process
	for deaths := 0; ; deaths++ {
		var err error
		if p, err = pl.enter(about.file, p, deaths); err != nil {
			return err
		}
		failed, err := p.attempt(ctx, about.sourceID, work)
		again := failed != nil && failed.died && deaths < maxDeaths && !p.endedWithOnly(about.file)
		closed := pl.leave(p, about.file)
		switch {
		case failed == nil:
			if err == nil {
				pl.noteSuccess(about.file)
			}
			return err
		case closed:
			return errClosed()
		case !again:
			if failed.died || failed.fault.Kind == fault.PluginTimeout {
				pl.markSuspect(about.file)
			}
			return pl.blame(p, failed.fault)
		}
	}
}

func errClosed() error { return fault.New(fault.Canceled, "the registry has been closed") }

// blame retires a process, whose state is no longer to be trusted, and adds the end
// of its output to f. The caller has left the process.
func (pl *Plugin) blame(p *process, f *fault.Error) error {
	// Only a process's end shows that all of its output is in.
	var deadline <-chan time.Time
	pl.mu.Lock()
	if p.retired = true; p.calls.none() || p.ctx.Err() != nil {
		p.stop()
	} else {
		deadline = time.After(50 * time.Millisecond)
	}
	pl.mu.Unlock()
	select {
	case <-p.gone:
	case <-deadline:
	}
	shown := *f
	if tail := p.output.Tail(); tail != "" {
		shown.Message += "\nIts last output:\n  " + strings.ReplaceAll(tail, "\n", "\n  ")
	}
	return &shown
}

func (pl *Plugin) enter(file string, dead *process, deaths int) (*process, error) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if pl.closed {
		return nil, errClosed()
	}
	place := pl.choose(file, dead, deaths)
	p := *place
	if p == nil || p.retired || p.ctx.Err() != nil {
		p = startProcess(&pl.config)
		*place, pl.living[p], p.temporary = p, true, place != &pl.current
		pl.starts.Add(1)
		context.AfterFunc(p.ctx, func() { pl.forget(p) })
	}
	p.calls.add(file, 1)
	return p, nil
}

func (pl *Plugin) leave(p *process, file string) (closed bool) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if p.calls.add(file, -1); p.calls.none() && (p.retired || p.temporary) {
		p.stop()
	}
	return pl.closed
}

func (pl *Plugin) forget(p *process) {
	<-p.gone
	pl.mu.Lock()
	defer pl.mu.Unlock()
	delete(pl.living, p)
}
