package chunked

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk/codec"
)

const (
	cachedTypes = 1024
	cachedBytes = 4 << 20 // of definitions
)

// parsed is a message type, or the reason why a schema gives none.
type parsed struct {
	codec codec.Type
	err   error
}

// parse finds a variant's type. It fails only if the file cannot be read.
func (f *file) parse(ctx context.Context, name string, v *variant) error {
	switch {
	case f.raw:
		v.codec = codec.Raw()
		return nil
	case v.lost:
		v.err = errors.New("its schema is missing from the file")
		return nil
	}
	if v.err = f.bytes.CheckRecord(0, int64(len(v.Definition))); v.err != nil {
		return nil //nolint:nilerr // It is this topic's error, not the file's.
	}
	key := typeKey{v.Schema, f.bytes.Limits}
	var cached, sampled bool
	if v.parsed, cached = f.types.get(key); cached {
		return nil
	}
	var readErr error
	v.codec, v.err = f.format.Parse(v.Schema, f.bytes.Limits, func(yield func([]byte) bool) {
		sampled = true
		readErr = f.sample(ctx, name, channelsOf(v), yield)
	})
	if readErr != nil {
		v.parsed = parsed{err: readErr}
	}
	if !sampled {
		if v.err == nil {
			v.codec = &sharedType{Type: v.codec}
		}
		f.types.put(key, v.parsed)
	}
	if errors.Is(readErr, fault.LimitExceeded) || errors.Is(readErr, fault.UnsupportedEncoding) {
		return nil
	}
	return readErr
}

// A sharedType compiles a selection once for all the files that have the type.
type sharedType struct {
	codec.Type

	mu sync.Mutex
	// recent has the latest first.
	recent []compiled
}

type compiled struct {
	paths   []fieldpath.Path
	program codec.Program
}

func (t *sharedType) Compile(fields fieldpath.Selection) codec.Program {
	const maxKept = 4
	paths := fields.Paths()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.recent {
		if slices.EqualFunc(c.paths, paths, slices.Equal) {
			return c.program
		}
	}
	program := t.Type.Compile(fields)
	t.recent = slices.Insert(t.recent[:min(len(t.recent), maxKept-1)], 0, compiled{paths, program})
	return program
}

// A typeCache spares the files of a fleet from parsing the same schemas again. It
// starts afresh when it is full.
type typeCache struct {
	mu    sync.Mutex
	types map[typeKey]parsed
	bytes int
}

type typeKey struct {
	schema container.Schema
	limits scan.Limits
}

func (c *typeCache) get(key typeKey) (parsed, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, ok := c.types[key]
	return p, ok
}

func (c *typeCache) put(key typeKey, p parsed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := len(key.schema.TypeName) + len(key.schema.Definition)
	if c.types == nil || len(c.types) == cachedTypes || c.bytes+size > cachedBytes {
		c.types, c.bytes = map[typeKey]parsed{}, 0
	}
	c.types[key] = p
	c.bytes += size
}
