package record

import (
	"context"
	"slices"

	"github.com/unspool/unspool/sdk"
)

// NewWithExtras is [New] for a format whose files hold metadata or attachments, which list finds.
func NewWithExtras(format sdk.Descriptor, loop func(*Log) error, list func(context.Context, sdk.Source) (sdk.Extras, error)) sdk.Decoder {
	d := newDecoder(format, loop)
	if d.listExtras = list; !slices.Contains(d.format.Capabilities, sdk.CanListExtras) {
		d.format.Capabilities = append(slices.Clip(d.format.Capabilities), sdk.CanListExtras)
	}
	return d
}

// Extras implements [sdk.ExtrasLister].
func (f *file) Extras(ctx context.Context) (sdk.Extras, error) {
	if f.listExtras == nil {
		return sdk.Extras{}, nil
	}
	return f.listExtras(ctx, f.source)
}
