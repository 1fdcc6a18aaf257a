package core

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestPartitionsWithoutLatencyTakeTurnsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		q := newQueues(ctx, Options{Memory: 1 << 20, Workers: 1, Partitions: 8})
		var all []*queue
		var started atomic.Uint32
		for i := range 8 {
			next, err := q.admit(1)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, next)
			go func() { next.awaitTurn(); started.Or(1 << i) }()
		}
		want := func(bits uint32) {
			t.Helper()
			if synctest.Wait(); started.Load() != bits {
				t.Errorf("the partitions %08b have started, want %08b", started.Load(), bits)
			}
		}
		want(0b111)
		// A slow head holds up nobody, and one that fails before its turn passes none on.
		all[1].finish(nil)
		all[7].finish(context.Canceled)
		want(0b1111)
		cancel()
		want(0b11111111)
	})
}
