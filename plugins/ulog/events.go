package ulog

import (
	"bytes"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk/codec"
)

// An event is a topic that every log has, beside its subscriptions. It is a [codec.Type]
// whose payloads are whole messages. No format may have a dot in its name.
type event struct {
	name, typeName string
	// kinds are those of its messages.
	kinds  string
	fields []arrow.Field
	// add appends a value to each column, or none if the message is malformed.
	add func(row *column.Builder, m message) (ok bool)
}

// changeKind never occurs in a file. A reader puts it in its own copy of a parameter message
// that follows the definitions, since nothing else in the message tells it from the first value.
const changeKind = 0

var (
	text, boolean = arrow.BinaryTypes.String, arrow.FixedWidthTypes.Boolean
	numbers       = arrow.PrimitiveTypes
)

var events = []*event{
	{"ulog.log", "logged string", string([]byte{lineKind, taggedLineKind}), []arrow.Field{
		named("timestamp", numbers.Uint64), named("level", numbers.Uint8), named("level_name", text), named("tag", numbers.Uint16), named("message", text),
	}, addLine},
	{"ulog.parameters", "parameter", string(parameterKind), []arrow.Field{
		named("name", text), named("type", text), named("value", numbers.Float64), named("changed", boolean),
	}, addParameter},
	{"ulog.parameter_defaults", "default parameter", string(defaultKind), []arrow.Field{
		named("name", text), named("type", text), named("value", numbers.Float64), named("system", boolean), named("configuration", boolean),
	}, addParameter},
	{infoTopic, "information", string([]byte{infoKind, multiInfoKind}), []arrow.Field{
		named("name", text), named("type", text), named("value", text), named("data", arrow.BinaryTypes.Binary), named("continued", boolean),
	}, addInfo},
	{"ulog.dropouts", "dropout", string(dropoutKind), []arrow.Field{named("duration_ms", numbers.Uint16)}, addDropout},
}

func named(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func (e *event) Schema() *arrow.Schema { return arrow.NewSchema(e.fields, nil) }

// Compile ignores the selection: events are few and narrow.
func (e *event) Compile(fieldpath.Selection) codec.Program { return e }

func (e *event) Decode(dst *column.Table, payloads [][]byte) (int, error) {
	for i, m := range payloads {
		if !e.add(dst.Root(), m) {
			return i, errors.New("it is not a well-formed " + e.typeName + " message")
		}
		dst.Root().Advance(1)
	}
	return len(payloads), nil
}

var levelNames = []string{"EMERG", "ALERT", "CRIT", "ERR", "WARNING", "NOTICE", "INFO", "DEBUG"}

func addLine(row *column.Builder, m message) bool {
	l, ok := m.line()
	if !ok {
		return false
	}
	column.Append(row.Child(0), le.Uint64(l.timestamp))
	column.Append(row.Child(1), l.level)
	if int(l.level) < len(levelNames) {
		row.Child(2).AppendBytes([]byte(levelNames[l.level]))
	} else {
		row.Child(2).AppendNull()
	}
	if l.tag != nil {
		column.Append(row.Child(3), le.Uint16(l.tag))
	} else {
		row.Child(3).AppendNull()
	}
	row.Child(4).AppendText(bytes.TrimRight(l.text, "\x00"))
	return true
}

func addParameter(row *column.Builder, m message) bool {
	e, ok := m.entry()
	number := e.number()
	if !ok || number == nil {
		return false
	}
	row.Child(0).AppendText(e.name)
	row.Child(1).AppendText(e.typeName)
	column.Append(row.Child(2), number.float(e.value))
	if m.kind() == defaultKind {
		column.Append(row.Child(3), e.flags&1 != 0)
		column.Append(row.Child(4), e.flags&2 != 0)
	} else {
		column.Append(row.Child(3), m.kind() == changeKind)
	}
	return true
}

func addInfo(row *column.Builder, m message) bool {
	e, ok := m.entry()
	if !ok {
		return false
	}
	row.Child(0).AppendText(e.name)
	row.Child(1).AppendText(e.typeName)
	switch value, data, number := row.Child(2), row.Child(3), e.number(); {
	case string(e.typeName) == "char":
		value.AppendText(bytes.TrimRight(e.value, "\x00"))
		data.AppendNull()
	case number != nil:
		value.AppendBytes(number.appendText(make([]byte, 0, 32), e.value))
		data.AppendNull()
	default:
		value.AppendNull()
		data.AppendBytes(e.value)
	}
	column.Append(row.Child(4), e.flags != 0)
	return true
}

func addDropout(row *column.Builder, m message) bool {
	if len(m.body()) != 2 {
		return false
	}
	column.Append(row.Child(0), le.Uint16(m.body()))
	return true
}
