package sync

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestFilesAreAdmittedByTheirRows(t *testing.T) {
	for batchBytes, want := range map[int64]int32{2 << 20: 8, 8 << 20: 3, 200 << 20: 1} {
		synctest.Test(t, func(t *testing.T) {
			a, end := newAdmission(96<<20), make(chan struct{})
			var entered atomic.Int32
			for range 8 {
				go func() {
					room := a.enter()
					defer room.leave()
					entered.Add(1)
					room.fit(batchBytes)
					<-end
				}()
			}
			if synctest.Wait(); entered.Load() != want {
				t.Errorf("batches of %d bytes: %d files at once, want %d", batchBytes, entered.Load(), want)
			}
			close(end)
			if synctest.Wait(); entered.Load() != 8 || a.used != 0 {
				t.Errorf("%d files have entered, and %d bytes are held", entered.Load(), a.used)
			}
		})
	}
}

func TestFilesAndTopicsFitTheDescriptors(t *testing.T) {
	for _, limit := range []int{32, 256, 1024, ampleDescriptors} {
		if used := maxFiles(limit)*descriptorsPerFile + maxTopics(limit)*descriptorsPerTopic; used > limit {
			t.Errorf("%d descriptors of %d", used, limit)
		}
	}
}
