package registry

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/diskcache"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/memo"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/registry/internal/child"
	"github.com/unspool/unspool/sdk"
)

// A descriptionCache avoids describing a file twice: between planning and reading, and
// across runs.
type descriptionCache struct {
	disk diskcache.Cache
	// builds has the fingerprint that each executable had when it was first used.
	builds sync.Map
	// schemas has those that are on disk, by their key, and plain the results of plainSchema.
	schemas memo.Recent[string, []*arrow.Schema]
	plain   memo.Recent[*arrow.Schema, *arrow.Schema]

	mu sync.Mutex
	// When recent is full it replaces older, which bounds the memory of both.
	recent, older map[string]*Description
	recentTopics  int
}

// A generation ends at either bound.
const (
	descriptionsPerGeneration = 512
	topicsPerGeneration       = 16 << 10
)

func descriptionsOnDisk(cacheDir string) diskcache.Cache {
	if cacheDir == "" {
		return diskcache.Cache{}
	}
	return diskcache.Cache{Folder: filepath.Join(cacheDir, "descriptions-v1"), Limit: 256 << 20}
}

// A descriptionKey holds all that a description depends on.
type descriptionKey struct {
	text string
	// persistent is set if it may be kept on disk.
	persistent bool
	// plain is the text without the siblings; see withKnownSiblings.
	plain    string
	siblings []string
}

func (r *Registry) descriptionKey(file storage.Identity, decoder sdk.Descriptor, options map[string]string, use purpose) descriptionKey {
	key := descriptionKey{text: fmt.Sprintf("%s %s %q %q %d ", file.ID, decoder.Name, decoder.Version, options, use)}
	// Attached and in-process decoders have no executable to fingerprint, so they are not cached on disk.
	if e := r.named(decoder.Name); file.Lasting && r.config.CacheDir != "" && e != nil && e.local == nil && e.origin != "attached" {
		host, plugin := r.descriptions.build(""), r.descriptions.build(e.path)
		key.text, key.persistent = fmt.Sprint(key.text, host, plugin, r.config.Limits, child.SearchPaths(), r.encodingBuilds()), host != "" && plugin != ""
	}
	return key
}

// build returns the fingerprint of an executable, or of this one for "". It is empty if
// there is none.
func (c *descriptionCache) build(path string) string {
	if known, ok := c.builds.Load(path); ok {
		return known.(string)
	}
	executable, fingerprint := path, ""
	if path == "" {
		executable, _ = os.Executable()
	}
	if info, err := os.Stat(executable); err == nil {
		fingerprint = storage.Fingerprint(executable, info)
	}
	c.builds.Store(path, fingerprint)
	return fingerprint
}

// cachedDescription returns nil if there is none.
func (r *Registry) cachedDescription(key descriptionKey) *Description {
	d := r.descriptions.get(key.text)
	if d == nil && key.persistent {
		if d = r.unmarshalDescription(r.descriptions.disk.Get(key.text)); d != nil {
			r.descriptions.put(key.text, d)
		}
	}
	return d
}

func (r *Registry) keepDescription(key descriptionKey, d *Description) {
	if r.descriptions.put(key.text, d); !key.persistent {
		return
	}
	if data := r.marshalDescription(d); data != nil {
		r.descriptions.disk.Put(key.text, data)
	}
}

func (c *descriptionCache) get(key string) *Description {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d := c.recent[key]; d != nil {
		return d
	}
	return c.older[key]
}

func (c *descriptionCache) put(key string, d *Description) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent == nil || len(c.recent) >= descriptionsPerGeneration || c.recentTopics >= topicsPerGeneration {
		c.recent, c.older, c.recentTopics = map[string]*Description{}, c.recent, 0
	}
	c.recent[key], c.recentTopics = d, c.recentTopics+len(d.Topics)
}

// A storedDescription is the JSON form. Its own fields hide those that JSON cannot hold.
type storedDescription struct {
	Description
	Topics   []storedTopic
	Warnings []*wire.Fault
	Indexed  bool
	// Schemas is the key of the entry that has them.
	Schemas string
}

type storedTopic struct {
	sdk.Topic
	// Schema is a place in that entry.
	Schema int
}

// marshalDescription returns nil for a file with a topic that is volatile or cannot be read.
// The remedy may lie outside the file, as a missing message definition does.
func (r *Registry) marshalDescription(d *Description) []byte {
	stored := storedDescription{Description: *d, Indexed: d.indexed}
	for _, warning := range d.Warnings {
		stored.Warnings = append(stored.Warnings, wire.NewFault(warning))
	}
	if slices.ContainsFunc(d.Topics, func(t sdk.Topic) bool { return t.Err != nil || t.Volatile }) {
		return nil
	}
	key, places, err := r.keepSchemas(d.Topics)
	if err != nil {
		return nil
	}
	stored.Schemas = key
	for i, t := range d.Topics {
		stored.Topics = append(stored.Topics, storedTopic{t, places[i]})
	}
	data, _ := json.Marshal(stored)
	return data
}

func (r *Registry) unmarshalDescription(data []byte) *Description {
	var stored storedDescription
	if json.Unmarshal(data, &stored) != nil {
		return nil
	}
	d := new(stored.Description) // A copy, so that the stored topics can be collected.
	d.indexed = stored.Indexed
	d.Warnings = each.Map(stored.Warnings, (*wire.Fault).Value)
	d.Topics = slices.Grow(d.Topics, len(stored.Topics))
	schemas := r.keptSchemas(stored.Schemas)
	for _, t := range stored.Topics {
		if t.Schema < 0 || t.Schema >= len(schemas) {
			return nil
		}
		t.Topic.Schema = schemas[t.Schema]
		d.Topics = append(d.Topics, t.Topic)
	}
	return d
}
