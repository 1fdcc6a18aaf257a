package storage

import (
	"bytes"
	"testing"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/storage/s3test"
	"github.com/unspool/unspool/sdk"
)

func TestPiecesAreFetchedWithoutWhatLiesBetween(t *testing.T) {
	data := noise(4 << 20)
	f, proxy := newRemoteFixture(t), s3test.NewProxy(t, ranged(data))
	o := get(f.Open(t.Context(), proxy.URL))
	o.Expect(func() []scan.Range { return []scan.Range{{End: uint64(len(data))}} })
	proxy.TakeCounts()
	// The first pair is in the cache, and each of the others shares a request.
	var pieces []sdk.Piece
	for offset := int64(7); offset < o.Size(); offset += 512 << 10 {
		pieces = append(pieces, sdk.Piece{Offset: offset, Data: make([]byte, 100)}, sdk.Piece{Offset: offset + 900, Data: make([]byte, 100)})
	}
	must(sdk.ReadPieces(t.Context(), o, pieces))
	for _, p := range pieces {
		if !bytes.Equal(p.Data, data[p.Offset:][:100]) {
			t.Errorf("the bytes at %d differ", p.Offset)
		}
	}
	if got := proxy.TakeCounts(); got.Requests > 7 || got.Bytes > 7000 {
		t.Errorf("got %+v", got)
	}
	must(o.Close())
}
