package chunked

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
)

// An UnknownEncoding is what [Format.Parse] returns for a schema that is of none of its codecs.
type UnknownEncoding container.Schema

func (e UnknownEncoding) Error() string {
	if e.Encoding == "" {
		return fmt.Sprintf("there is no decoder for %q messages without a schema", e.MessageEncoding)
	}
	return fmt.Sprintf("there is no decoder for %q messages with a %q schema", e.MessageEncoding, e.Encoding)
}

// withRemedies adds those for an unknown encoding to a variant's error.
func (f *file) withRemedies(v *variant) error {
	if _, unknown := errors.AsType[UnknownEncoding](v.err); !unknown {
		return v.err
	}
	return fmt.Errorf("%w; %s", v.err, sdk.EncodingRemedies(f.stored()[v.ids[0]].Schema.MessageEncoding, v.MessageEncoding))
}

// renamed applies the option encoding. A writer that got a name wrong often gave it to the schema too.
func (f *file) renamed(s container.Schema) container.Schema {
	actual := f.bytes.Options.Encoding(s.MessageEncoding)
	if s.Encoding != "" && s.Encoding == s.MessageEncoding {
		s.Encoding = actual
	}
	s.MessageEncoding = actual
	return s
}

func (f *file) channelsByID() map[uint32]*container.Channel {
	byID := make(map[uint32]*container.Channel, len(f.index.Channels))
	for i, c := range f.index.Channels {
		byID[c.ID] = &f.index.Channels[i]
	}
	return byID
}

// storedChannels returns a topic's channels, if they are asked for or a plugin might decode it.
func (f *file) storedChannels(t *topic) (channels []sdk.Channel) {
	if !f.allChannels && (t.variants[0].lost || !errors.Is(t.Err, fault.UnsupportedEncoding)) {
		return nil
	}
	definitions := make([][]byte, len(t.variants))
	for _, id := range slices.Sorted(maps.Keys(t.channels)) {
		c, definition := f.stored()[id], &definitions[t.channels[id]]
		if string(*definition) != c.Schema.Definition {
			*definition = []byte(c.Schema.Definition)
		}
		channels = append(channels, sdk.Channel{
			ID: id, Topic: c.Topic, MessageEncoding: c.Schema.MessageEncoding, SchemaName: c.Schema.TypeName,
			SchemaEncoding: c.Schema.Encoding, Schema: *definition, Metadata: c.Metadata.Map(),
		})
	}
	return channels
}

// mixed returns [sdk.MixedTopic]. A topic and its parts, such as /imu#1, share their variants.
func mixed(topics []*topic) *topic {
	var variants []*variant
	seen := map[*variant]bool{}
	for _, t := range topics {
		for _, v := range t.variants {
			if !seen[v] {
				seen[v], variants = true, append(variants, v)
			}
		}
	}
	return &topic{Topic: sdk.Topic{Name: sdk.MixedTopic}, variants: variants, channels: channelsOf(variants...)}
}

// checkDisjoint refuses a pass over both /imu and /imu#1, which only reads of payloads can ask for.
func checkDisjoint(topics []*topic) error {
	channels := 0
	for _, t := range topics {
		channels += len(t.channels)
	}
	if len(routesOf(topics)) < channels {
		return fault.New(fault.InvalidRequest, "topics that share a channel cannot be read in one pass")
	}
	return nil
}
