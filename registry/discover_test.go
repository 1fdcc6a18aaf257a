//go:build unix

package registry_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

func pluginNamed(t *testing.T, r *registry.Registry, name string) registry.Plugin {
	t.Helper()
	plugins := r.Plugins(t.Context())
	i := slices.IndexFunc(plugins, func(p registry.Plugin) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("%s is not among %v", name, plugins)
	}
	return plugins[i]
}

// counted returns a line for a script that counts its runs, and what reads the count.
func counted(t *testing.T) (line string, starts func() int) {
	t.Helper()
	tally := writeFile(t, "starts", nil)
	return fmt.Sprintf("echo >>'%s'\n", tally), func() int { return len(get(os.ReadFile(tally))) }
}

func TestTheFirstDecoderOfANameCounts(t *testing.T) {
	t.Parallel()
	first, second := t.TempDir(), t.TempDir()
	count, hiddenStarts := counted(t)
	named, winner, hidden := install(t.TempDir(), "any-name", become("toy:toy")), install(first, "toy", become("toy:toy")), install(second, "toy", count)
	dirs := []string{filepath.Join(first, "absent"), first, second, first}
	for _, c := range []struct {
		config  registry.Config
		version string
		origins []string
	}{
		{registry.Config{}, "bundled", []string{"bundled"}},
		{registry.Config{FallbackDirs: []string{second}}, "bundled", []string{"bundled", hidden}},
		{registry.Config{Dirs: dirs}, "external", []string{winner, hidden, "bundled"}},
		{registry.Config{Dirs: dirs, Executables: []string{named}}, "external", []string{named, winner, hidden, "bundled"}},
		{registry.Config{Dirs: dirs, InProcess: []sdk.Decoder{toy{"toy", "local"}}}, "local", []string{"in-process", winner, hidden, "bundled"}},
	} {
		r := newRegistry(t, c.config)
		p := pluginNamed(t, r, "toy")
		if origins := append([]string{p.Origin}, p.Overrides...); p.Err != nil || p.Version != c.version || !slices.Equal(origins, c.origins) {
			t.Errorf("got %+v, want %s from %v", p, c.version, c.origins)
		}
		healthyRead(t, r, "TOY")
	}
	if hiddenStarts() > 0 {
		t.Error("an overridden plugin was started")
	}
}

func TestOnlyWellNamedFilesArePlugins(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"", "Upper", "toy.bak", "toy~"} {
		install(dir, name, "exit 1")
	}
	must(os.Mkdir(filepath.Join(dir, registry.ExecutableName("folder")), 0o700))
	install(dir, "misnamed", become("toy:toy"))
	plugins := newRegistry(t, registry.Config{Dirs: []string{dir}}).Plugins(t.Context())
	if len(plugins) != 3 || plugins[0].Name != "misnamed" || plugins[1].Name != "other" || plugins[2].Origin != "bundled" {
		t.Fatalf("got %+v", plugins)
	}
	wantFault(t, plugins[0].Err, fault.PluginProtocol, "rename it to unspool-decoder-toy")

	_, err := registry.New(registry.Config{Executables: []string{filepath.Join(dir, "absent")}})
	wantFault(t, err, fault.InvalidRequest, "absent")
}

func TestDefaultDirsLeaveOutTheWorkingFolder(t *testing.T) {
	t.Setenv("UNSPOOL_PLUGIN_PATH", "/b::.:relative:/a")
	t.Setenv("XDG_DATA_HOME", "/data")
	if got := registry.DefaultDirs(); !slices.Equal(got, []string{"/b", "/a", "/data/unspool/plugins"}) {
		t.Errorf("got %v", got)
	}
	t.Setenv("XDG_DATA_HOME", "relative")
	t.Setenv("HOME", "/home/somebody")
	if got := get(registry.UserDir()); !strings.HasPrefix(got, "/home/somebody/") {
		t.Errorf("got %v", got)
	}
}

func TestDescriptorsAreCachedUntilTheExecutableChanges(t *testing.T) {
	t.Parallel()
	config := registry.Config{Dirs: []string{t.TempDir()}, CacheDir: t.TempDir()}
	count, starts := counted(t)
	file := writeFile(t, "x", []byte("extra!"))
	detect := func(wantStarts int) {
		t.Helper()
		r := newRegistry(t, config)
		if format, err := r.Detect(t.Context(), file); format != "extra" || starts() != wantStarts {
			t.Fatalf("got %q and %v after %d starts, want %d", format, err, starts(), wantStarts)
		}
		if p := pluginNamed(t, r, "extra"); p.Options[0].Name != "colour" || p.Capabilities[0] != sdk.CanSplit {
			t.Errorf("got %+v", p)
		}
	}
	install(config.Dirs[0], "extra", count+become("toy:extra"))
	detect(1)
	detect(1)
	install(config.Dirs[0], "extra", count+"\n"+become("toy:extra"))
	detect(2)
	for _, path := range get(filepath.Glob(filepath.Join(config.CacheDir, "*", "*"))) {
		must(os.WriteFile(path, []byte("damaged"), 0o600))
	}
	detect(3)
	config.CacheDir = file // Nothing can be written there.
	detect(4)
}

