package record

import (
	"bytes"
	"maps"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// SetChannel says what the file stores about the payloads, and takes the place of Describe.
// Without a call of SetCodec, they are decoded by the plugin unspool-encoding-NAME that its
// MessageEncoding names. A later call must give the same schema, or the topic is ambiguous-topic.
func (p *PayloadTopic) SetChannel(c sdk.Channel) {
	switch first := p.channel; {
	case !p.log.Listing():
	case first == nil:
		c.ID, c.Topic, c.Schema, c.Metadata = 0, p.name, bytes.Clone(c.Schema), maps.Clone(c.Metadata)
		p.channel, p.typeName, p.encoding = &c, c.SchemaName, c.MessageEncoding
	case c.MessageEncoding != first.MessageEncoding || !bytes.Equal(c.Schema, first.Schema):
		p.refuse(fault.New(fault.AmbiguousTopic, "its stored schema changes at row %d; the decoder should give each schema a topic of its own", p.rows))
	}
}

// isForPlugin reports whether the loop leaves the decoding to an encoding's plugin.
func (t *topic) isForPlugin() bool { return t.channel != nil && t.err == nil && len(t.codecs) == 0 }

// offer describes a topic with its channel, if it is of payloads.
func (f *file) offer(t *topic) sdk.Topic {
	d := t.describe()
	if !t.hasPayloads {
		return d
	}
	d.Channels = []sdk.Channel{{Topic: t.name, SchemaName: t.typeName, MessageEncoding: t.encoding}}
	if t.channel != nil {
		d.Channels[0] = *t.channel
	}
	remedies := "install the plugin unspool-encoding-" + t.encoding
	if f.renames {
		d.Encoding = f.config.Options.Encoding(t.encoding)
		remedies = sdk.EncodingRemedies(t.encoding, d.Encoding)
	}
	if t.isForPlugin() || d.Err == nil && d.Encoding != t.encoding {
		d.Schema, d.Err = nil, fault.New(fault.UnsupportedEncoding, "%s cannot be decoded: there is no decoder for %q messages; %s", t.name, d.Encoding, remedies)
	}
	if d.Err == nil && !f.config.AllChannels {
		d.Channels = nil
	}
	return d
}

func renamesEncodings(format sdk.Descriptor) bool {
	return slices.Contains(format.Options, sdk.EncodingOption())
}
