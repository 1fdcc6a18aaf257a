package remote

import (
	"maps"
	"slices"
	"sync"
)

const (
	successorsPerProcess = 4
	// maxDeaths is how many processes may die under one call before it runs alone.
	maxDeaths = 6
	// successesToClear is how many calls in a row must succeed before a suspect is trusted again.
	successesToClear = 16
	maxSuspects      = 1024
)

// A suspect is a file that has crashed a plugin, and so gets a process of its own.
type suspect struct {
	process *process
	passed  int
}

// choose returns the slot that holds the process for a call. When a process dies, its files are
// spread over a few successors, and again if one of those dies, until the file that causes the
// crash is alone. For n files that takes about 2 log₂ n processes. The caller holds the mutex.
func (pl *Plugin) choose(file string, dead *process, deaths int) **process {
	switch s := pl.suspects[file]; {
	case deaths == maxDeaths:
		return new(*process)
	case s != nil:
		return &s.process
	case dead == nil:
		return &pl.current
	}
	i, wasThere := slices.BinarySearch(dead.lastFiles(), file)
	if !wasThere {
		return &pl.current
	}
	return &dead.successors[i%successorsPerProcess]
}

// markSuspect isolates a file, so that repeated requests for it do not crash the shared process each time.
func (pl *Plugin) markSuspect(file string) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if s := pl.suspects[file]; s != nil {
		s.passed = 0
		return
	}
	for other := range pl.suspects {
		if len(pl.suspects) < maxSuspects {
			break
		}
		delete(pl.suspects, other)
	}
	if file != "" {
		pl.suspects[file] = new(suspect)
	}
}

// noteSuccess clears a suspect after enough good calls: its process may have died for another reason.
func (pl *Plugin) noteSuccess(file string) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	if s := pl.suspects[file]; s != nil {
		if s.passed++; s.passed >= successesToClear {
			delete(pl.suspects, file)
		}
	}
}

func (p *process) endedWithOnly(file string) bool { return slices.Equal(p.lastFiles(), []string{file}) }

// callCounts counts a process's calls under way, by file.
type callCounts struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *callCounts) add(file string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	if t.counts[file] += n; t.counts[file] == 0 {
		delete(t.counts, file)
	}
}

func (t *callCounts) none() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.counts) == 0
}

// files returns them sorted.
func (t *callCounts) files() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.counts))
}