func TestBrokenPluginsLeaveOtherFormatsAlone(t *testing.T) {
	t.Parallel()
	config := registry.Config{Dirs: []string{t.TempDir()}, CacheDir: t.TempDir(), Timeout: patience}
	count, starts := counted(t)
	install(config.Dirs[0], "hangs", count+"exec sleep 600")
	install(config.Dirs[0], "hangs-too", "exec sleep 600")
	install(config.Dirs[0], "other", "exit 1")
	for range 2 {
		r := newRegistry(t, config)
		if format, err := r.Detect(t.Context(), spec{}.file(t)); format != "toy" {
			t.Fatal(format, err)
		}
		healthyRead(t, r, "toy")

		// A broken replacement is reported, and not passed over for the bundled decoder.
		path := writeFile(t, "x.other", nil)
		_, err := r.Describe(t.Context(), path, get(r.Detect(t.Context(), path)), nil)
		wantFault(t, err, fault.PluginCrashed, "the other plugin")
		_, err = r.Detect(t.Context(), writeFile(t, "x", []byte("?")))
		wantFault(t, err, fault.UnsupportedFormat, "hangs (broken: see `unspool plugin list`), hangs-too (broken")
	}
	if starts() != 1 {
		t.Errorf("the plugin that hangs was waited for %d times", starts())
	}
}

func TestPins(t *testing.T) {
	t.Parallel()
	config := registry.Config{Dirs: []string{t.TempDir()}, CacheDir: t.TempDir()}
	count, starts := counted(t)
	path := install(config.Dirs[0], "toy", count+become("toy:toy"))
	sum := fmt.Sprintf("%x", sha256.Sum256(get(os.ReadFile(path))))

	config.Pins = map[string]string{"toy": strings.ToUpper(sum)}
	pinned := newRegistry(t, config)
	healthyRead(t, pinned, "toy")
	if p := pluginNamed(t, pinned, "toy"); p.SHA256 != sum || p.Err != nil {
		t.Errorf("got %+v", p)
	}

	// The descriptor is in the cache by now, and is no way around a pin.
	config.Pins = map[string]string{"toy": strings.Repeat("0", 64)}
	r := newRegistry(t, config)
	wantFault(t, new(collector).read(t.Context(), r, "toy", spec{}.file(t)), fault.PluginProtocol, "the toy plugin was not started", sum)
	wantFault(t, pluginNamed(t, r, "toy").Err, fault.PluginProtocol, sum)

	// A pin holds for every start.
	install(config.Dirs[0], "toy", count+"\n"+become("toy:toy"))
	wantFault(t, new(collector).read(t.Context(), pinned, "toy", spec{Do: "exit", In: "open"}.file(t)), fault.PluginCrashed)
	wantFault(t, new(collector).read(t.Context(), pinned, "toy", spec{}.file(t)), fault.PluginProtocol, "is pinned to")
	if starts() != 1 {
		t.Errorf("it was started %d times", starts())
	}

	config.Bundled = bundled
	for _, config.Pins = range []map[string]string{{"toy": ""}, {"toy": sum[2:]}, {"other": sum}, {"absent": sum}} {
		_, err := registry.New(config)
		wantFault(t, err, fault.InvalidRequest, "pinned")
	}
}

func TestDetect(t *testing.T) {
	t.Parallel()
	r := newRegistry(t, registry.Config{InProcess: []sdk.Decoder{toy{name: "toy!long"}, toy{name: "big.toy"}}})
	for _, c := range []struct{ name, content, want string }{
		{"a", "toy!", "toy"},
		{"a.other", "toy!", "toy"},
		{"a.OTHER", "?", "other"},
		{"a.toy", "", "toy"},
		{"a.toy", "toy!long!", "toy!long"},
		{"a.big.toy", "?", "big.toy"},
		{"a", string(gzipped([]byte("other!"))), "other"},
		{"a.toy.GZ", string(gzipped([]byte("?"))), "toy"},
	} {
		if got, err := r.Detect(t.Context(), writeFile(t, c.name, []byte(c.content))); got != c.want {
			t.Errorf("%s with %q: got %q and %v, want %q", c.name, c.content, got, err, c.want)
		}
	}
}

func TestWhatCannotBeOpened(t *testing.T) {
	t.Parallel()
	r, ctx, path := newRegistry(t, registry.Config{}), t.Context(), spec{Do: "unreadable topic"}.file(t)
	_, err := r.Detect(ctx, writeFile(t, "a.txt", []byte("?")))
	wantFault(t, err, fault.UnsupportedFormat, "--format", "Installed formats: other, toy.", "unspool plugin install")
	_, err = r.Detect(ctx, writeFile(t, "a.txt", nil))
	wantFault(t, err, fault.UnsupportedFormat, "empty")
	_, err = r.Detect(ctx, path+"x")
	wantFault(t, err, fault.SourceNotFound)
	_, err = r.Describe(ctx, path, "ulog", nil)
	wantFault(t, err, fault.UnsupportedFormat, `"ulog"`, "Installed formats: other, toy.", "UNSPOOL_PLUGIN_PATH")
	_, err = r.Describe(ctx, path, "toy", map[string]string{"color": ""})
	wantFault(t, err, fault.InvalidRequest, `"color"`, "colour")
	_, err = r.Describe(ctx, path, "toy", map[string]string{"colour": "\xff"})
	wantFault(t, err, fault.InvalidRequest, "UTF-8")

	d := get(r.Describe(ctx, path, "toy", map[string]string{"colour": "red"}))
	get(d.Topic("a"))
	for name, kind := range map[string]fault.Kind{"b": fault.UnsupportedEncoding, "c": fault.TopicNotInFile, "": fault.AmbiguousTopic} {
		_, err = d.Topic(name)
		wantFault(t, err, kind)
	}
}
