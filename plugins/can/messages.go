package can

import (
	"fmt"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/can/internal/bus"
	"github.com/unspool/unspool/plugins/can/internal/dbc"
	"github.com/unspool/unspool/sdk/record"
)

// messageTopics gives each message of a database a topic, at its first frame.
type messageTopics struct {
	log      *record.Log
	database *dbc.Database
	channel  string
	topics   []*messageTopic // In the order of the database's messages.
	padded   [bus.MaxData + dbc.Padding]byte
}

type messageTopic struct {
	*dbc.Message
	rows *record.ColumnTopic
	// These serve warnings alone, so a restart point need not save them.
	channel                  string
	warnedShort, warnedMixed bool
}

func newMessageTopics(log *record.Log, database *dbc.Database) *messageTopics {
	warnOfDoubts(log, database.Doubts)
	return &messageTopics{
		log: log, database: database, channel: log.Options()["channel"],
		topics: make([]*messageTopic, len(database.Messages)),
	}
}

func warnOfDoubts(log *record.Log, doubts []string) {
	for _, doubt := range doubts {
		log.Warn(fault.New(fault.AssumedDefinition, "%s", doubt))
	}
}

func (m *messageTopics) add(f *bus.Frame) {
	key := dbc.Key(f.ID)
	if f.Flags&bus.Extended != 0 {
		key |= dbc.ExtendedBit
	}
	i := m.database.Find(key)
	if i < 0 || f.Flags&(bus.Remote|bus.Error) != 0 || m.channel != "" && f.Channel != m.channel {
		return
	}
	t := m.topics[i]
	if t == nil {
		t = m.declare(m.database.Messages[i], f.Channel)
		m.topics[i] = t
	}
	if m.log.Listing() {
		m.check(t, f)
	}
	t.rows.Add(f.Time, func(row record.Value) {
		setSignals(row, t.Signals, m.pad(f.Data))
		for i, address := range t.Addresses {
			row.Field(len(t.Signals) + i).SetUint(uint64(address.In(f.ID)))
		}
	})
}

func (m *messageTopics) pad(data []byte) []byte { return m.padded[:copy(m.padded[:bus.MaxData], data)] }

func (m *messageTopics) declare(message *dbc.Message, channel string) *messageTopic {
	types := [...]record.Type{dbc.Float: record.Float64, dbc.Int: record.Int64, dbc.Uint: record.Uint64}
	columns := make([]record.Column, len(message.Signals))
	for i, s := range message.Signals {
		columns[i] = record.Column{Name: s.Name, Type: record.Nullable(types[s.Kind]), Unit: s.Unit, Description: s.Comment}
		for _, label := range s.Labels {
			columns[i].Constants = append(columns[i].Constants, column.Constant{Name: label.Name, Value: label.Value})
		}
	}
	for _, address := range message.Addresses {
		columns = append(columns, record.Column{Name: address.Name, Type: record.Uint8})
	}
	rows := m.log.Columns(message.Name, columns...)
	rows.Describe(fmt.Sprintf("0x%03X", uint32(message.Key&^dbc.ExtendedBit)), "dbc")
	warnOfDoubts(m.log, message.Doubts)
	return &messageTopic{Message: message, rows: rows, channel: channel}
}

// check warns, once per message, of frames that the database may not describe.
func (m *messageTopics) check(t *messageTopic, f *bus.Frame) {
	if !t.warnedMixed && f.Channel != t.channel {
		t.warnedMixed = true
		m.log.Warn(fault.New(fault.AssumedDefinition,
			"%s has frames of the channels %q and %q; if the DBC describes only one, name it with --option channel=NAME",
			t.Name, t.channel, f.Channel))
	}
	if t.warnedShort || len(f.Data) >= t.Size {
		return
	}
	data := m.pad(f.Data)
	for _, s := range t.Signals {
		if s.CutOff(data) {
			t.warnedShort = true
			m.log.Warn(fault.New(fault.ShortRows,
				"the signal %s does not fit a frame of %s with %d bytes; such signals are null, so check that the DBC is this bus's",
				s.Name, t.Name, len(data)))
			return
		}
	}
}

func setSignals(row record.Value, signals []*dbc.Signal, data []byte) {
	for i, s := range signals {
		field := row.Field(i)
		if !field.Wanted() {
			continue
		}
		switch raw, present := s.Raw(data); {
		case !present:
		case s.Kind == dbc.Int:
			field.SetInt(s.Int(raw))
		case s.Kind == dbc.Uint:
			field.SetUint(raw)
		default:
			field.SetFloat(s.Float(raw))
		}
	}
}
