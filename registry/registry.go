// Package registry finds the decoder of each file format and runs it as a plugin,
// in a process of its own. A [Registry] is the opener that core.Execute needs.
//
// Only the plugins that a read needs are started, and each serves many files at
// once. Whatever one sends is validated before the executor sees it.
package registry

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/sdk"
)

// Config says where decoders come from and how they run. If two have the same name, the
// one from the earlier field is used.
type Config struct {
	// InProcess decoders run in this process, with no isolation.
	InProcess []sdk.Decoder
	// Executables are plugins or manifests under any file name. Each is started at once, to
	// learn its format, and so before a pin can apply.
	Executables []string
	// Dirs are searched, in order, for executables named unspool-decoder-NAME or
	// unspool-encoding-NAME, and manifests named unspool-decoder-NAME.yaml; see [DefaultDirs].
	Dirs []string
	// Bundled decoders run in copies of this executable.
	Bundled Bundled
	// FallbackDirs are searched as Dirs are, but what is in them replaces no bundled decoder.
	FallbackDirs []string
	// Fallback decoders run in this process too, but any other of the same name replaces them.
	Fallback []sdk.Decoder
	// Manifests runs the decoders of manifests in this process, unless Bundled serves them;
	// see [Bundled.WithManifests]. With neither, manifests are passed over.
	Manifests ManifestLoader

	// Root, if set, is a folder, a file or an s3:// prefix that holds all that may be read.
	// Sources, URIs and options of kind [sdk.PathOption] are then slash paths relative to
	// it, and any that leads elsewhere fails with outside-root, as does an option of no
	// kind. A root that is a file stands for a folder with that one file.
	Root string

	// Pins maps a format to the SHA-256, in hexadecimal, that its executable must have.
	Pins map[string]string
	// Limits apply to every file.
	Limits scan.Limits
	// Timeout is how long a plugin may neither answer nor read its file before it
	// counts as hung. The default is a minute.
	Timeout time.Duration
	// Processors bounds the threads that a Go plugin runs at once; zero is no bound.
	Processors int
	// CacheDir keeps the descriptors of executables and the descriptions and indexes of files between
	// runs. It may be shared or deleted. If it is "", nothing is kept.
	CacheDir string
	// OnLog, which may be nil, gets each line that a plugin prints, on any goroutine.
	OnLog func(format, line string)
}

// A Registry opens files through their formats' decoders. It is safe for concurrent
// use.
type Registry struct {
	config Config
	// entries is in order of precedence, and has the overridden ones too.
	entries      []*entry
	store        *storage.Store
	descriptions descriptionCache
	indexes      indexCache
	bytesRead    atomic.Int64
	// hungProbes maps an entry to its hungProbe.
	hungProbes sync.Map
	// encodings is as entries, for the plugins of message encodings.
	encodings []*entry
	inferred  *inferredSchemas
	// stretches is set only in a view from [Registry.Through], and is keyed by URI.
	stretches map[string]*Stretch
}

// New finds the decoders. The caller must close the registry.
func New(config Config) (*Registry, error) {
	config.Limits = config.Limits.OrDefault()
	r := &Registry{config: config, store: storage.New(config.Limits)}
	r.descriptions.disk, r.indexes.disk = descriptionsOnDisk(config.CacheDir), indexesOnDisk(config.CacheDir)
	r.inferred, r.store.DigestEncoding = new(inferredSchemas), r.digestEncoding
	err := r.store.Confine(context.Background(), config.Root)
	if err == nil {
		err = r.discover()
	}
	if err != nil {
		_ = r.Close() // Nothing has been unpacked yet.
		return nil, err
	}
	return r, nil
}

// Close ends the plugins' processes, and removes their sockets and temporary files.
func (r *Registry) Close() error {
	if r.stretches != nil {
		return nil // A view owns nothing.
	}
	for _, e := range slices.Concat(r.entries, r.encodings) {
		if e.plugin != nil {
			e.plugin.Close()
		}
	}
	return r.store.Close()
}

// Lister lists the places whose files the registry opens: folders, buckets and web
// addresses. A local name is an absolute path with forward slashes. Under a
// [Config.Root], every name starts with "./".
func (r *Registry) Lister() listing.Lister { return r.store }

// BytesRead returns how much the plugins' finished calls have read of their files.
func (r *Registry) BytesRead() int64 { return r.bytesRead.Load() }

// Restarts returns, by format, how many processes have been started after the first.
func (r *Registry) Restarts() map[string]int64 {
	restarts := map[string]int64{}
	for _, e := range slices.Concat(r.entries, r.encodings) {
		if e.plugin != nil {
			restarts[e.name] += max(e.plugin.Starts()-1, 0)
		}
	}
	return restarts
}

// Bundled is a set of decoders that this executable can serve; see [Bundle].
type Bundled struct {
	decoders  []sdk.Decoder
	manifests ManifestLoader
}

// serveVariable tells a copy of this executable which bundled decoder it is.
const serveVariable = "UNSPOOL_SERVE_DECODER"

// Bundle lets one executable be both host and plugins. Call it first in main, or in
// TestMain: when the registry has started the process as a plugin, Bundle serves
// that decoder and does not return.
func Bundle(decoders ...sdk.Decoder) Bundled {
	name, isPlugin := os.LookupEnv(serveVariable)
	if !isPlugin {
		return Bundled{decoders: decoders}
	}
	i := slices.IndexFunc(decoders, func(d sdk.Decoder) bool { return d.Descriptor().Name == name })
	if i < 0 {
		fmt.Fprintf(os.Stderr, "%s has no bundled decoder %q\n", os.Args[0], name)
		os.Exit(1)
	}
	_ = os.Unsetenv(serveVariable)
	sdk.Serve(decoders[i])
	panic("unreachable")
}

// DefaultDirs returns the folders of UNSPOOL_PLUGIN_PATH, and then [UserDir].
// Relative entries are left out, so that a folder of data cannot supply code.
func DefaultDirs() []string {
	dirs := filepath.SplitList(os.Getenv("UNSPOOL_PLUGIN_PATH"))
	if dir, err := UserDir(); err == nil {
		dirs = append(dirs, dir)
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

// UserDir returns the folder, within the user's data folder, for installed plugins.
func UserDir() (string, error) {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fault.New(fault.InvalidRequest, "there is no folder for plugins: %w; set XDG_DATA_HOME", err)
		}
		switch runtime.GOOS {
		case "darwin":
			data = filepath.Join(home, "Library", "Application Support")
		case "windows":
			data = cmp.Or(os.Getenv("LOCALAPPDATA"), filepath.Join(home, "AppData", "Local"))
		default:
			data = filepath.Join(home, ".local", "share")
		}
	}
	return filepath.Join(data, "unspool", "plugins"), nil
}
