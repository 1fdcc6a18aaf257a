package arrow

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The slots of the tables in Arrow's Message.fbs, Schema.fbs and File.fbs.
const (
	messageVersion, messageType, messageHeader, messageBodyLength = 0, 1, 2, 3
	schemaFields, schemaMetadata                                  = 1, 2
	fieldName, fieldType, fieldDictionary                         = 0, 3, 4
	fieldChildren, fieldMetadata                                  = 5, 6
	pairKey, pairValue                                            = 0, 1
	typeDetail                                                    = 1 // a time zone, or a union's codes
	intBits                                                       = 0
	encodingID                                                    = 0
	dictionaryID, dictionaryData, dictionaryIsDelta               = 0, 1, 2
	batchLength, batchNodes, batchBuffers                         = 0, 1, 2
	batchCompression, batchVariadicCounts                         = 3, 4
	compressionCodec                                              = 0
	footerSchema, footerDictionaries, footerBatches               = 1, 2, 3

	fieldTypeTag                   = 2
	intTag, timestampTag, unionTag = 2, 10, 14
)

// A table is one of FlatBuffers. Its methods panic where the bytes do not back them.
type table struct{ flatbuffers.Table }

func rootOf(data []byte) table {
	return table{flatbuffers.Table{Bytes: data[:len(data):len(data)], Pos: flatbuffers.GetUOffsetT(data)}}
}

func slotOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t table) has(slot int) bool    { return t.Offset(slotOffset(slot)) != 0 }
func (t table) byte(slot int) byte   { return t.GetByteSlot(slotOffset(slot), 0) }
func (t table) int32(slot int) int32 { return t.GetInt32Slot(slotOffset(slot), 0) }
func (t table) int64(slot int) int64 { return t.GetInt64Slot(slotOffset(slot), 0) }

func (t table) kind() ipc.MessageType { return ipc.MessageType(t.byte(messageType)) }

func (t table) version() ipc.MetadataVersion {
	return ipc.MetadataVersion(t.GetInt16Slot(slotOffset(messageVersion), 0))
}

func (t table) at(reference flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(reference)}}
}

func (t table) child(slot int) table {
	if !t.has(slot) {
		panic("a table is missing")
	}
	return t.at(t.Pos + flatbuffers.UOffsetT(t.Offset(slotOffset(slot))))
}

// vector returns the bytes of a string, or of a vector whose entries have that size.
func (t table) vector(slot, size int) []byte {
	offset := flatbuffers.UOffsetT(t.Offset(slotOffset(slot)))
	if offset == 0 {
		return nil
	}
	n := t.VectorLen(offset) * size
	return t.Bytes[t.Vector(offset):][:n:n]
}

func (t table) tables(slot int) []table {
	tables := make([]table, len(t.vector(slot, flatbuffers.SizeUOffsetT))/flatbuffers.SizeUOffsetT)
	for i := range tables {
		first := t.Vector(flatbuffers.UOffsetT(t.Offset(slotOffset(slot))))
		tables[i] = t.at(first + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))
	}
	return tables
}

// next takes an int64 from the front of a vector.
func next(vector *[]byte) int64 {
	v := int64(binary.LittleEndian.Uint64(*vector))
	*vector = (*vector)[8:]
	return v
}

// startsSchema reports whether data may be the start of a schema message.
func startsSchema(data []byte) bool {
	var err error
	defer panicAsDamage(&err)
	m := rootOf(data)
	return m.kind() == ipc.MessageSchema && m.version() >= ipc.MetadataV4 && m.version() <= ipc.MetadataV5 && m.has(messageHeader)
}

// schemaMessage makes a message of a schema table, which a footer has bare. References in
// FlatBuffers are relative and point forwards, so the message goes in front.
func schemaMessage(schema table) []byte {
	const size, headerAt = 32, 20
	message := [size]byte{
		0: 16,                             // where the table is
		4: 10, 6: 12, 8: 8, 10: 10, 12: 4, // its vtable: two sizes, and the places of three slots
		16: 12, // how far back the vtable is
		24: byte(ipc.MetadataV5), 26: byte(ipc.MessageSchema),
	}
	binary.LittleEndian.PutUint32(message[headerAt:], size-headerAt+uint32(schema.Pos))
	whole := append(message[:], schema.Bytes...)
	return whole[:len(whole):len(whole)]
}
