package unspool

import (
	"os"
	"slices"
	"sync/atomic"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins"
	"github.com/unspool/unspool/plugins/manifest"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// Options adjust [Open] and the reads that follow. The zero value is ready to use.
type Options struct {
	// Format names the files' format, instead of detecting it.
	Format string
	// DecoderOptions go to each decoder that knows them, as --option does.
	DecoderOptions map[string]string

	// OnDamage is [WarnOnDamage] by default.
	OnDamage DamagePolicy
	// OnWarning, which may be nil, gets each warning as it is added to a result. Reads that
	// run at once may call it at once.
	OnWarning func(*Error)

	// Decoders are the program's own. They run in this process, and replace any other
	// decoder of the same name.
	Decoders []Decoder
	// PluginDirs are searched for plugins before UNSPOOL_PLUGIN_PATH and the folder of
	// installed plugins. A plugin replaces the bundled decoder of the same name.
	PluginDirs []string

	// Workers is how many parts of one file decode at once; by default, one per processor.
	Workers int
	// Memory bounds the bytes that a read decodes ahead of its consumer. The default is
	// 16 MiB per worker, and at least 96 MiB.
	Memory int64
	// Limits apply to every file. A zero field has its default.
	Limits Limits
}

type (
	// A Decoder reads one file format. Package sdk says how to write one.
	Decoder = sdk.Decoder
	// Limits bound what a file may demand, such as the size of one message.
	Limits = scan.Limits
	// A DamagePolicy says which damage to a file ends a read.
	DamagePolicy = core.DamagePolicy
)

const (
	// WarnOnDamage reads a file that is cut short as far as it goes, with a warning.
	// Other damage is an error.
	WarnOnDamage = core.WarnOnDamage
	// FailOnDamage makes all damage an error.
	FailOnDamage = core.FailOnDamage
	// SkipDamage reads whatever can be read, and warns of what is lost.
	SkipDamage = core.SkipDamage
)

// isolated is nil until Isolate is called.
var isolated atomic.Pointer[registry.Bundled]

// Isolate makes every later [Open] run the bundled decoders, and any that are given, in
// processes of their own. A decoder that crashes or hangs then fails only its read.
//
// Call it first in main, or in TestMain. Each of those processes is a copy of this
// program, in which Isolate serves one decoder and does not return.
func Isolate(decoders ...Decoder) {
	isolated.Store(new(registry.Bundle(slices.Concat(decoders, plugins.All())...).WithManifests(manifest.Load)))
}

func (o *Options) newRegistry() (*registry.Registry, error) {
	for _, dir := range o.PluginDirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fault.New(fault.InvalidRequest, "it is not a folder; check PluginDirs").InFile(dir)
		}
	}
	config := registry.Config{
		InProcess: o.Decoders,
		Dirs:      slices.Concat(o.PluginDirs, registry.DefaultDirs()),
		Limits:    o.Limits,
	}
	if bundled := isolated.Load(); bundled != nil {
		config.Bundled = *bundled
	} else {
		config.Fallback, config.Manifests = plugins.All(), manifest.Load
	}
	return registry.New(config)
}
