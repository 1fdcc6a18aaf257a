package sdk

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/internal/wire"
)

// A Channel is what a log stores about the payloads from one of a topic's writers, as MCAP
// names these things. It is as stored, whatever the options say.
type Channel struct {
	// ID tells it from the topic's other channels.
	ID uint32
	// Topic is the stored name, of which a decoder may list several, such as /imu#1.
	Topic string
	// MessageEncoding says how a payload is laid out, and SchemaEncoding how Schema is.
	MessageEncoding, SchemaName, SchemaEncoding string
	Schema                                      []byte
	// Metadata holds such things as quality of service and latching.
	Metadata map[string]string
}

// CanMixPayloads declares that reads of payloads, and splits, may name [MixedTopic]. Every topic
// must then have channels, whose IDs are unique in the file. It makes `unspool convert` faster
// on a log of many topics.
const CanMixPayloads Capability = "mixed-payloads"

// MixedTopic stands for the payloads of all channels in stored order, numbered from 0.
// [File.Topics] does not list it.
const MixedTopic = "all topics"

// PayloadSchema returns the columns of a read with [Request.Payloads]: each payload byte for
// byte, its [Channel.ID], and its writer's counter, which is zero if the log has none.
// A [MessageWriter] fills them.
func PayloadSchema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{
		{Name: wire.DataColumn, Type: arrow.BinaryTypes.Binary, Nullable: true},
		{Name: wire.ChannelColumn, Type: arrow.PrimitiveTypes.Uint32, Nullable: true},
		{Name: wire.SequenceColumn, Type: arrow.PrimitiveTypes.Uint32, Nullable: true},
	}, nil)
}

// A payloadProgram fills the selected columns of [PayloadSchema].
type payloadProgram struct{ schema *arrow.Schema }

func (p payloadProgram) Schema() *arrow.Schema { return p.schema }

func (p payloadProgram) Decode(dst *column.Table, payloads [][]byte) (int, error) {
	for _, i := range p.schema.FieldIndices(wire.DataColumn) {
		data := dst.Root().Child(i)
		for _, payload := range payloads {
			data.AppendBytes(payload)
		}
	}
	dst.Root().Advance(len(payloads))
	return len(payloads), nil
}

// appendOrigins fills the columns that Decode cannot know.
func (p payloadProgram) appendOrigins(dst *column.Table, messages []Message) {
	for _, i := range p.schema.FieldIndices(wire.ChannelColumn) {
		channels := column.Extend[uint32](dst.Root().Child(i), len(messages))
		for j, m := range messages {
			channels[j] = m.Channel
		}
	}
	for _, i := range p.schema.FieldIndices(wire.SequenceColumn) {
		sequences := column.Extend[uint32](dst.Root().Child(i), len(messages))
		for j, m := range messages {
			sequences[j] = m.Sequence
		}
	}
}

// EncodingOption is for the descriptor of a format with [Topic.Channels]; see [Options.Encoding].
func EncodingOption() Option {
	return Option{Name: "encoding", Kind: SettingOption, Help: "STORED:ACTUAL renames a message encoding that the writer got wrong; commas part several"}
}

// Encoding returns the name that [EncodingOption] gives a stored encoding, or else that one.
// A value without a colon renames nothing: it is the character set of the tables in the same read.
func (o Options) Encoding(stored string) string {
	for pair := range strings.SplitSeq(o[EncodingOption().Name], ",") {
		if i := strings.LastIndexByte(pair, ':'); i >= 0 && strings.TrimSpace(pair[:i]) == stored {
			return strings.TrimSpace(pair[i+1:])
		}
	}
	return stored
}

// EncodingRemedies ends the error of a topic whose message encoding the decoder does not know.
// It is for a format with [EncodingOption].
func EncodingRemedies(stored, actual string) string {
	name := strings.ToLower(actual)
	if !wire.IsPluginName(name) {
		name = "ACTUAL"
	}
	return fmt.Sprintf("install the plugin unspool-encoding-%s, or rename a wrong encoding with --option encoding=%.100s:ACTUAL", name, stored)
}

func channelMessage(c Channel) *wire.Channel {
	return wire.NewChannel(wire.ChannelValue(c))
}
