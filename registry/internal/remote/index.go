package remote

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/unspool/unspool/internal/wire"
)

// errIndexWanted breaks the protocol only if it gets past withIndexOnDemand.
const errIndexWanted = wire.Malformed("it asks for an index that was not offered, or that it was sent")

// withIndexOnDemand runs work, and again with the index if the plugin asks for that. One that
// still has the file open does not.
func (f *file) withIndexOnDemand(c *call, request *wire.File, work func(*call, *wire.File) error) error {
	err := work(c, request)
	if !request.IndexOffered || !errors.Is(err, errIndexWanted) {
		return err
	}
	request = proto.CloneOf(request)
	request.Index = f.config.Index
	return work(c, request)
}

// Index returns the index that the file was opened with, or else the one that came with its topics.
func (f *file) Index(context.Context) ([]byte, error) {
	if listed := f.listedIndex.Load(); listed != nil && len(f.config.Index) == 0 {
		return *listed, nil
	}
	return f.config.Index, nil
}
