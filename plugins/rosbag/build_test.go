package rosbag_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/unspool/unspool/plugins/internal/logtest"
)

// This file lays out bags byte by byte, for what no writer makes on request.

const magic = "#ROSBAG V2.0\n"

func prefixed(b []byte) []byte { return append(le.AppendUint32(nil, uint32(len(b))), b...) }

// fieldList takes names, each followed by its value.
func fieldList(pairs ...any) (list []byte) {
	for pair := range slices.Chunk(pairs, 2) {
		if text, ok := pair[1].(string); ok {
			pair = []any{pair[0], []byte(text)}
		}
		field, err := binary.Append(fmt.Append(nil, pair[0], "="), le, pair[1])
		if err != nil {
			panic(err)
		}
		list = append(list, prefixed(field)...)
	}
	return list
}

func record(data []byte, pairs ...any) []byte {
	return append(prefixed(fieldList(pairs...)), prefixed(data)...)
}

func stamp(ns int64) [2]uint32 { return [2]uint32{uint32(ns / 1e9), uint32(ns % 1e9)} }

type message struct {
	connection uint32
	time       int64
	data       []byte
}

// counting returns a message of connection 1 for each time, and the rows they make.
func counting(times ...int64) (messages []message, rows []logtest.Row) {
	for i, t := range times {
		messages = append(messages, message{1, t, le.AppendUint32(nil, uint32(i))})
		rows = append(rows, logtest.Row{Number: uint64(i), LogTime: t, Value: fmt.Sprint(i)})
	}
	return messages, rows
}

// A builder makes an indexed bag without compression.
type builder struct {
	// fields is added to every header, extra goes in and after each chunk, and junk
	// before the index.
	fields      []any
	extra, junk []byte
	noIndexData bool

	body, pending     []byte
	connections, info [][]byte
}

// newBuilder starts a bag in which connection 1 is /a, with a field n.
func newBuilder() *builder { return (&builder{}).connection(1, "test/Sample", "uint32 n") }

func (b *builder) record(data []byte, pairs ...any) []byte {
	return record(data, slices.Concat(b.fields, pairs)...)
}

// connection adds one more to /a.
func (b *builder) connection(id uint32, typeName, definition string) *builder {
	return b.named("/a", id, typeName, definition)
}

func (b *builder) named(topic string, id uint32, typeName, definition string) *builder {
	data := fieldList("topic", "/before_remapping", "type", typeName, "md5sum", "*", "message_definition", definition)
	r := b.record(data, "op", byte(7), "conn", id, "topic", topic)
	b.connections, b.pending = append(b.connections, r), append(b.pending, r...)
	return b
}

func (b *builder) chunk(messages ...message) *builder { return b.mislisted(nil, messages...) }

// mislisted adds a chunk whose indexes all give some messages, by their place, another connection or [logtest.Unlisted].
func (b *builder) mislisted(listedAs map[int]uint32, messages ...message) *builder {
	records, entries := slices.Concat(b.pending, b.extra), map[uint32][]byte{}
	start, end := messages[0].time, messages[0].time
	for i, m := range messages {
		time, id := stamp(m.time), cmp.Or(listedAs[i], m.connection)
		for _, n := range []uint32{time[0], time[1], uint32(len(records))} {
			entries[id] = le.AppendUint32(entries[id], n)
		}
		records = append(records, b.record(m.data, "time", time, "conn", m.connection, "op", byte(2))...)
		start, end = min(start, m.time), max(end, m.time)
	}
	delete(entries, logtest.Unlisted)
	offset := len(b.header(0)) + len(b.body)
	b.pending, b.body = nil, append(b.body, b.record(records, "op", byte(5), "compression", "none", "size", uint32(len(records)))...)
	var counts []byte
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		count := uint32(len(entries[id]) / 12)
		counts = le.AppendUint32(le.AppendUint32(counts, id), count)
		if !b.noIndexData {
			b.body = append(b.body, b.record(entries[id], "op", byte(4), "ver", uint32(1), "conn", id, "count", count)...)
		}
	}
	b.body = append(b.body, b.extra...)
	b.info = append(b.info, b.record(counts, "op", byte(6), "ver", uint32(1), "chunk_pos", uint64(offset),
		"start_time", stamp(start), "end_time", stamp(end), "count", uint32(len(entries))))
	return b
}

func (b *builder) header(index int) []byte {
	return append([]byte(magic), b.record(nil, "op", byte(3), "index_pos", uint64(index),
		"conn_count", uint32(len(b.connections)), "chunk_count", uint32(len(b.info)))...)
}

func (b *builder) close() []byte {
	header := b.header(len(b.header(0)) + len(b.body) + len(b.junk))
	return slices.Concat(header, b.body, b.junk, slices.Concat(b.connections...), slices.Concat(b.info...))
}
