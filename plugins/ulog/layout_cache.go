package ulog

import (
	"sync"

	"github.com/unspool/unspool/core/scan"
)

// maxSharedBytes bounds the definitions of the shared layouts. It is those of ten firmwares.
const maxSharedBytes = 1 << 20

// sharedLayouts spares the logs of a fleet from parsing the same formats again. They then also
// list the same schemas, which the SDK encodes and sends once.
var sharedLayouts layoutCache

// A layoutCache starts afresh when it is full.
type layoutCache struct {
	mu      sync.Mutex
	layouts map[layoutKey]*layout
	bytes   int
}

type layoutKey struct {
	name, text string
	limits     scan.Limits
}

func (c *layoutCache) get(key layoutKey) *layout {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.layouts[key]
}

func (c *layoutCache) put(key layoutKey, l *layout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := len(key.name) + len(key.text)
	if c.layouts == nil || c.bytes+size > maxSharedBytes {
		c.layouts, c.bytes = map[layoutKey]*layout{}, 0
	}
	c.layouts[key], c.bytes = l, c.bytes+size
}
