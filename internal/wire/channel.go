package wire

// EncodingCapability marks the descriptor of a plugin that decodes payloads, and not files.
const EncodingCapability = "encoding"

// RestartCapability says that each of a decoder's splits starts at a saved state of its loop. The
// record tier declares it, and only the checker uses it.
const RestartCapability = "restart-points"

// The columns of a read of payloads.
const (
	DataColumn     = "data"
	ChannelColumn  = "channel"
	SequenceColumn = "sequence"
)

// A ChannelValue converts to and from sdk.Channel, which this package cannot import.
type ChannelValue struct {
	ID                                          uint32
	Topic                                       string
	MessageEncoding, SchemaName, SchemaEncoding string
	Schema                                      []byte
	Metadata                                    map[string]string
}

// NewChannel returns the message for a channel.
func NewChannel(c ChannelValue) *Channel {
	m := &Channel{
		Id: c.ID, Topic: Text(c.Topic), MessageEncoding: Text(c.MessageEncoding), SchemaName: Text(c.SchemaName),
		SchemaEncoding: Text(c.SchemaEncoding), Schema: c.Schema, Metadata: make(map[string]string, len(c.Metadata)),
	}
	for key, value := range c.Metadata {
		m.Metadata[Text(key)] = Text(value)
	}
	return m
}

// Value converts the message back.
func (m *Channel) Value() ChannelValue {
	return ChannelValue{m.GetId(), m.GetTopic(), m.GetMessageEncoding(), m.GetSchemaName(), m.GetSchemaEncoding(), m.GetSchema(), m.GetMetadata()}
}
