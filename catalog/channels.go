package catalog

import (
	"context"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/sdk"
)

// Channels returns what the first file with a topic stores about its payloads, even if they
// cannot be decoded. The topic is named as in a [Query].
func (c *Catalog) Channels(ctx context.Context, topic string) ([]sdk.Channel, error) {
	topicFiles, err := c.findTopic(topic, true)
	if err != nil {
		return nil, err
	}
	if len(topicFiles) == 0 {
		return nil, suggest.NoTopic(topic, nil)
	}
	first := topicFiles[0]
	stored, _ := first.Topic(first.topic.Name) // Its payloads do not need it to be readable.
	channels, err := c.registry.Channels(ctx, first.URI, first.format, first.options, stored.Name)
	if err == nil && len(channels) == 0 {
		err = fault.New(fault.UnsupportedCapability, "the %s decoder gives no stored schema for %s; without --stored, its fields are shown", first.format, first.topic.Name)
	}
	if err != nil {
		return nil, first.fault(err)
	}
	return channels, nil
}
