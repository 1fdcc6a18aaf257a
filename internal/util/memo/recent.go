package memo

import (
	"cmp"
	"sync"
)

// Recent keeps the values that were used last, up to twice a limit on their sizes. It is safe
// for concurrent use.
type Recent[K comparable, V any] struct {
	// Limit is in bytes, and is 4 MiB by default. A larger value is not kept.
	Limit int

	mu sync.Mutex
	// When recent is full it replaces older.
	recent, older map[K]sized[V]
	size          int
}

type sized[V any] struct {
	value V
	size  int
}

func (r *Recent[K, V]) limit() int { return cmp.Or(r.Limit, 4<<20) }

// Get returns the value of a key, if that is still kept.
func (r *Recent[K, V]) Get(key K) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry, ok := r.recent[key]
	if !ok {
		if entry, ok = r.older[key]; ok {
			r.add(key, entry)
		}
	}
	return entry.value, ok
}

// Put keeps a value in place of the key's earlier one.
func (r *Recent[K, V]) Put(key K, value V, size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.size -= r.recent[key].size
	delete(r.recent, key)
	delete(r.older, key)
	if size <= r.limit() {
		r.add(key, sized[V]{value, size})
	}
}

func (r *Recent[K, V]) add(key K, entry sized[V]) {
	if r.recent == nil || r.size+entry.size > r.limit() {
		r.recent, r.older, r.size = map[K]sized[V]{}, r.recent, 0
	}
	r.recent[key], r.size = entry, r.size+entry.size
}
