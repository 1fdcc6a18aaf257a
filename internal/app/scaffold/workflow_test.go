//go:build unix

package scaffold

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// An author has a home of their own, Go's caches, no network, and the host in a folder
// on the PATH, as from a release archive.
type author struct {
	t    *testing.T
	home string
	host string
	env  []string
}

func newAuthor(t *testing.T) *author {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds the host and plugins")
	}
	a := &author{t: t, home: t.TempDir(), host: filepath.Join(t.TempDir(), "unspool"), env: os.Environ()}
	if built := os.Getenv("UNSPOOL_BINARY"); built == "" {
		a.run("../../..", "go", "build", "-o", a.host, "./cmd/unspool")
	} else {
		// Reading it also tells go test's cache that the result depends on the host.
		content, err := os.ReadFile(built)
		must(t, err)
		must(t, os.WriteFile(a.host, content, 0o700))
	}
	must(t, os.Chmod(filepath.Dir(a.host), 0o700))
	// With the same caches and flags, the SDK is not compiled again.
	kept := strings.Split(a.run(".", "go", "env", "GOCACHE", "GOMODCACHE", "GOFLAGS"), "\n")
	a.env = append(a.env, "GOCACHE="+kept[0], "GOMODCACHE="+kept[1], "GOFLAGS="+kept[2], "GOPROXY=off", "GOWORK=off",
		"UNSPOOL_PLUGIN_PATH=", "PATH="+filepath.Dir(a.host)+":"+os.Getenv("PATH"))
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

// The later parts use what the manual's examples have built.
func TestFromNewToUninstall(t *testing.T) {
	a := newAuthor(t)
	for _, part := range []struct {
		name string
		run  func(*author)
	}{
		{"the manual's examples", followTheManual},
		{"Go modules", checkGoModules},
		{"installing", checkInstalling},
		{"one kind over another", checkReplacing},
		{"beside the host", checkBesideTheHost},
		{"refusals", checkRefusals},
	} {
		t.Run(part.name, func(t *testing.T) { part.run(&author{t, a.home, a.host, a.env}) })
	}
}

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")

// followTheManual runs each console block, and compares the output that it shows. Source
// that follows one must be part of what the block has written.
func followTheManual(a *author) {
	page, err := os.ReadFile("../../../docs/adding-a-format.md")
	must(a.t, err)
	var dir string
	var examples int
	for _, block := range fencedBlock.FindAllStringSubmatch(string(page), -1) {
		switch language, text := block[1], block[2]; language {
		case "console":
			dir = a.followSession(text)
			examples++
		case "go":
			wantText(a.t, a.run(dir, "cat", "main.go"), text)
		case "yaml":
			wantText(a.t, a.run(dir, "sh", "-c", "cat *.yaml"), text)
		}
	}
	if examples != len(Kinds()) {
		a.t.Errorf("there are %d examples, want one of each kind", examples)
	}
}

func (a *author) followSession(text string) (dir string) {
	dir = a.home
	for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
		command, want, _ := strings.Cut(strings.TrimSpace(step), "\n")
		if folder, ok := strings.CutPrefix(command, "cd "); ok {
			dir = filepath.Join(dir, folder)
		} else if got := strings.TrimSpace(a.run(dir, "sh", "-c", command)); want != "" && got != want {
			a.t.Errorf("%s prints\n%s\nwant\n%s", command, got, want)
		}
	}
	return dir
}

func checkGoModules(a *author) {
	for _, name := range []string{"unspool-decoder-rover", "unspool-decoder-blocks", "unspool-encoding-floats"} {
		module := filepath.Join(a.home, name)
		wantText(a.t, a.run(module, "cat", "go.mod"), `=> "./unspool-sdk"`)
		wantText(a.t, a.run(module, "go", "test"), "PASS")
	}
	listed := a.run(a.home, a.host, "plugin", "list")
	_, listed, _ = strings.Cut(listed, "\nrover ")
	listed, _, _ = strings.Cut(listed, "\n\n")
	wantText(a.t, listed, "splits", "resume")
}

func (a *author) installed(name string) string {
	return filepath.Join(a.home, "unspool", "plugins", name)
}

