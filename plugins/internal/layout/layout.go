// Package layout decodes a log of C structs, from the layout block of a manifest and
// the team's own header.
package layout

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec/cstruct"
	"github.com/unspool/unspool/sdk/record"
)

// New returns the decoder of a layout, given what [ReadHeader] made of it. An error names
// the key, or the line of the header, that is at fault.
func New(format sdk.Descriptor, config Config, header Header) (sdk.Decoder, error) {
	b := &builder{Config: config, header: header.types, bigEndian: config.ByteOrder == "big", framing: framing{magic: format.Magic}}
	for _, step := range []func() error{
		b.planFileHeader, b.planRecord, b.planSync, b.planChecksum, b.planLength, b.planTopics,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(format.Capabilities, sdk.CanResume) {
		format.Capabilities = append(slices.Clone(format.Capabilities), sdk.CanResume)
	}
	return record.New(format, b.framing.loop), nil
}

// A framing says where the parts of a file lie. A record is a head, a payload and a checksum.
type framing struct {
	// assumption is the first warning about a struct, or nil.
	assumption *fault.Error

	magic                []string
	fileHeader           int
	fileHeaderAfterMagic bool

	// The head has the record struct from structAt on, and the sync word at syncAt.
	headSize, structAt int
	sync               []byte
	syncAt             int
	// typeField and lengthField may be nil. The length counts overhead bytes besides the payload.
	typeField, lengthField *cstruct.Number
	overhead               int64
	checksum               checksum

	// typeMask drops the sign, so that 0xFF and -1 are the same value of an int8_t.
	typeMask int64

	topics []*topic
	// Topics are found by type in small, or else in large.
	small [256]*topic
	large map[int64]*topic
}

type topic struct {
	index          int
	name, typeName string
	row            *cstruct.Struct
	// A record has size bytes, with the row at rowAt.
	size, rowAt int
	// length is what its length field says.
	length int64
	clock  clock
}

// A builder checks a Config against its header, and makes the framing.
type builder struct {
	Config
	framing   framing
	bigEndian bool
	header    *cstruct.Header
	head      *cstruct.Struct
}

func atKey(key string, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.InvalidRequest, "layout.%s: %v", key, err)
}

func isBigEndian(order string) (bool, error) {
	if order != "" && order != "little" && order != "big" {
		return false, fmt.Errorf("%q is neither little nor big", order)
	}
	return order == "big", nil
}

func (b *builder) findStruct(key, name string) (*cstruct.Struct, error) {
	if name == "" {
		return nil, atKey(key, fmt.Errorf("name a struct of %s", b.Header))
	}
	s, err := b.header.Struct(name)
	if err != nil {
		return nil, atKey(key, err)
	}
	b.framing.assumption = cmp.Or(b.framing.assumption, s.Assumption())
	return s, nil
}

func (b *builder) planFileHeader() error {
	h, f := b.FileHeader, &b.framing
	f.fileHeader, f.fileHeaderAfterMagic = h.Bytes, h.AfterMagic
	if h.Bytes < 0 || h.Bytes > 0 && h.Struct != "" {
		return atKey("file_header", errors.New("give either a struct or a positive number of bytes"))
	}
	if h.Struct != "" {
		s, err := b.findStruct("file_header.struct", h.Struct)
		if err != nil {
			return err
		}
		f.fileHeader = s.Size()
	}
	if f.fileHeader > 0 && !h.AfterMagic && slices.ContainsFunc(f.magic, func(m string) bool { return len(m) > f.fileHeader }) {
		return atKey("file_header", errors.New("it is shorter than the magic; if it follows that, set after_magic: true"))
	}
	return nil
}

// integerField returns a field of the record struct, or nil if the key is not set.
func (b *builder) integerField(key, path string) (*cstruct.Number, error) {
	if path == "" {
		return nil, nil //nolint:nilnil // The field is optional.
	}
	n, err := b.head.Number(path)
	if err == nil && n.IsFloat() {
		err = fmt.Errorf("%s is not an integer", path)
	}
	return n, atKey(key, err)
}

func (b *builder) planRecord() (err error) {
	f := &b.framing
	if b.head, err = b.findStruct("record.struct", b.Record.Struct); err != nil {
		return err
	}
	f.headSize = b.head.Size()
	if f.typeField, err = b.integerField("record.type", b.Record.Type); err != nil {
		return err
	}
	f.lengthField, err = b.integerField("record.length", b.Record.Length)
	return err
}

