package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/registry/internal/remote"
	"github.com/unspool/unspool/sdk"
)

const executablePrefix = "unspool-decoder-"

// ExecutableName returns the file name under which a format's plugin is found.
func ExecutableName(format string) string {
	if runtime.GOOS == "windows" {
		return executablePrefix + format + ".exe"
	}
	return executablePrefix + format
}

func (r *Registry) discover() error {
	r.addInProcess(r.config.InProcess)
	if setting := os.Getenv("UNSPOOL_ATTACH"); setting != "" {
		name, address, _ := strings.Cut(setting, "=")
		if !wire.IsPluginName(name) || !strings.HasPrefix(address, "unix:") && !strings.HasPrefix(address, "tcp:") {
			return fault.New(fault.InvalidRequest, "UNSPOOL_ATTACH is %q, and not FORMAT=unix:PATH as a plugin run with --debug prints it", setting)
		}
		r.addPlugin(remote.Config{Name: name, Attach: address}, "attached")
	}
	for _, path := range r.config.Executables {
		if err := r.addExecutable(path); err != nil {
			return err
		}
	}
	for _, dir := range r.config.Dirs {
		r.searchDir(dir)
	}
	if err := r.addBundled(); err != nil {
		return err
	}
	for _, dir := range r.config.FallbackDirs {
		r.searchDir(dir)
	}
	r.addInProcess(r.config.Fallback)
	return r.checkPins()
}

func (r *Registry) addInProcess(decoders []sdk.Decoder) {
	for _, decoder := range decoders {
		d := decoder.Descriptor()
		r.entries = append(r.entries, &entry{name: d.Name, origin: "in-process", local: decoder, descriptor: &d})
	}
}

// checkPins refuses a pin that is malformed or names no executable.
func (r *Registry) checkPins() error {
	for name, pin := range r.config.Pins {
		if sum, err := hex.DecodeString(pin); err != nil || len(sum) != sha256.Size {
			return fault.New(fault.InvalidRequest, "the format %q is pinned to %q, which is not 64 hexadecimal digits; `unspool plugin list` shows checksums", name, pin)
		}
		if e := r.named(name); (e == nil || e.path == "") && r.encodingNamed(name) == nil {
			return fault.New(fault.InvalidRequest, "the format %q is pinned, but has no executable on the plugin path", name)
		}
	}
	return nil
}

func (r *Registry) addPlugin(config remote.Config, origin string) *entry {
	e := r.newEntry(config, origin)
	r.entries = append(r.entries, e)
	return e
}

func (r *Registry) newEntry(config remote.Config, origin string) *entry {
	config.Timeout, config.BytesRead = r.config.Timeout, &r.bytesRead
	if r.config.Processors > 0 {
		config.Variables = append(config.Variables, "GOMAXPROCS="+strconv.Itoa(r.config.Processors))
	}
	if r.config.OnLog != nil {
		config.OnLog = func(line string) { r.config.OnLog(config.Name, line) }
	}
	return &entry{name: config.Name, origin: origin, plugin: remote.New(config), lock: make(chan struct{}, 1)}
}

func (r *Registry) addFile(name, path string) {
	r.entries = append(r.entries, r.newFileEntry(name, path))
}

func (r *Registry) newFileEntry(name, path string) *entry {
	e := r.newEntry(remote.Config{Name: name, Path: path, SHA256: r.config.Pins[name]}, path)
	e.path, e.cacheDir = path, r.config.CacheDir
	return e
}

func (r *Registry) addExecutable(path string) error {
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return fault.New(fault.InvalidRequest, "the plugin cannot be opened: %w", err)
	}
	if r.isManifest(path) {
		return r.addManifest("", path)
	}
	probe := remote.New(remote.Config{Name: filepath.Base(path), Path: path, Timeout: r.config.Timeout})
	defer probe.Close()
	format, err := probe.Hello(context.Background())
	if err != nil {
		return err
	}
	if isEncoding(format) {
		r.addEncoding(format.GetName(), path)
	} else {
		r.addFile(format.GetName(), path)
	}
	return nil
}

