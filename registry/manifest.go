package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/diskcache"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/registry/internal/remote"
	"github.com/unspool/unspool/sdk"
)

// A ManifestLoader makes the decoder that a file unspool-decoder-NAME.yaml describes, as
// Load of package plugins/manifest does. The checksum covers all that the decoder depends on,
// for [Config.Pins]. With an error there may still be a decoder, whose descriptor tells which files
// are to fail with it.
//
// cache is nil without a [Config.CacheDir]. It returns a folder that outlasts the process, and
// makes room there for so many more bytes, by removing the files that were modified longest ago.
type ManifestLoader func(path string, cache func(room int64) (folder string)) (decoder sdk.Decoder, sha256 string, err error)

// manifestCache returns the cache of a [ManifestLoader].
func manifestCache(cacheDir string) func(int64) string {
	if cacheDir == "" {
		return nil
	}
	disk := diskcache.Cache{Folder: filepath.Join(cacheDir, "commands-v1"), Limit: 4 << 30}
	return func(room int64) string {
		disk.MakeRoom(room)
		return disk.Folder
	}
}

// ManifestName returns the file name under which a format's manifest is found.
func ManifestName(format string) string { return executablePrefix + format + ".yaml" }

// These tell a copy of this executable which manifest it serves.
const (
	manifestVariable      = "UNSPOOL_SERVE_MANIFEST"
	manifestSumVariable   = "UNSPOOL_SERVE_SHA256"
	manifestCacheVariable = "UNSPOOL_SERVE_CACHE"
)

// WithManifests has copies of this executable serve manifests too. Like [Bundle], it does not
// return in a process that the registry has started for one.
func (b Bundled) WithManifests(load ManifestLoader) Bundled {
	path, isPlugin := os.LookupEnv(manifestVariable)
	if b.manifests = load; !isPlugin {
		return b
	}
	decoder, sum, err := load(path, manifestCache(os.Getenv(manifestCacheVariable)))
	if err == nil && sum != os.Getenv(manifestSumVariable) {
		// The host would keep the new values under the old version.
		err = fmt.Errorf("%s, or a file that it names, has changed since unspool started; start it again", path)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	_ = os.Unsetenv(manifestVariable) // A command may run unspool itself.
	sdk.Serve(decoder)
	panic("unreachable")
}

func (r *Registry) manifestLoader() ManifestLoader {
	if r.config.Bundled.manifests != nil {
		return r.config.Bundled.manifests
	}
	return r.config.Manifests
}

func (r *Registry) isManifest(path string) bool {
	return r.manifestLoader() != nil && wire.IsManifest(path)
}

// addManifest takes the format's name from the manifest if name is empty. One that cannot be
// loaded is listed with its fault.
func (r *Registry) addManifest(name, path string) error {
	decoder, sum, err := r.manifestLoader()(path, manifestCache(r.config.CacheDir))
	if err == nil {
		name, err = r.checkManifest(name, decoder.Descriptor().Name, sum)
	}
	self, selfErr := os.Executable()
	var e *entry
	if err != nil || selfErr != nil || r.config.Bundled.manifests == nil {
		e = &entry{name: name, origin: path, local: decoder}
		r.entries = append(r.entries, e)
	} else {
		variables := []string{manifestVariable + "=" + path, manifestSumVariable + "=" + sum, manifestCacheVariable + "=" + absolute(r.config.CacheDir)}
		e = r.addPlugin(remote.Config{Name: name, Path: self, Variables: variables}, path)
	}
	if decoder != nil {
		e.descriptor = new(decoder.Descriptor())
	}
	if e.path, e.manifestSum = path, sum; err != nil {
		e.unusable = fault.From(err, fault.InvalidRequest).InFile(path)
		return e.unusable
	}
	return nil
}

func (r *Registry) checkManifest(named, own, sum string) (string, error) {
	if !wire.IsPluginName(own) {
		return named, fault.New(fault.InvalidRequest, "name is %q; it must have lower-case letters, digits, - and _", own)
	}
	if named != "" && named != own {
		return named, fault.New(fault.InvalidRequest, "it describes the format %q; rename it to %s", own, ManifestName(own))
	}
	if pin := r.config.Pins[own]; pin != "" && !strings.EqualFold(pin, sum) {
		return own, fault.New(fault.PluginProtocol, "it is not used: with its files it has the SHA-256 %s, and is pinned to %s; install it again, or change the pin", sum, pin)
	}
	return own, nil
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != "" {
		return whole
	}
	return path
}
