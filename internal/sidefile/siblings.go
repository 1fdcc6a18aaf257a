// Package sidefile tracks what a decoder's result depends on besides the log: the files that
// its path options name, and the siblings that it has opened or looked for.
package sidefile

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Siblings is a set of names of files beside a log. It is safe for concurrent use.
type Siblings struct {
	mu    sync.Mutex
	names map[string]bool
}

// Add notes names.
func (s *Siblings) Add(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		if s.names == nil {
			s.names = map[string]bool{}
		}
		s.names[name] = true
	}
}

// Names returns the names, sorted.
func (s *Siblings) Names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.names))
}

type tracerKey struct{}

// Trace returns a context under which the registry adds to s the siblings of each file that it
// describes or reads. Planning and executing lie between the two, and need not know of it.
func Trace(ctx context.Context, s *Siblings) context.Context {
	return context.WithValue(ctx, tracerKey{}, s)
}

// Note adds names to the set that ctx traces, if there is one.
func Note(ctx context.Context, names ...string) {
	if s, ok := ctx.Value(tracerKey{}).(*Siblings); ok {
		s.Add(names...)
	}
}
