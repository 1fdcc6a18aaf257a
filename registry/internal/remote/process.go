package remote

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/arena"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/registry/internal/child"
)

// A process is one run of a plugin.
type process struct {
	config *Config
	output child.Output
	// ctx ends when the process has to, or has ended by itself.
	ctx  context.Context
	stop context.CancelFunc
	// ready is closed once the fields below it are set, gone when nothing is left.
	ready, gone chan struct{}
	startErr    *fault.Error
	child       *child.Process // nil when attached
	arena       *arena.Arena   // nil when no memory is shared
	conn        io.Closer
	client      wire.DecoderClient
	hello       *wire.HelloResponse

	calls callCounts
	// retired keeps new calls away, and ends the process after the last one. The
	// plugin's mutex guards it.
	retired bool
	// temporary is set for every process but the shared one. It ends after its last call.
	temporary bool
	// successors take over the calls when it dies. The plugin's mutex guards them.
	successors [successorsPerProcess]*process
	// lastFiles returns those that were in use when the process ended.
	lastFiles func() []string
}

// startProcess returns at once; the process lives until it is stopped.
func startProcess(config *Config) *process {
	p := &process{config: config, ready: make(chan struct{}), gone: make(chan struct{})}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.lastFiles = sync.OnceValue(p.calls.files)
	p.output.Follow(config.OnLog)
	go p.live()
	return p
}

func (p *process) live() {
	defer close(p.gone)
	if p.config.Attach == "" {
		// Without an arena, batches come through the socket.
		if p.arena, _ = arena.New(); p.arena != nil {
			defer p.arena.Close()
		}
	}
	var folder string
	client := plugin.NewClient(p.clientConfig(&folder))
	// go-plugin's own time limit covers only the handshake.
	limit := time.AfterFunc(p.config.startTimeout(), p.stop)
	p.startErr = p.connect(client)
	if !limit.Stop() {
		p.startErr = p.config.fault(fault.PluginTimeout, "did not start within %v; --plugin-timeout allows longer", p.config.startTimeout())
	}
	if p.startErr != nil {
		p.stop()
	}
	close(p.ready)

	<-p.ctx.Done()
	// go-plugin's Kill would dial the dead process, and wait for an fsync of the host's stderr.
	if p.conn != nil {
		_ = p.conn.Close()
	}
	// An attached process is the user's, and stays.
	if p.child != nil {
		<-p.child.Exited()
	}
	if folder != "" {
		_ = os.RemoveAll(folder)
	}
}

func (p *process) clientConfig(folder *string) *plugin.ClientConfig {
	config := &plugin.ClientConfig{
		HandshakeConfig:  wire.Handshake(),
		Plugins:          wire.Plugins(nil),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       &p.output.Stdout,
		SyncStderr:       &p.output.Stderr,
		SkipHostEnv:      true,
		StartTimeout:     2 * p.config.startTimeout(),
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: wire.SocketBase()},
		// Only on Windows does go-plugin use TCP, which other users can reach.
		AutoMTLS: runtime.GOOS == "windows",
	}
	if p.config.Attach != "" {
		config.AutoMTLS, config.Reattach = false, attachTo(p.ctx, p.config.Attach)
		return config
	}
	config.RunnerFunc = func(_ hclog.Logger, cmd *exec.Cmd, socketFolder string) (runner.Runner, error) {
		*folder = socketFolder
		variables := append(cmd.Env, "TMPDIR="+socketFolder, "TMP="+socketFolder, "TEMP="+socketFolder) //nolint:gocritic // cmd is not run.
		started := child.New(p.config.Path, append(variables, p.config.Variables...), &p.output)
		if p.arena != nil {
			started.Share(p.arena.File())
		}
		return supervised{started, p}, nil
	}
	return config
}

// supervised ties a child to its process's context once it has started.
type supervised struct {
	*child.Process
	p *process
}

func (s supervised) Start(ctx context.Context) error {
	if err := s.Process.Start(ctx); err != nil {
		return err
	}
	s.p.child = s.Process
	go func() {
		select {
		case <-s.Exited():
		case <-s.p.ctx.Done():
		}
		s.p.lastFiles()
		s.p.stop()
		_ = s.Kill(ctx)
	}()
	return nil
}

func (p *process) connect(client *plugin.Client) *fault.Error {
	if p.config.SHA256 != "" {
		if _, err := p.config.checksum(); err != nil {
			return fault.From(err, fault.PluginProtocol)
		}
	}
	_, err := client.Start()
	accepted := err == nil
	if accepted {
		err = p.sayHello(client)
	}
	switch {
	case err == nil:
		return nil
	case p.config.Attach != "":
		return p.config.fault(fault.PluginCrashed, "does not answer at %s (%v); run it with --debug, or unset UNSPOOL_ATTACH", p.config.Attach, err)
	case p.child == nil:
		return p.config.fault(fault.PluginCrashed, "could not be started: %v", err)
	// go-plugin kills a process whose handshake is missing, or that it has not accepted.
	case !p.child.Greeted() || accepted && p.awaitExit():
		<-p.child.Exited()
		return p.config.fault(fault.PluginCrashed, "ended as it started (%s)", p.child.Outcome())
	}
	return p.config.fault(fault.PluginProtocol, "does not speak version %d of the protocol (%v); build it with this release's SDK", wire.Version, err)
}

func (p *process) sayHello(client *plugin.Client) error {
	protocol, err := client.Client()
	if err != nil {
		return err
	}
	conn := protocol.(*plugin.GRPCClient).Conn
	p.conn, p.client = conn, wire.NewDecoderClient(conn)
	if p.hello, err = p.client.Hello(p.ctx, &wire.HelloRequest{}); err != nil {
		return err
	}
	if p.hello.Data.GetNetwork() != "unix" {
		return wire.Malformed("its data address is not a Unix socket")
	}
	return nil
}

// awaitExit reports whether the process ends within a moment, as it does when it
// is why a connection broke. One that is being killed may take as long as it needs.
func (p *process) awaitExit() bool {
	if p.child == nil {
		return false
	}
	select {
	case <-p.ctx.Done():
		<-p.child.Exited()
		return true
	case <-time.After(time.Second):
		return false
	}
}
