package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A process is a run of unspool in examples/data, for what a script cannot do.
type process struct {
	*exec.Cmd
	t      *testing.T
	stderr strings.Builder
	temp   string
}

func newProcess(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.CommandContext(t.Context(), "unspool", args...), t: t, temp: t.TempDir()}
	p.Dir, p.Stderr, p.Env = "../../../examples/data", &p.stderr, []string{"HOME=" + t.TempDir(), "TMPDIR=" + p.temp}
	return p
}

// newLongRead takes minutes, unless it is ended.
func newLongRead(t *testing.T, args ...string) *process {
	t.Helper()
	const partition = `{"timestamp":{"kind":"row_number"},"scan_tasks":[{"object":{"fs_node_id":"imu.csv"},"format":"csv"}]}`
	p := newProcess(t, append([]string{"exec", "-"}, args...)...)
	p.Stdin = strings.NewReader(`{"plan_version":1,"window":{"start":0,"end":999},"schema":{},"projection":{"all":true},"partitions":[` +
		strings.Repeat(partition+",", 20_000) + partition + "]}")
	return p
}

func (p *process) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) expectEnd(code int, stderr string) {
	p.t.Helper()
	_ = p.Wait()
	if p.ProcessState.ExitCode() != code || !strings.HasPrefix(p.stderr.String(), stderr) {
		p.t.Errorf("got %v and %q, want exit status %d and %q", p.ProcessState, &p.stderr, code, stderr)
	}
	if left := namesIn(p.temp); left != nil {
		p.t.Errorf("temporary files are left: %q", left)
	}
}

// terminal attaches a stream to a terminal of 100 columns, starts the process and
// returns what is shown there.
func (p *process) terminal(stream *io.Writer) io.Reader {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		p.t.Skip(err)
	}
	p.t.Cleanup(func() { _ = screen.Close() })
	p.check(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	p.check(unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	p.check(err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	p.check(err)
	*stream = device
	p.check(p.Start())
	p.check(device.Close())
	return screen
}

func TestInterruptLeavesTheOldFile(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		folder := t.TempDir()
		target := filepath.Join(folder, "out.csv")
		p := newLongRead(t, "-o", target)
		p.check(os.WriteFile(target, []byte("old"), 0o644))
		// A terminal signals the whole group.
		p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		p.check(p.Start())
		for deadline := time.Now().Add(time.Minute); !hasBytes(filepath.Join(folder, namesIn(folder)[0]), 1000); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("nothing is being written")
			}
		}
		p.check(syscall.Kill(-p.Process.Pid, signal.(syscall.Signal)))
		p.expectEnd(1, "error: canceled: interrupted\n")
		if old, _ := os.ReadFile(target); len(namesIn(folder)) != 1 || string(old) != "old" {
			t.Errorf("%v leaves %q, and %d bytes in the old file", signal, namesIn(folder), len(old))
		}
	}
}

func hasBytes(path string, least int64) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() >= least
}

func TestClosedPipe(t *testing.T) {
	run := func(stderr string, args ...string) {
		p := newProcess(t, args...)
		reader, writer, err := os.Pipe()
		p.check(err)
		p.check(reader.Close())
		p.Stdout = writer
		p.check(p.Start())
		p.check(writer.Close())
		if p.expectEnd(1, stderr); stderr == "" && p.stderr.Len() > 0 {
			t.Errorf("%q prints %q", args, &p.stderr)
		}
	}
	for _, format := range []string{"table", "arrow", "parquet", "csv", "jsonl"} {
		run("", "read", "drive.bag", "--to", format)
	}
	for _, command := range []string{"topics", "schema", "plan"} {
		run("", command, "drive.bag")
	}
	run("", "read", "drive.bag", "--to", "csv", "-o", "/dev/stdout")
	run("", "follow", "drive.mcap", "--topic", "/imu", "--checkpoint", filepath.Join(t.TempDir(), "checkpoint"))
	run(`{"error":{"kind":"output-error"`, "read", "drive.bag", "--log-format", "json")
}

func TestTerminalGetsTheFirstRows(t *testing.T) {
	p := newProcess(t, "read", "drive.bag")
	shown, _ := io.ReadAll(p.terminal(&p.Stdout)) // The end of a terminal is an error.
	p.expectEnd(0, "")
	if rows := strings.Count(string(shown), "2023-11-14T22:13:20."); rows != previewRows {
		t.Errorf("%d rows are shown:\n%s", rows, shown)
	}
	for line := range strings.Lines(string(shown)) {
		if strings.Contains(line, "│") && len([]rune(strings.TrimRight(line, "\r\n"))) > 100 {
			t.Errorf("a line is too wide: %s", line)
		}
	}
}

func TestTerminalGetsNoBinary(t *testing.T) {
	p := newProcess(t, "read", "drive.bag", "--to", "parquet")
	if shown, _ := io.ReadAll(p.terminal(&p.Stdout)); len(shown) > 0 {
		t.Errorf("%d bytes are shown", len(shown))
	}
	p.expectEnd(2, "error: invalid-request: parquet is binary")
}

func TestProgressIsRemovedBeforeAnError(t *testing.T) {
	p := newLongRead(t, "--to", "csv")
	screen := bufio.NewReader(p.terminal(&p.Stderr))
	_, err := screen.ReadString('%')
	p.check(err)
	p.check(p.Process.Signal(os.Interrupt))
	if rest, _ := io.ReadAll(screen); !strings.HasSuffix(string(rest), clearLine+"error: canceled: interrupted\r\n") {
		t.Errorf("the terminal ends with %q", rest)
	}
	p.expectEnd(1, "")
}

func TestProgressOfAnUncountedFileIsItsRows(t *testing.T) {
	// A CSV this large is only sampled. Nothing drains the pipe, so the read stalls.
	large := filepath.Join(t.TempDir(), "large.csv")
	p := newProcess(t, "read", large)
	p.check(os.WriteFile(large, []byte("time_s,x\n"+strings.Repeat("1,0.123456789\n", 400_000)), 0o644))
	_, err := p.StdoutPipe()
	p.check(err)
	screen := bufio.NewReader(p.terminal(&p.Stderr))
	for shown := ""; !strings.Contains(shown, "rows"); {
		shown, err = screen.ReadString('\r')
		if p.check(err); strings.Contains(shown, "%") {
			t.Errorf("the terminal shows %q", shown)
		}
	}
	p.check(p.Process.Signal(os.Interrupt))
	p.expectEnd(1, "")
}
