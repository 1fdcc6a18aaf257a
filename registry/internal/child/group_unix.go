//go:build unix

package child

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/unspool/unspool/internal/wire"
)

// A group is a plugin with its children: a process group, which also keeps the
// terminal's Ctrl-C for the host to handle.
type group struct {
	id int
	// lifeline is the only writing end of a pipe whose other end the plugin holds.
	// The system closes it however the host ends.
	lifeline *os.File
}

func (g *group) start(cmd *exec.Cmd) error {
	pluginEnd, hostEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer pluginEnd.Close() //nolint:errcheck // Only this copy of it is closed.
	cmd.ExtraFiles = append([]*os.File{pluginEnd}, cmd.ExtraFiles...)
	cmd.Env = append(cmd.Env, wire.LifelineVariable+"=3")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, hostEnd.Close())
	}
	g.id, g.lifeline = cmd.Process.Pid, hostEnd
	killOnClose(pluginEnd, g.id)
	return nil
}

func (g *group) kill() {
	if g.id != 0 {
		_ = syscall.Kill(-g.id, syscall.SIGKILL) // It fails only if all have ended.
	}
}

// end kills what the plugin has left behind.
func (g *group) end() {
	g.kill()
	_ = g.lifeline.Close()
}
