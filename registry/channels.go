package registry

import (
	"context"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// DescribeChannels is [Registry.Describe] with the channels of every topic that offers its
// payloads. No encoding's plugin is asked.
//
// Deprecated: Only for unspool's own packages. [Registry.Channels] gives a topic's.
func (r *Registry) DescribeChannels(ctx context.Context, uri, format string, options map[string]string) (*Description, error) {
	return r.describeFor(ctx, showingChannels, uri, format, options)
}

// topic returns a topic for reading. If the file was opened for payloads, those are its fields.
func (f *openFile) topic(name string) (sdk.Topic, error) {
	t, err := f.description.Topic(name)
	switch {
	case !f.keepsChannels:
		return t, err
	case len(t.Channels) > 0:
		t.Schema, t.Err = sdk.PayloadSchema(), nil
		return t, nil
	case err != nil:
		return t, err
	}
	return t, fault.New(fault.UnsupportedCapability, "the %s decoder offers no payloads of %s", f.descriptor.Name, t.Name)
}
