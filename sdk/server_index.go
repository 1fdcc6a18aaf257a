package sdk

import (
	"context"

	"github.com/unspool/unspool/internal/wire"
)

// takeIndex removes the index from a request, so that it is neither compared nor held with
// the open file. withheld is set if the host has one and has not sent it.
func takeIndex(request *wire.File) (index []byte, withheld bool) {
	if request == nil {
		return nil, false
	}
	index, withheld = request.Index, request.IndexOffered && len(request.Index) == 0
	request.Index, request.IndexOffered = nil, false
	return index, withheld
}

// indexToKeep returns nil if the file has no index, or one that the host would not keep.
func indexToKeep(ctx context.Context, f File) ([]byte, error) {
	indexer, ok := f.(Indexer)
	if !ok {
		return nil, nil
	}
	index, err := indexer.Index(ctx)
	if len(index) > wire.MaxIndexBytes {
		return nil, err
	}
	return index, err
}
