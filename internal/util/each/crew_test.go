package each

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestACrewRunsAllTasksAtOnceAndKeepsFewGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		crew := NewCrew(2)
		for range 3 {
			var started atomic.Int64
			finish := make(chan struct{})
			for range 5 {
				crew.Go(func() { started.Add(1); <-finish })
			}
			if synctest.Wait(); started.Load() != 5 || len(crew.idle) != 0 {
				t.Errorf("%d of 5 tasks have started, and %d goroutines are idle", started.Load(), len(crew.idle))
			}
			close(finish)
			if synctest.Wait(); len(crew.idle) != 2 {
				t.Errorf("%d goroutines are idle, want 2", len(crew.idle))
			}
		}
		crew.Wait()
	})
}
