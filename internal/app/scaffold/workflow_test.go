package scaffold

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unspool/unspool/registry"
)

// An author has a home of their own, Go's caches and no network.
type author struct {
	t    *testing.T
	home string
	env  []string
}

func newAuthor(t *testing.T) *author {
	t.Helper()
	a := &author{t: t, home: t.TempDir(), env: os.Environ()}
	// With the same caches and flags, the SDK is not compiled again.
	kept := strings.Split(a.run(".", "go", "env", "GOCACHE", "GOMODCACHE", "GOFLAGS"), "\n")
	a.env = append(a.env, "GOCACHE="+kept[0], "GOMODCACHE="+kept[1], "GOFLAGS="+kept[2], "GOPROXY=off", "GOWORK=off",
		"UNSPOOL_PLUGIN_PATH=")
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"} {
		a.env = append(a.env, name+"="+a.home)
	}
	// Go's telemetry would write to the home folder while the test removes it.
	a.run(a.home, "go", "telemetry", "off")
	return a
}

func (a *author) try(dir string, args ...string) (output string, exitCode int) {
	a.t.Helper()
	cmd := exec.CommandContext(a.t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, a.env
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); !ran {
		must(a.t, err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (a *author) run(dir string, args ...string) string {
	a.t.Helper()
	output, code := a.try(dir, args...)
	if code != 0 {
		a.t.Fatalf("%v exits with %d:\n%s", args, code, output)
	}
	return output
}

func wantText(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from:\n%s", part, output)
		}
	}
}

func TestFromNewToRead(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the host and a plugin")
	}
	source, err := filepath.Abs("../../..")
	must(t, err)
	host := os.Getenv("UNSPOOL_BINARY")
	if host == "" {
		host = filepath.Join(t.TempDir(), "unspool.exe")
		(&author{t: t}).run(source, "go", "build", "-o", host, "./cmd/unspool")
	}
	_, err = os.Stat(host) // This also tells go test's cache that the result depends on the host.
	must(t, err)
	a := newAuthor(t)

	wantText(t, a.run(a.home, host, "plugin", "new", "rover"), "not published", source)
	module, built := filepath.Join(a.home, "unspool-decoder-rover"), registry.ExecutableName("rover")
	wantText(t, a.run(module, "go", "test"), "PASS")
	a.run(module, "go", "build")
	executable, err := os.ReadFile(filepath.Join(module, built))
	must(t, err)
	pin := fmt.Sprintf("rover=%x", sha256.Sum256(executable))
	installed := filepath.Join(a.home, "unspool", "plugins", built)
	wantText(t, a.run(module, host, "plugin", "install", built), installed, "--plugin-sha256 "+pin)
	must(t, os.Rename(filepath.Join(module, built), filepath.Join(module, "any-name.exe")))

	rows := a.run(module, host, "read", "testdata/sample.rover", "--topic", "/pose", "--fields", "x", "--start", "+1.8s", "--to", "csv", "--plugin-sha256", pin)
	if want := "_row,_index,x\n18,1700000001800000000,9.0\n19,1700000001900000000,9.5\n"; rows != want {
		t.Errorf("got\n%swant\n%s", rows, want)
	}

	wantText(t, a.run(module, host, "plugin", "install", "any-name.exe"), installed, "replaces")
	wantText(t, a.run(module, host, "plugin", "install", installed), pin)
	for want, args := range map[string][]string{
		"exists already":       {"new", "rover"},
		"no template":          {"new", "other", "--lang", "cobol"},
		"not unspool's source": {"new", "other", "--sdk", module},
		"is a folder":          {"install", module},
		"there is no file":     {"install", "missing"},
		"main.go":              {"install", filepath.Join(module, "main.go")},
	} {
		output, code := a.try(a.home, append([]string{host, "plugin"}, args...)...)
		if wantText(t, output, want); code == 0 {
			t.Errorf("%v succeeds", args)
		}
	}
	if files, _ := os.ReadDir(filepath.Dir(installed)); len(files) != 1 {
		t.Errorf("the plugin folder holds %v", files)
	}
}
