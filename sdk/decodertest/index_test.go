package decodertest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

// An indexedToy has its file's size for an index.
type indexedToy struct{ toy }

func (d indexedToy) Descriptor() sdk.Descriptor {
	descriptor := d.toy.Descriptor()
	descriptor.Capabilities = []sdk.Capability{sdk.CanKeepIndex}
	return descriptor
}

func (d indexedToy) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	var size int64
	_, err := fmt.Sscanf(string(config.Index), "size %d.", &size)
	switch {
	case err != nil && len(config.Index) > 0 && d.has("refuses a garbled index"):
		return nil, errors.New("the index is broken")
	case err != nil:
	case d.has("believes a foreign index"):
		data := make([]byte, size)
		if err := sdk.ReadFull(src, data, 0); err != nil {
			return nil, err
		}
		src = sdk.BytesSource(src.Name(), data)
	case d.has("forgets its warnings"):
		config.OnWarning = func(*fault.Error) {}
	}
	f, err := d.toy.Open(ctx, src, config)
	if err != nil || d.has("has no index") {
		return f, err
	}
	return indexedToyFile{f, src.Size()}, nil
}

type indexedToyFile struct {
	sdk.File
	size int64
}

func (f indexedToyFile) Index(context.Context) ([]byte, error) {
	return fmt.Appendf(nil, "size %d.", f.size), nil
}

// Index gives one that the clever toy ignores, which is always right.
func (splitToyFile) Index(context.Context) ([]byte, error) { return []byte("unused"), nil }

func TestADecoderWithASoundIndexPasses(t *testing.T) {
	decodertest.Run(t, indexedToy{}, toySample(t, 1, 15))
}
