package convert

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/mcapwrite"
	"github.com/unspool/unspool/sdk"
)

// A channel is one of the output's.
type channel struct {
	sdk.Channel
	id uint16
}

// assignChannels gives each track its channels, and returns them all. Equal channels of
// different files become one, as the splits of a recording need. Within a file they are
// different publishers, and stay apart.
func assignChannels(tracks []*track) (all []*channel) {
	equal := map[string][]*channel{}
	for _, t := range tracks {
		used := map[string]int{}
		for _, c := range t.outputChannels() {
			key := fmt.Sprintf("%q %q %q %q %x %q", c.Topic, c.MessageEncoding, c.SchemaName, c.SchemaEncoding, sha256.Sum256(c.Schema), c.Metadata)
			if used[key] == len(equal[key]) {
				added := &channel{Channel: c}
				equal[key], all = append(equal[key], added), append(all, added)
			}
			t.channels[c.ID] = equal[key][used[key]]
			used[key]++
		}
	}
	return all
}

func (t *track) outputChannels() []sdk.Channel {
	if !t.copied {
		s := t.encoder.Schema()
		return []sdk.Channel{{Topic: t.Name, MessageEncoding: mcapwrite.Protobuf, SchemaName: s.Name, SchemaEncoding: s.Encoding, Schema: s.Data}}
	}
	channels := slices.Clone(t.Channels)
	for i := range channels {
		channels[i].Topic = cmp.Or(channels[i].Topic, t.Name)
	}
	return channels
}

// warnOfMixedTypes warns of each topic that gets several types, of which a viewer may show only one.
func (c *conversion) warnOfMixedTypes(channels []*channel) {
	first, warned := map[string]*channel{}, map[string]bool{}
	for _, next := range channels {
		known := cmp.Or(first[next.Topic], next)
		first[next.Topic] = known
		if !warned[next.Topic] && (next.SchemaName != known.SchemaName || next.MessageEncoding != known.MessageEncoding) {
			warned[next.Topic] = true
			c.Options.OnWarning(fault.New(fault.AmbiguousTopic,
				"%s is written as both %s (%s) and %s (%s), and a viewer may show only one; convert its sources separately, or make their types agree",
				next.Topic, known.SchemaName, known.MessageEncoding, next.SchemaName, next.MessageEncoding))
		}
	}
}

// profileOf returns the MCAP profile whose rules all the channels keep, or "".
func profileOf(channels []*channel) string {
	for encoding, profile := range map[string]string{"cdr": "ros2", "ros1": "ros1"} {
		differs := func(c *channel) bool { return c.MessageEncoding != encoding || c.SchemaEncoding == "omgidl" }
		if len(channels) > 0 && !slices.ContainsFunc(channels, differs) {
			return profile
		}
	}
	return ""
}

func (c *channel) addTo(w *mcapwrite.Writer) (err error) {
	var schemaID uint16
	if c.SchemaName != "" || len(c.Schema) > 0 {
		if schemaID, err = w.AddSchema(mcapwrite.Schema{Name: c.SchemaName, Encoding: c.SchemaEncoding, Data: c.Schema}); err != nil {
			return err
		}
	}
	c.id, err = w.AddChannel(mcapwrite.Channel{SchemaID: schemaID, Topic: c.Topic, MessageEncoding: c.MessageEncoding, Metadata: c.Metadata})
	return err
}
