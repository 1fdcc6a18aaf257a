//go:build unix

package registry_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

var bundled registry.Bundled

// roleVariable makes the test binary something else: a plugin, or a host.
const roleVariable = "REGISTRY_TEST_ROLE"

func TestMain(m *testing.M) {
	bundled = registry.Bundle(toy{name: "toy", version: "bundled"}, toy{name: "other"})
	switch role, argument, _ := strings.Cut(os.Getenv(roleVariable), ":"); role {
	case "toy":
		sdk.Serve(toy{name: argument, version: "external"})
	case "indexed":
		sdk.Serve(newIndexedToy())
	case "picky":
		sdk.Serve(picky)
	case "raw":
		serveRaw(argument)
	case "host":
		runHost(argument)
	default:
		// Most of these tests wait rather than compute.
		must(flag.Set("test.parallel", "6"))
		m.Run()
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func newRegistry(t *testing.T, config registry.Config) *registry.Registry {
	t.Helper()
	config.Bundled = bundled
	r, err := registry.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(os.WriteFile(path, data, 0o600))
	return path
}

func (s spec) bytes() []byte { return append([]byte("toy!"), get(json.Marshal(s))...) }

func (s spec) file(t *testing.T) string {
	t.Helper()
	return writeFile(t, "log.toy", s.bytes())
}

// install writes a shell script as a format's plugin, and returns its path.
func install(dir, format, script string) string {
	// A process forked meanwhile would hold the file open, and make it "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	path := filepath.Join(dir, registry.ExecutableName(format))
	must(os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return path
}

// become is the line of a script that turns it into the test binary in a role.
func become(role string) string {
	return fmt.Sprintf("%s=%s exec '%s' \"$@\"", roleVariable, role, get(os.Executable()))
}

// A collector is a sink that keeps what a toy sends.
type collector struct {
	rows     []uint64
	pids     []int
	warnings []string
	// onBatch, if set, is called after each batch.
	onBatch func(*collector) error
}

func (c *collector) Write(b scan.Batch) error {
	defer b.Release()
	for i, row := range b.RowNumbers.Uint64Values() {
		if n := b.Values.Column(0).(*array.Int64).Value(i); n != int64(row)*10 {
			return fmt.Errorf("row %d holds %d", row, n)
		}
		c.rows, c.pids = append(c.rows, row), append(c.pids, int(b.Values.Column(1).(*array.Int64).Value(i)))
	}
	if c.onBatch != nil {
		return c.onBatch(c)
	}
	return nil
}

func (c *collector) Warn(warning *fault.Error) error {
	c.warnings = append(c.warnings, warning.Message)
	return nil
}

func (*collector) Credit() int64 { return 0 }

// read opens a file's first topic, asks for its splits, and reads it.
func (c *collector) read(ctx context.Context, r *registry.Registry, format, path string) error {
	d, err := r.Open(ctx, core.OpenRequest{URI: path, Format: format, Topic: "a"})
	if err != nil {
		return err
	}
	if _, err = d.Splits(ctx, core.ReadRequest{}.Fields, nil); err == nil {
		err = d.Read(ctx, core.ReadRequest{}, c)
	}
	return errors.Join(err, d.Close())
}

func (c *collector) wantRows(t *testing.T, n int) {
	t.Helper()
	for i, row := range c.rows {
		if row != uint64(i) {
			t.Fatalf("row %d came in place %d", row, i)
		}
	}
	if len(c.rows) != n {
		t.Fatalf("got %d rows, want %d", len(c.rows), n)
	}
}

// healthyRead reads a small file, and returns the id of the process that served it.
func healthyRead(t *testing.T, r *registry.Registry, format string) (pid int) {
	t.Helper()
	path := spec{Rows: 25}.file(t)
	for attempt := 0; ; attempt++ {
		var c collector
		err := c.read(t.Context(), r, format, path)
		// A test's short timeout may not be enough for a start on a busy machine.
		if err != nil && strings.Contains(err.Error(), "did not start within") && attempt < 10 {
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		c.wantRows(t, 25)
		return c.pids[0]
	}
}

func wantFault(t *testing.T, err error, kind fault.Kind, texts ...string) {
	t.Helper()
	f, ok := errors.AsType[*fault.Error](err)
	if !ok {
		t.Fatalf("got %v, want %s", err, kind)
	}
	if f.Kind != kind {
		t.Fatalf("got %s, want %s: %v", f.Kind, kind, err)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error lacks %q: %v", text, err)
		}
	}
	if n := len(err.Error()); n > 8<<10 {
		t.Errorf("the error has %d bytes", n)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

// ended counts a zombie as ended, since a container may have nobody to reap orphans.
func ended(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// shortDir returns a folder in which the paths of sockets fit.
func shortDir(t *testing.T) string {
	t.Helper()
	dir := get(os.MkdirTemp("/tmp", "reg")) //nolint:usetesting // t.TempDir's names are too long.
	t.Cleanup(func() { must(os.RemoveAll(dir)) })
	return dir
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left := get(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left in %s: %v", dir, left)
	}
}
