package serve

import (
	"maps"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
)

// Registries gives each request the plugins as they are installed when it starts. Once they have
// changed it opens another registry, and closes the last when its requests have ended.
type Registries struct {
	open  func() (*registry.Registry, error)
	stamp func() string

	mu           sync.Mutex
	current      *registry.Registry
	currentStamp string
	// users counts the requests of each open registry, and one more for the current one.
	users map[*registry.Registry]int
	// These are the totals of the closed ones.
	bytesRead int64
	restarts  map[string]int64
}

// OpenRegistries opens the first. stamp returns text that changes whenever a plugin does.
func OpenRegistries(open func() (*registry.Registry, error), stamp func() string) (*Registries, error) {
	rs := &Registries{open: open, stamp: stamp, currentStamp: stamp(), restarts: map[string]int64{}}
	var err error
	if rs.current, err = open(); err != nil {
		return nil, err
	}
	rs.users = map[*registry.Registry]int{rs.current: 1}
	return rs, nil
}

// acquire returns a registry, which the caller must release.
func (rs *Registries) acquire() (*registry.Registry, error) {
	var outdated *registry.Registry
	defer func() { rs.release(outdated) }()
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.current == nil {
		return nil, fault.New(fault.Canceled, "the server has stopped")
	}
	if stamp := rs.stamp(); stamp != rs.currentStamp {
		r, err := rs.open()
		if err != nil {
			return nil, fault.New(fault.PluginProtocol, "the server's plugins have changed, and cannot be loaded: %v", err)
		}
		outdated, rs.current, rs.currentStamp, rs.users[r] = rs.current, r, stamp, 1
	}
	rs.users[rs.current]++
	return rs.current, nil
}

// release does nothing for nil.
func (rs *Registries) release(r *registry.Registry) {
	rs.mu.Lock()
	isLast := rs.users[r] == 1
	if isLast {
		delete(rs.users, r)
		rs.bytesRead += r.BytesRead()
		addCounts(rs.restarts, r.Restarts())
	} else if rs.users[r] > 1 {
		rs.users[r]--
	}
	rs.mu.Unlock()
	if isLast {
		_ = r.Close() // What is left of a temporary folder harms no result.
	}
}

// totals sums what the plugins of all registries so far have done.
func (rs *Registries) totals() (bytesRead int64, restarts map[string]int64) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	bytesRead, restarts = rs.bytesRead, maps.Clone(rs.restarts)
	for r := range rs.users {
		bytesRead += r.BytesRead()
		addCounts(restarts, r.Restarts())
	}
	return bytesRead, restarts
}

func addCounts(to, counts map[string]int64) {
	for name, count := range counts {
		to[name] += count
	}
}

// Close ends all plugins, also those of requests under way.
func (rs *Registries) Close() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for r := range rs.users {
		_ = r.Close() // As in release.
	}
	rs.current, rs.users = nil, nil
}
