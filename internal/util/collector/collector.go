// Package collector suits Go's garbage collector to reads.
//
// Go lets garbage grow as large as the live heap before it collects, since marking costs in
// proportion to that. Here the live heap is nearly all column buffers, which cost nothing to
// mark, so collecting sooner is almost free, and keeps a long read from taking more memory than
// a short one. A small heap is the opposite case: it is mostly the program's own tables, which
// Go would mark again after every few batches.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// garbageBytes is how much may have been allocated since the last collection.
	garbageBytes = 4 << 20
	interval     = 400 * time.Millisecond
	// After a collection, wait this many times as long as it took, in case marking is expensive.
	restFactor = 30
	// A small heap may grow by headroomBytes, and by at most maxGrowth times its size.
	headroomBytes, maxGrowth = 16 << 20, 4
)

// Start tunes the collector for the rest of the process's life, unless the user has set GOGC.
func Start() {
	if os.Getenv("GOGC") == "" {
		pace(100)
		go run()
	}
}

// pace sets the heap's growth from what is live, now and after each collection.
func pace(lastPercent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := growthPercent(live[0].Value.Uint64())
	if percent != lastPercent {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*int), pace, percent) // The next collection frees it.
}

func growthPercent(liveBytes uint64) int {
	return 100 * int(min(max(headroomBytes/(liveBytes+1), 1), maxGrowth))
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
