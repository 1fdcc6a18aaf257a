package registry

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/sidefile"
	"github.com/unspool/unspool/internal/wire"
)

const encodingPrefix = "unspool-encoding-"

// EncodingExecutableName returns the file name under which a message encoding's plugin is found.
func EncodingExecutableName(encoding string) string {
	if runtime.GOOS == "windows" {
		return encodingPrefix + encoding + ".exe"
	}
	return encodingPrefix + encoding
}

func isEncoding(format *wire.FormatDescriptor) bool {
	return slices.Contains(format.GetCapabilities(), wire.EncodingCapability)
}

// checkKind refuses a plugin whose file is named as one of the other kind, or of another name.
func (e *entry) checkKind(format *wire.FormatDescriptor) error {
	switch {
	case isEncoding(format) && (!e.isEncoding || format.GetName() != e.name):
		return fault.New(fault.PluginProtocol, "the plugin %s decodes the encoding %q; rename it to %s", e.origin, format.GetName(), EncodingExecutableName(format.GetName()))
	case !isEncoding(format) && (e.isEncoding || format.GetName() != e.name):
		return fault.New(fault.PluginProtocol, "the plugin %s decodes the format %q; rename it to %s", e.origin, format.GetName(), ExecutableName(format.GetName()))
	}
	return nil
}

// addEncoding keeps it out of the entries, whose names are those of formats.
func (r *Registry) addEncoding(name, path string) {
	e := r.newFileEntry(name, path)
	e.checksum = sync.OnceValues(e.plugin.Checksum)
	e.isEncoding, r.encodings = true, append(r.encodings, e)
}

// considerEncoding adds a file of a plugin folder, if it is named as an encoding.
func (r *Registry) considerEncoding(path string) {
	base := filepath.Base(path)
	name := strings.TrimSuffix(strings.TrimPrefix(base, encodingPrefix), ".exe")
	if base == EncodingExecutableName(name) && wire.IsPluginName(name) && !slices.ContainsFunc(r.encodings, func(e *entry) bool { return e.path == path }) {
		r.addEncoding(name, path)
	}
}

// encodingNamed returns the entry that is used for a message encoding, or nil.
func (r *Registry) encodingNamed(name string) *entry {
	for _, e := range r.encodings {
		if e.name == strings.ToLower(name) {
			return e
		}
	}
	return nil
}

// encodingBuilds returns text that changes when any encoding's executable does.
func (r *Registry) encodingBuilds() string {
	var builds strings.Builder
	for _, e := range r.encodings {
		fmt.Fprintf(&builds, " %q", r.descriptions.build(e.path))
	}
	return builds.String()
}

// digestEncoding returns text that changes with an encoding's plugin, and is empty without one.
func (r *Registry) digestEncoding(ctx context.Context, encoding string) string {
	e := r.encodingNamed(encoding)
	if e == nil {
		return ""
	}
	// Either error fails the read that follows.
	descriptor, _ := e.load(ctx, time.Now().Add(-retryInterval))
	sum, _ := e.checksum()
	return fmt.Sprintf("%.16s%x", sum, descriptor.Version)
}

// noteEncodings makes side files of the plugins that decode a file's topics, and perhaps of
// those that would.
func (d *Description) noteEncodings(ctx context.Context, missingToo bool) {
	for _, t := range d.Topics {
		if name := strings.ToLower(t.Encoding); (len(t.Channels) > 0 || missingToo && t.Err != nil) && wire.IsPluginName(name) {
			sidefile.Note(ctx, sidefile.EncodingPrefix+name)
		}
	}
}

// Encodings lists the plugins of message encodings by name.
func (r *Registry) Encodings(ctx context.Context) []Plugin {
	used := slices.DeleteFunc(slices.Clone(r.encodings), func(e *entry) bool { return r.encodingNamed(e.name) != e })
	plugins := make([]Plugin, len(used))
	var loading sync.WaitGroup
	for i, e := range used {
		loading.Go(func() { plugins[i] = r.describeEncoding(ctx, e) })
	}
	loading.Wait()
	slices.SortFunc(plugins, func(a, b Plugin) int { return strings.Compare(a.Name, b.Name) })
	return plugins
}

func (r *Registry) describeEncoding(ctx context.Context, e *entry) Plugin {
	p := Plugin{Origin: e.origin, IsEncoding: true}
	if p.SHA256, p.Err = e.checksum(); p.Err == nil {
		p.Descriptor, p.Err = e.load(ctx, time.Now())
	}
	p.Name, p.Capabilities = e.name, nil
	for _, other := range r.encodings {
		if other.name == e.name && other != e {
			p.Overrides = append(p.Overrides, other.origin)
		}
	}
	return p
}
