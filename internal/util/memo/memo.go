// Package memo computes a value once for each key.
package memo

import "sync"

// A Map is safe for concurrent use. The zero value is empty.
type Map[K comparable, V any] struct{ values sync.Map }

// Get returns the result of the first compute that was given for the key, and waits for it if need be.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}
