package registry

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// Descriptors returns the descriptor of each format whose decoder loads.
//
// Deprecated: Only for unspool's own packages. Use [Registry.Plugins].
func (r *Registry) Descriptors(ctx context.Context) (descriptors []sdk.Descriptor) {
	for _, l := range r.loadAll(ctx, time.Now().Add(-retryInterval)) {
		if l.err == nil && r.named(l.name) == l.entry {
			descriptors = append(descriptors, l.Descriptor)
		}
	}
	return descriptors
}

// Manifest returns the bytes of the file that a [sdk.Layout] names as its manifest.
//
// Deprecated: Only for unspool's own packages. catalog.List applies manifests.
func (r *Registry) Manifest(ctx context.Context, uri string) ([]byte, error) {
	const maxBytes = 16 << 20
	object, err := r.store.Peek(ctx, uri)
	if err != nil {
		return nil, err
	}
	defer object.Close() //nolint:errcheck // It was only read.
	if object.Size() > maxBytes {
		return nil, fault.New(fault.CorruptFile, "it has %d bytes, too many for a list of files", object.Size())
	}
	data := make([]byte, object.Size())
	if n, err := object.ReadAt(data, 0); n < len(data) && (errors.Is(err, fault.StorageError) || !errors.Is(err, io.EOF)) {
		return nil, err
	}
	return data, nil
}
