// Package child runs a plugin's process for go-plugin, and makes up for what that
// leaves undone: the process gets no stdin and few variables, may print before its
// handshake, and ends with all of its own children, even when the host is killed.
package child

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unspool/unspool/internal/wire"
)

// A Process implements go-plugin's runner.Runner.
type Process struct {
	cmd   *exec.Cmd
	out   *Output
	group group

	handshake *io.PipeReader
	greeted   atomic.Bool
	// reaped is closed when the process has ended, exited when its output is in too.
	reaped, exited chan struct{}
	outcome        error
}

// New prepares to run an executable with the given variables, besides the allowed
// ones of this process. What it prints goes to out.
func New(path string, variables []string, out *Output) *Process {
	cmd := exec.Command(path)
	cmd.Env = append(allowedEnvironment(), variables...)
	return &Process{cmd: cmd, out: out, reaped: make(chan struct{}), exited: make(chan struct{})}
}

// Share lets the process inherit the file of an arena. Call it once, before Start.
func (p *Process) Share(arena *os.File) {
	// The lifeline comes first.
	p.cmd.ExtraFiles, p.cmd.Env = []*os.File{arena}, append(p.cmd.Env, wire.ArenaVariable+"=4")
}

// Start starts the process.
func (p *Process) Start(context.Context) error {
	stdout, stdoutEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	stderr, stderrEnd, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdout.Close(), stdoutEnd.Close())
	}
	p.cmd.Stdout, p.cmd.Stderr = stdoutEnd, stderrEnd
	err = p.group.start(p.cmd)
	_, _ = stdoutEnd.Close(), stderrEnd.Close()
	if err != nil {
		return errors.Join(err, stdout.Close(), stderr.Close())
	}

	var handshake *io.PipeWriter
	p.handshake, handshake = io.Pipe()
	var copying sync.WaitGroup
	copying.Go(func() { p.forwardHandshake(stdout, handshake) })
	copying.Go(func() { _, _ = io.Copy(&p.out.Stderr, stderr) })
	go func() {
		p.outcome = p.cmd.Wait()
		close(p.reaped)
		p.group.end()
		// A child that has left the group could hold the pipes open for ever.
		closePipes := func() { _, _ = stdout.Close(), stderr.Close() }
		deadline := time.AfterFunc(500*time.Millisecond, closePipes)
		copying.Wait()
		deadline.Stop()
		closePipes()
		p.out.flush()
		close(p.exited)
	}()
	return nil
}

var handshakeLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d\|\d+\|(unix|tcp)\|.*\n`) })

// forwardHandshake passes on the one line that go-plugin wants, and logs the rest.
func (p *Process) forwardHandshake(stdout io.Reader, handshake *io.PipeWriter) {
	const longestHandshake = 4 << 10
	pieces, log := bufio.NewReader(stdout), &p.out.Stdout
	var line []byte
	for more := true; more; {
		piece, err := pieces.ReadSlice('\n')
		line, more = append(line, piece...), err == nil
		noise := len(line)
		if errors.Is(err, bufio.ErrBufferFull) {
			// The handshake may come at the end of a line that has none so far.
			noise, more = max(0, len(line)-longestHandshake), true
		} else if at := handshakeLine().FindIndex(line); at != nil {
			noise, more = at[0], false
			p.greeted.Store(true)
			_, _ = handshake.Write(line[noise:])
		}
		_, _ = log.Write(line[:noise])
		line = append(line[:0], line[noise:]...)
	}
	_ = handshake.Close()
	_, _ = pieces.WriteTo(log)
}

// Greeted reports whether the process has printed a handshake, of any version.
func (p *Process) Greeted() bool { return p.greeted.Load() }

// Exited is closed once the process has ended and its last output is in the log.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Outcome says how the process ended. It must have.
func (p *Process) Outcome() string {
	if p.outcome == nil {
		return "exit status 0"
	}
	return p.outcome.Error()
}

// Wait waits for the process to end.
func (p *Process) Wait(context.Context) error {
	<-p.exited
	return p.outcome
}

// Kill ends the process and its children, without waiting.
func (p *Process) Kill(context.Context) error {
	select {
	case <-p.reaped:
	default:
		p.group.kill()
	}
	return nil
}

// Stdout holds only the handshake.
func (p *Process) Stdout() io.ReadCloser { return p.handshake }

// Stderr is empty: the log has taken it.
func (*Process) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

// Name returns the executable's path.
func (p *Process) Name() string { return p.cmd.Path }

// ID returns the process's id, or "" if it has not started.
func (p *Process) ID() string {
	if p.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

// Diagnose adds nothing: the caller shows the log.
func (*Process) Diagnose(context.Context) string { return "" }

// PluginToHost returns the address unchanged.
func (*Process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

// HostToPlugin returns the address unchanged.
func (*Process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
