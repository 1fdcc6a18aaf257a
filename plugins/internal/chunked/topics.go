package chunked

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
)

// A topic is the channels of one name whose schemas agree.
type topic struct {
	sdk.Topic
	variants []*variant
	channels channelSet
}

// A variant is the channels of one name whose schemas are byte for byte the same.
// Each is decoded by its own definition, so merging variants can never misread one.
type variant struct {
	container.Schema
	lost bool
	ids  []uint32
	parsed
	// volatile is as in [sdk.Topic].
	volatile bool
}

// A channelSet maps the channels of a topic to their places in its variants.
type channelSet map[uint32]int

func channelsOf(variants ...*variant) channelSet {
	set := channelSet{}
	for i, v := range variants {
		for _, id := range v.ids {
			set[id] = i
		}
	}
	return set
}

func (f *file) findTopics(ctx context.Context) ([]*topic, error) {
	names, variants := variantsByName(f.channels())
	totals := totalsByChannel(f.index.Chunks)
	topics := make([]*topic, 0, len(names))
	for _, name := range names {
		for _, v := range variants[name] {
			if err := f.parse(ctx, name, v); err != nil {
				return nil, err
			}
			if err := f.define(ctx, name, v); err != nil {
				return nil, err
			}
		}
		groups := groupAgreeing(variants[name])
		whole := f.newTopic(name, variants[name], totals)
		topics = append(topics, whole)
		if len(groups) == 1 {
			continue
		}
		var choices []string
		number := 0
		for _, group := range groups {
			choice := name
			for variants[choice] != nil { // A stored topic may have such a name too.
				number++
				choice = fmt.Sprintf("%s#%d", name, number)
			}
			t := f.newTopic(choice, group, totals)
			topics = append(topics, t)
			choices = append(choices, t.describe())
		}
		whole.Schema = nil
		whole.Err = fault.New(fault.AmbiguousTopic, "%s is stored with %d schemas that disagree; choose one of the topics %s",
			name, len(groups), strings.Join(choices, ", "))
	}
	if err := f.narrowSpans(ctx, topics); err != nil {
		return nil, err
	}
	return topics, nil
}

func (t *topic) describe() string {
	if *t.Rows == 1 {
		return fmt.Sprintf("%s (%s, 1 row)", t.Name, t.Type)
	}
	return fmt.Sprintf("%s (%s, %d rows)", t.Name, t.Type, *t.Rows)
}

func variantsByName(channels []container.Channel) (names []string, variants map[string][]*variant) {
	variants = map[string][]*variant{}
	known := map[container.Channel]*variant{}
	for _, c := range channels {
		id := c.ID
		c.ID, c.Metadata = 0, ""
		v := known[c]
		if v == nil {
			if variants[c.Topic] == nil {
				names = append(names, c.Topic)
			}
			v = &variant{Schema: c.Schema, lost: c.SchemaLost}
			known[c], variants[c.Topic] = v, append(variants[c.Topic], v)
		}
		v.ids = append(v.ids, id)
	}
	return names, variants
}

func groupAgreeing(variants []*variant) (groups [][]*variant) {
	for _, v := range variants {
		if i := slices.IndexFunc(groups, func(group []*variant) bool { return v.agrees(group[0]) }); i >= 0 {
			groups[i] = append(groups[i], v)
		} else {
			groups = append(groups, []*variant{v})
		}
	}
	return groups
}

func (v *variant) agrees(other *variant) bool {
	return v.err == nil && other.err == nil && v.MessageEncoding == other.MessageEncoding &&
		plainTypeName(v.TypeName) == plainTypeName(other.TypeName) && column.EqualSchemas(v.codec.Schema(), other.codec.Schema())
}

// plainTypeName returns the same for each way to spell a ROS type's name.
func plainTypeName(name string) string {
	return strings.Replace(strings.TrimPrefix(name, "fastdds/"), "/msg/", "/", 1)
}

func (f *file) newTopic(name string, variants []*variant, totals map[uint32]total) *topic {
	first := variants[0]
	t := &topic{variants: variants, channels: channelsOf(variants...), Topic: sdk.Topic{
		Name: name, Type: first.TypeName, Encoding: first.MessageEncoding,
		HasLogTime: true, HasPublishTime: f.format.HasPublishTime,
		Volatile: slices.ContainsFunc(variants, func(v *variant) bool { return v.volatile }),
	}}
	if first.err != nil {
		t.Err = topicError(name, f.withRemedies(first))
	} else {
		t.Schema = first.codec.Schema()
	}
	var sum total
	for id := range t.channels {
		sum = sum.plus(totals[id])
	}
	t.Rows = &sum.rows
	if sum.rows > 0 && !sum.unbounded {
		t.LogSpan = &sum.span
	}
	return t
}

func topicError(name string, cause error) error {
	f := fault.From(cause, fault.UnsupportedEncoding)
	if f.Kind == fault.LimitExceeded {
		return fault.New(f.Kind, "%s cannot be decoded: %s", name, f.Message)
	}
	const remedy = "--option raw=true"
	if !strings.Contains(f.Message, remedy) {
		f.Message += "; " + remedy + " gives its messages as bytes"
	}
	return fault.New(fault.UnsupportedEncoding, "%s cannot be decoded: %s", name, f.Message)
}

// A total sums up messages in several chunks.
type total struct {
	rows      uint64
	span      scan.Window
	unbounded bool
}

func (t total) plus(other total) total {
	switch {
	case other.rows == 0:
		return t
	case t.rows == 0:
		return other
	}
	return total{t.rows + other.rows, t.span.Hull(other.span), t.unbounded || other.unbounded}
}

func totalsByChannel(chunks []container.Chunk) map[uint32]total {
	totals := map[uint32]total{}
	for _, c := range chunks {
		inChunk := total{unbounded: c.LogSpan == nil}
		if c.LogSpan != nil {
			inChunk.span = *c.LogSpan
		}
		for _, count := range c.Counts {
			inChunk.rows = count.Messages
			totals[count.Channel] = totals[count.Channel].plus(inChunk)
		}
	}
	return totals
}
