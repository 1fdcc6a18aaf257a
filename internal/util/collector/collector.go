// Package collector keeps a long read from taking more memory than a short one.
//
// Go lets garbage grow as large as the live heap before it collects, since marking costs in
// proportion to that. Here the live heap is nearly all column buffers, which cost nothing to
// mark, so collecting sooner is almost free.
package collector

import (
	"os"
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	// garbageBytes is how much may have been allocated since the last collection.
	garbageBytes = 4 << 20
	interval     = 400 * time.Millisecond
	// After a collection, wait this many times as long as it took, in case marking is expensive.
	restFactor = 30
)

// Start collects early for the rest of the process's life, unless the user has set GOGC.
func Start() {
	if os.Getenv("GOGC") == "" {
		go run()
	}
}

func run() {
	for rest := interval; ; {
		time.Sleep(rest)
		began := time.Now()
		collectIfDue()
		rest = max(interval, restFactor*time.Since(began))
	}
}

func collectIfDue() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	if metrics.Read(heap); heap[0].Value.Uint64() > heap[1].Value.Uint64()+garbageBytes {
		runtime.GC()
	}
}
