package registry

import (
	"context"
	"slices"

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
	case err != nil && name == sdk.MixedTopic && slices.Contains(f.descriptor.Capabilities, sdk.CanMixPayloads):
		return mixedTopic(f.description.Topics), nil
	case err != nil:
		return t, err
	}
	return t, fault.New(fault.UnsupportedCapability, "the %s decoder offers no payloads of %s", f.descriptor.Name, t.Name)
}

// mixedTopic describes [sdk.MixedTopic], given the topics that are listed.
func mixedTopic(topics []sdk.Topic) sdk.Topic {
	mixed := sdk.Topic{Name: sdk.MixedTopic, Schema: sdk.PayloadSchema(), HasLogTime: true, HasPublishTime: true}
	bounded := true
	for _, t := range topics {
		mixed.HasLogTime, mixed.HasPublishTime = mixed.HasLogTime && t.HasLogTime, mixed.HasPublishTime && t.HasPublishTime
		switch {
		case t.LogSpan == nil:
			bounded = bounded && t.Rows != nil && *t.Rows == 0
		case mixed.LogSpan == nil:
			mixed.LogSpan = t.LogSpan
		default:
			mixed.LogSpan = new(mixed.LogSpan.Hull(*t.LogSpan))
		}
	}
	if !bounded {
		mixed.LogSpan = nil
	}
	return mixed
}