func checkInstalling(a *author) {
	const built = "unspool-decoder-rover"
	module := filepath.Join(a.home, built)
	executable, err := os.ReadFile(filepath.Join(module, built))
	must(a.t, err)
	pin := fmt.Sprintf("rover=%x", sha256.Sum256(executable))
	must(a.t, os.Link(filepath.Join(module, built), filepath.Join(module, "any-name")))
	wantText(a.t, a.run(module, a.host, "plugin", "install", "any-name"), a.installed(built), "replaces", "--plugin-sha256 "+pin)
	wantText(a.t, a.run(module, a.host, "plugin", "install", a.installed(built)), pin)
	wantText(a.t, a.run(module, a.host, "topics", "testdata/sample.rover", "--plugin-sha256", pin), "/events")
}

func checkReplacing(a *author) {
	wantFiles := func(want int) {
		a.t.Helper()
		if files, _ := filepath.Glob(a.installed("unspool-decoder-rover*")); len(files) != want {
			a.t.Errorf("the plugin folder holds %v", files)
		}
	}
	a.run(a.home, a.host, "plugin", "new", "rover", "--kind", "layout", "--dir", "manifest")
	wantText(a.t, a.run(a.home, a.host, "plugin", "install", "manifest/unspool-decoder-rover.yaml"), "replaces")
	wantFiles(2) // The manifest, and the folder with its header.
	wantText(a.t, a.run(a.home, a.host, "plugin", "install", "unspool-decoder-rover/unspool-decoder-rover"), "replaces")
	wantFiles(1)

	// An encoding is no format, so the two may share a name.
	a.run(a.home, a.host, "plugin", "new", "floats", "--kind", "layout")
	a.run(a.home, a.host, "plugin", "install", "unspool-decoder-floats/unspool-decoder-floats.yaml")
	a.wantRefusal("unspool-encoding-floats", "uninstall", "floats")

	for _, name := range []string{"unspool-decoder-floats", "floats", "rover", "blocks", "structs", "dumped"} {
		wantText(a.t, a.run(a.home, a.host, "plugin", "uninstall", name), "Removed")
	}
	if files, _ := os.ReadDir(a.installed("")); len(files) != 0 {
		a.t.Errorf("the plugin folder holds %v", files)
	}
}

func checkBesideTheHost(a *author) {
	const built = "unspool-decoder-rover"
	module, bin := filepath.Join(a.home, built), filepath.Dir(a.host)
	must(a.t, os.Symlink(filepath.Join(module, built), filepath.Join(bin, built)))
	link := filepath.Join(a.home, "link-to-the-host")
	must(a.t, os.Symlink(a.host, link))
	wantText(a.t, a.run(module, link, "topics", "testdata/sample.rover"), "/events")
	a.wantRefusal(filepath.Join(bin, built), "uninstall", "rover")
	wantText(a.t, a.run(module, a.host, "plugin", "install", built), "It overrides "+filepath.Join(bin, built))
	a.run(module, a.host, "plugin", "uninstall", "rover")

	must(a.t, os.Chmod(bin, 0o777))
	if output, code := a.try(module, a.host, "topics", "testdata/sample.rover"); code == 0 {
		a.t.Errorf("a folder that everybody can write to supplies a plugin:\n%s", output)
	}
}

func checkRefusals(a *author) {
	module := filepath.Join(a.home, "unspool-decoder-rover")
	a.wantRefusal("exists already", "new", "rover")
	a.wantRefusal("no template", "new", "other", "--lang", "cobol")
	a.wantRefusal("no template", "new", "other", "--kind", "magic")
	a.wantRefusal("has no code", "new", "other", "--kind", "layout", "--lang", "go")
	a.wantRefusal("not unspool's source", "new", "other", "--sdk", module)
	a.wantRefusal("is a folder", "install", module)
	a.wantRefusal("there is no file", "install", "missing")
	a.wantRefusal("main.go", "install", filepath.Join(module, "main.go"))
	a.wantRefusal("bundled", "uninstall", "mcap")
	a.wantRefusal("no plugin", "uninstall", "absent")
	a.wantRefusal("no plugin", "uninstall", "x/../../../unspool-decoder-rover/go.mod")
	a.run(module, "cat", "go.mod")
}

func (a *author) wantRefusal(want string, args ...string) {
	a.t.Helper()
	output, code := a.try(a.home, append([]string{a.host, "plugin"}, args...)...)
	if wantText(a.t, output, want); code == 0 {
		a.t.Errorf("%v succeeds", args)
	}
}
