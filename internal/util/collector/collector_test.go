package collector

import (
	"runtime"
	"runtime/debug"
	"testing"
)

var garbage []byte

func TestOnlyEnoughGarbageIsCollected(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	buffers := make([]byte, 8*garbageBytes)
	for size, want := range map[int]uint32{garbageBytes / 4: 0, 2 * garbageBytes: 1} {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		garbage = make([]byte, size)
		garbage = nil
		collectIfDue()
		if runtime.ReadMemStats(&after); after.NumGC-before.NumGC != want {
			t.Errorf("after %d bytes there were %d collections, want %d", size, after.NumGC-before.NumGC, want)
		}
	}
	runtime.KeepAlive(buffers)
}

func TestOnlyASmallHeapGetsHeadroom(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 3 << 20: 400, 7 << 20: 200, 16 << 20: 100, 1 << 40: 100} {
		if got := growthPercent(live); got != want {
			t.Errorf("%d live bytes may grow by %d%%, want %d%%", live, got, want)
		}
	}
}
