package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/atomicfile"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/registry/internal/remote"
	"github.com/unspool/unspool/sdk"
)

// An entry is one decoder: either local or a plugin.
type entry struct {
	name, origin string
	local        sdk.Decoder
	plugin       *remote.Plugin
	// path is set for an executable other than this one, and for a manifest.
	path, cacheDir string
	// isEncoding is set for a plugin that decodes payloads, and not files.
	isEncoding bool
	checksum   func() (string, error) // of an encoding
	// manifestSum is a manifest's checksum, and unusable is why it has none.
	manifestSum string
	unusable    error

	// lock guards the fields below, unless the descriptor is known from the start.
	lock       chan struct{}
	descriptor *sdk.Descriptor
	failure    error
	failedAt   time.Time
}

// retryInterval is how long detection skips a plugin that failed to load, so that it
// does not delay every file. Asking for its format by name always tries again.
const retryInterval = time.Minute

// load returns the descriptor, and starts the plugin only if no cache has it. A
// failure from after since is returned without another try.
func (e *entry) load(ctx context.Context, since time.Time) (sdk.Descriptor, error) {
	if e.unusable != nil {
		return sdk.Descriptor{}, e.unusable
	}
	if e.lock != nil {
		select {
		case <-ctx.Done():
			return sdk.Descriptor{}, fault.From(context.Cause(ctx), fault.Canceled)
		case e.lock <- struct{}{}:
			defer func() { <-e.lock }()
		}
	}
	if e.descriptor != nil {
		return *e.descriptor, nil
	}
	if e.failedAt.After(since) {
		return sdk.Descriptor{}, e.failure
	}
	format, err := e.fetchDescriptor(ctx, since)
	if err != nil {
		if ctx.Err() == nil {
			e.failure, e.failedAt = err, time.Now()
		}
		return sdk.Descriptor{}, err
	}
	e.descriptor = new(remote.Descriptor(format))
	return *e.descriptor, nil
}

// A loaded is an entry with the outcome of its load.
type loaded struct {
	*entry
	sdk.Descriptor
	err error
}

// loadAll loads every entry except overridden executables. It loads them concurrently, so
// that several hung plugins cost one timeout.
func (r *Registry) loadAll(ctx context.Context, since time.Time) []*loaded {
	all := make([]*loaded, 0, len(r.entries))
	var loading sync.WaitGroup
	for _, e := range r.entries {
		if e.path != "" && r.named(e.name) != e {
			continue
		}
		l := &loaded{entry: e}
		all = append(all, l)
		if load := func() { l.Descriptor, l.err = e.load(ctx, since) }; e.lock == nil {
			load() // It has nothing to wait for.
		} else {
			loading.Go(load)
		}
	}
	loading.Wait()
	return all
}

func (e *entry) fetchDescriptor(ctx context.Context, since time.Time) (*wire.FormatDescriptor, error) {
	cached := e.cachePath()
	if data, err := os.ReadFile(cached); err == nil {
		if format := new(wire.FormatDescriptor); proto.Unmarshal(data, format) == nil && format.Name == e.name {
			return format, nil
		}
	}
	hung := cached + ".hung"
	if info, err := os.Stat(hung); cached != "" && err == nil && info.ModTime().After(since) && time.Until(info.ModTime()) < time.Second {
		return nil, fault.New(fault.PluginTimeout, "the %s plugin did not start in time a moment ago", e.name)
	}
	format, err := e.plugin.Hello(ctx)
	switch {
	case errors.Is(err, fault.PluginTimeout) && cached != "":
		writeCache(hung, nil)
		return nil, err
	case err != nil:
		return nil, err
	case !wire.IsPluginName(format.GetName()):
		return nil, fault.New(fault.PluginProtocol, "the plugin %s calls its format %q; a name has lower-case letters, digits, - and _", e.origin, format.GetName())
	}
	if err := e.checkKind(format); err != nil {
		return nil, err
	}
	if pattern := format.GetLayout().GetPieceName(); pattern != "" {
		if compiled, err := regexp.Compile(pattern); err != nil || compiled.SubexpIndex("number") < 0 {
			return nil, fault.New(fault.PluginProtocol, `the plugin %s gives the piece name %q, which must be a regular expression with a group "number"`, e.origin, pattern)
		}
	}
	if data, err := proto.Marshal(format); err == nil && cached != "" {
		writeCache(cached, data)
	}
	return format, nil
}

// cachePath names the descriptor's file by the executable's fingerprint, or is "".
func (e *entry) cachePath() string {
	info, err := os.Stat(e.path)
	if e.cacheDir == "" || err != nil {
		return ""
	}
	fingerprint := sha256.Sum256([]byte(storage.Fingerprint(e.path, info)))
	return filepath.Join(e.cacheDir, fmt.Sprintf("descriptors-v%d", wire.Version), fmt.Sprintf("%s-%x", e.name, fingerprint[:12]))
}

// writeCache ignores errors: without the cache, the plugin is started to ask it again.
func writeCache(path string, data []byte) {
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return
	}
	defer file.Abort()
	if _, err := file.Write(data); err == nil {
		_ = file.Commit()
	}
}