func (b *builder) planSync() (err error) {
	s, f := b.Record.Sync, &b.framing
	switch {
	case s == Sync{}:
		return nil
	case s.Bytes != "" && s.Field == "" && s.Value == "":
		// 0xA55A is refused, since a number does not say which byte comes first.
		if f.sync, err = hex.DecodeString(strings.ReplaceAll(s.Bytes, " ", "")); err != nil || len(f.sync) == 0 {
			return atKey("record.sync.bytes", fmt.Errorf(`write them in the order of the file, as in "A5 5A", not %q`, s.Bytes))
		}
		f.structAt, f.headSize = len(f.sync), f.headSize+len(f.sync)
		return nil
	case s.Bytes != "" || s.Field == "" || s.Value == "":
		return atKey("record.sync", errors.New("give either a field and its value, or bytes"))
	}
	field, err := b.integerField("record.sync.field", s.Field)
	if err != nil {
		return err
	}
	value, err := b.header.Constant(s.Value)
	if err != nil {
		return atKey("record.sync.value", err)
	}
	for i := range field.Bits() / 8 {
		f.sync = append(f.sync, byte(value>>(8*i)))
	}
	if f.syncAt = field.Offset(); b.bigEndian {
		slices.Reverse(f.sync)
	}
	head := make([]byte, f.headSize)
	copy(head[f.syncAt:], f.sync)
	if field.Bits()%8 != 0 || !fitsField(value, field) || (field.Int(head)^value)<<(64-field.Bits()) != 0 {
		return atKey("record.sync", fmt.Errorf("%s must be whole bytes that can hold %s", s.Field, s.Value))
	}
	return nil
}

func fitsField(value int64, field *cstruct.Number) bool {
	return value>>field.Bits() == 0 || value>>(field.Bits()-1) == -1
}

func (b *builder) planChecksum() (err error) {
	c, f := b.Record.Checksum, &b.framing
	if c == (Checksum{}) {
		return nil
	}
	if f.checksum, err = newChecksum(c.Kind); err != nil {
		return atKey("record.checksum.kind", err)
	}
	bigEndian, err := isBigEndian(cmp.Or(c.ByteOrder, b.ByteOrder))
	if err != nil {
		return atKey("record.checksum.byte_order", err)
	}
	f.checksum.bigEndian = bigEndian
	switch c.From {
	case "":
	case "header":
		f.checksum.from = f.structAt
	case "payload":
		f.checksum.from = f.headSize
	default:
		field, err := b.head.Number(c.From)
		if err != nil {
			return atKey("record.checksum.from", err)
		}
		f.checksum.from = f.structAt + field.Offset()
	}
	return nil
}

func (b *builder) planLength() error {
	f := &b.framing
	parts := map[string]int{"sync": f.structAt, "header": b.head.Size(), "checksum": f.checksum.size}
	for _, part := range b.Record.LengthIncludes {
		size, ok := parts[part]
		if !ok || f.lengthField == nil {
			return atKey("record.length_includes", errors.New("it needs record.length, and lists sync, header and checksum at most once each"))
		}
		f.overhead += int64(size)
		delete(parts, part)
	}
	return nil
}

func (b *builder) planTopics() error {
	f := &b.framing
	if f.typeField == nil {
		if len(b.Topics) > 0 {
			return atKey("record.type", errors.New("name the field that chooses among the topics, or give one topic in their place"))
		}
		t, err := b.addTopic("topic", b.Topic)
		f.small[0] = t
		return err
	}
	if len(b.Topics) == 0 || b.Topic != (Topic{}) {
		return atKey("topics", fmt.Errorf("list the topics here, each under its value of %s", b.Record.Type))
	}
	f.large, f.typeMask = map[int64]*topic{}, int64(uint64(math.MaxUint64)>>(64-f.typeField.Bits()))
	for _, key := range slices.Sorted(maps.Keys(b.Topics)) {
		id, err := b.header.Constant(key)
		if err == nil && !fitsField(id, f.typeField) {
			err = fmt.Errorf("%s cannot hold %s", b.Record.Type, key)
		}
		if id &= f.typeMask; err == nil && f.large[id] != nil {
			err = fmt.Errorf("the type %d is listed twice", id)
		}
		if err != nil {
			return atKey("topics", err)
		}
		if f.large[id], err = b.addTopic("topics."+key, b.Topics[key]); err != nil {
			return err
		}
		if uint64(id) < uint64(len(f.small)) {
			f.small[id] = f.large[id]
		}
	}
	return nil
}

func (b *builder) addTopic(key string, config Topic) (_ *topic, err error) {
	f := &b.framing
	// Without a struct there is no payload, and the record struct is the row.
	t := &topic{index: len(f.topics), typeName: b.Record.Struct, row: b.head, rowAt: f.structAt, size: f.headSize + f.checksum.size}
	if config.Struct != "" {
		if t.row, err = b.findStruct(key+".struct", config.Struct); err != nil {
			return nil, err
		}
		t.typeName, t.rowAt, t.size = config.Struct, f.headSize, t.size+t.row.Size()
	}
	t.length = int64(t.size-f.headSize-f.checksum.size) + f.overhead
	t.name = cmp.Or(config.Name, t.typeName)
	if slices.ContainsFunc(f.topics, func(other *topic) bool { return other.name == t.name && other.typeName != t.typeName }) {
		return nil, atKey(key+".name", fmt.Errorf("%s has another struct already; each needs a name of its own", t.name))
	}
	unit := cmp.Or(config.TimeUnit, b.Record.TimeUnit)
	if config.Time != "" {
		t.clock, err = newClock(t.row, t.rowAt, config.Time, unit)
	} else {
		key = "record"
		t.clock, err = newClock(b.head, f.structAt, b.Record.Time, unit)
	}
	f.topics = append(f.topics, t)
	return t, atKey(key+".time", err)
}
