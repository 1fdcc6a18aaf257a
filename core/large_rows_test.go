package core_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/unspool/unspool/core"
)

const largeRowBytes = 1 << 20

// A largeRowOpener's batches are large whatever is asked for.
type largeRowOpener struct{ bulkOpener }

func (o largeRowOpener) Open(ctx context.Context, req core.OpenRequest) (core.FileDecoder, error) {
	decoder, err := o.bulkOpener.Open(ctx, req)
	return largeRowDecoder{decoder}, err
}

type largeRowDecoder struct{ core.FileDecoder }

func (d largeRowDecoder) Read(ctx context.Context, req core.ReadRequest, out core.Sink) error {
	req.BatchBytes = largeRowBytes
	return d.FileDecoder.Read(ctx, req, out)
}

func TestLargeRowsAreNotDecodedAheadWithoutRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opener := largeRowOpener{newBulkOpener(2)}
		result := must(core.Execute(t.Context(), bulkPlan(6, "a"), opener, core.Options{Memory: 3 * largeRowBytes, BatchBytes: 16 << 10}))
		batches := 0
		for batch, err := range result.Batches() {
			if err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
			if held := opener.memory.CurrentAlloc(); held > 3*largeRowBytes {
				t.Errorf("%d bytes are held at batch %d", held, batches)
			}
			batch.Release()
			batches++
		}
		if batches != 12 {
			t.Errorf("got %d batches, want 12", batches)
		}
	})
}
