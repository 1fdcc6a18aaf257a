package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	flatbuffers "github.com/google/flatbuffers/go"
)

const (
	arrowSchemaKey = "ARROW:schema"
	// emptyStructKey marks the boolean column that unspool's Parquet output writes
	// for a struct without fields.
	emptyStructKey = "unspool.empty_struct"
)

// The members of the Type union in Arrow's Schema.fbs that Parquet cannot express.
const (
	decimalHint       = 7
	timestampHint     = 10
	intervalHint      = 11
	fixedSizeListHint = 16
	durationHint      = 18
)

// The slots of the tables in Arrow's Message.fbs and Schema.fbs.
const (
	messageHeaderSlot = 2
	schemaFieldsSlot  = 1
	fieldKindSlot     = 2
	fieldTypeSlot     = 3
	fieldChildrenSlot = 5
	fieldMetadataSlot = 6
	decimalBitsSlot   = 2
	timeZoneSlot      = 1
	listSizeSlot      = 0
	unitSlot          = 0
	keySlot           = 0
	valueSlot         = 1
)

// A hint is what the writer's Arrow schema says about one field. It may be nil.
type hint struct {
	kind        byte
	timeZone    string
	unit        arrow.TimeUnit
	interval    arrow.DataType
	listSize    int32
	decimalBits int32
	emptyStruct bool
	metadata    arrow.Metadata
	children    []*hint
}

func (h *hint) is(kind byte) bool { return h != nil && h.kind == kind }

// child returns the i-th child's hint, if the schemas agree that there are n.
func (h *hint) child(i, n int) *hint {
	if h == nil || len(h.children) != n {
		return nil
	}
	return h.children[i]
}

// parseHints reads an Arrow IPC schema message in base64. Arrow's own reader
// allocates whatever a damaged one claims, and follows its cycles.
func parseHints(encoded string) (root *hint, err error) {
	if encoded == "" {
		return nil, nil
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil {
		return nil, err
	}
	defer panicAsDamage(&err)
	if binary.LittleEndian.Uint32(data) == math.MaxUint32 {
		data = data[4:] // the continuation marker, which early writers lack
	}
	data = data[4:len(data):len(data)]
	// Writers may share strings, so a valid message can be visited more than once.
	p := hintParser{budget: 16 * len(data)}
	message := flatTable{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
	fields := p.fields(*message.table(messageHeaderSlot), schemaFieldsSlot, 0)
	if p.budget < 0 {
		return nil, errors.New("its fields refer to each other")
	}
	return &hint{children: fields}, nil
}

type hintParser struct {
	budget int // the bytes that may still be visited
}

func (p *hintParser) fields(parent flatTable, slot, depth int) []*hint {
	if depth > math.MaxUint8 {
		p.budget = -1
	}
	var hints []*hint
	p.each(parent, slot, func(field flatTable) {
		h := &hint{kind: field.GetByteSlot(slotOffset(fieldKindSlot), 0)}
		switch h.kind {
		case decimalHint:
			h.decimalBits = field.table(fieldTypeSlot).GetInt32Slot(slotOffset(decimalBitsSlot), 128)
		case timestampHint:
			h.timeZone = p.text(*field.table(fieldTypeSlot), timeZoneSlot)
		case fixedSizeListHint:
			h.listSize = field.table(fieldTypeSlot).GetInt32Slot(slotOffset(listSizeSlot), 0)
		case intervalHint:
			types := arrow.FixedWidthTypes
			unit := field.table(fieldTypeSlot).GetInt16Slot(slotOffset(unitSlot), 0)
			h.interval = []arrow.DataType{types.MonthInterval, types.DayTimeInterval, types.MonthDayNanoInterval}[unit]
		case durationHint:
			unit := field.table(fieldTypeSlot).GetInt16Slot(slotOffset(unitSlot), int16(arrow.Millisecond))
			h.unit = arrow.TimeUnit(unit & 3)
		}
		p.metadata(h, field)
		h.children = p.fields(field, fieldChildrenSlot, depth+1)
		hints = append(hints, h)
	})
	return hints
}

func (p *hintParser) metadata(h *hint, field flatTable) {
	var keys, values []string
	p.each(field, fieldMetadataSlot, func(pair flatTable) {
		switch key, value := p.text(pair, keySlot), p.text(pair, valueSlot); {
		case key == emptyStructKey:
			h.emptyStruct = value == "true"
		case !strings.HasPrefix(key, "ARROW:extension:"): // these would make the type an extension again
			keys, values = append(keys, key), append(values, value)
		}
	})
	h.metadata = arrow.NewMetadata(keys, values)
}

// each visits a vector of tables, for as long as the budget lasts.
func (p *hintParser) each(t flatTable, slot int, visit func(flatTable)) {
	const minTableSize = 16
	at := t.field(slot)
	if at == 0 {
		return
	}
	for i := range flatbuffers.UOffsetT(t.VectorLen(at)) {
		if p.budget -= minTableSize; p.budget < 0 {
			return
		}
		visit(t.follow(t.Vector(at) + 4*i))
	}
}

func (p *hintParser) text(t flatTable, slot int) string {
	at := t.field(slot)
	if at == 0 {
		return ""
	}
	text := t.ByteVector(t.Pos + at)
	p.budget -= len(text)
	return string(text)
}

// A flatTable panics where an offset points outside its bytes.
type flatTable struct{ flatbuffers.Table }

func slotOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t flatTable) field(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slotOffset(slot)))
}

func (t flatTable) table(slot int) *flatTable {
	inner := t.follow(t.Pos + t.field(slot))
	return &inner
}

func (t flatTable) follow(at flatbuffers.UOffsetT) flatTable {
	return flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}