func (r *Registry) searchDir(dir string) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return
	}
	files, _ := os.ReadDir(dir) // A folder that is not there has no plugins.
	for _, file := range files {
		name := strings.TrimSuffix(strings.TrimPrefix(file.Name(), executablePrefix), ".exe")
		path := filepath.Join(dir, file.Name())
		if !file.IsDir() {
			r.considerEncoding(path)
		}
		known := slices.ContainsFunc(r.entries, func(e *entry) bool { return e.path == path })
		if file.Name() == ExecutableName(name) && wire.IsPluginName(name) && !file.IsDir() && !known {
			r.addFile(name, path)
		}
		if name := strings.TrimSuffix(name, filepath.Ext(name)); strings.HasPrefix(file.Name(), executablePrefix) && wire.IsPluginName(name) && r.isManifest(path) && !known {
			_ = r.addManifest(name, path) // Its entry has the fault.
		}
	}
}

func (r *Registry) addBundled() error {
	if len(r.config.Bundled.decoders) == 0 {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return fault.New(fault.PluginCrashed, "the bundled plugins cannot be started: %w", err)
	}
	for _, decoder := range r.config.Bundled.decoders {
		d := decoder.Descriptor()
		r.addPlugin(remote.Config{Name: d.Name, Path: self, Variables: []string{serveVariable + "=" + d.Name}}, "bundled").descriptor = &d
	}
	return nil
}

// named returns the entry that is used for a format, or nil.
func (r *Registry) named(format string) *entry {
	for _, e := range r.entries {
		if e.name == format {
			return e
		}
	}
	return nil
}

// A Plugin describes the decoder that is used for one format.
type Plugin struct {
	// Descriptor has only its Name if Err is set.
	sdk.Descriptor
	// Origin is "bundled", "in-process", "attached", or an executable's path.
	Origin string
	// SHA256 is the checksum of an executable, for [Config.Pins].
	SHA256 string
	// Overrides has the origins of the decoders of that name that it overrides.
	Overrides []string
	// Err says why it could not be loaded.
	Err error
	// IsEncoding is set in what [Registry.Encodings] returns.
	IsEncoding bool
}

// Plugins lists the formats by name.
func (r *Registry) Plugins(ctx context.Context) []Plugin {
	var plugins []Plugin
	for _, l := range r.loadAll(ctx, time.Now()) {
		if r.named(l.name) != l.entry {
			continue
		}
		p := Plugin{Descriptor: l.Descriptor, Origin: l.origin, Err: l.err}
		if p.SHA256 = l.manifestSum; l.path != "" && !r.isManifest(l.path) {
			// A cached descriptor has not been checked against the pin.
			var err error
			if p.SHA256, err = l.plugin.Checksum(); err != nil {
				p.Descriptor, p.Err = sdk.Descriptor{}, err
			}
		}
		p.Name = l.name
		for _, e := range r.entries {
			if e.name == l.name && e != l.entry {
				p.Overrides = append(p.Overrides, e.origin)
			}
		}
		plugins = append(plugins, p)
	}
	slices.SortFunc(plugins, func(a, b Plugin) int { return strings.Compare(a.Name, b.Name) })
	return plugins
}

// Decoder returns a format's decoder as it is, for a checker: what it sends is not
// validated, and may be invalid Arrow data. It is usable until the registry closes.
func (r *Registry) Decoder(ctx context.Context, format string) (sdk.Decoder, error) {
	e := r.named(strings.ToLower(format))
	if e == nil {
		return nil, r.unsupported(ctx, "there is no decoder for the format "+strconv.Quote(format))
	}
	descriptor, err := e.load(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	if e.local != nil {
		return e.local, nil
	}
	return pluginDecoder{e.plugin, descriptor}, nil
}

type pluginDecoder struct {
	*remote.Plugin
	descriptor sdk.Descriptor
}

func (d pluginDecoder) Descriptor() sdk.Descriptor { return d.descriptor }
