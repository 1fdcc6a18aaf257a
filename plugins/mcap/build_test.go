package mcap_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/unspool/unspool/plugins/internal/logtest"
)

// This file lays out MCAP byte by byte, for what no writer makes on request.

const magic = "\x89MCAP0\r\n"

type (
	u16 = uint16
	u32 = uint32
	u64 = uint64
	// prefixed is bytes after their length, as a string is.
	prefixed []byte
)

func pack(values ...any) (b []byte) {
	for _, v := range values {
		switch v := v.(type) {
		case string:
			b = append(b, pack(prefixed(v))...)
		case prefixed:
			b = append(binary.LittleEndian.AppendUint32(b, u32(len(v))), v...)
		case []byte:
			b = append(b, v...)
		default:
			var err error
			if b, err = binary.Append(b, binary.LittleEndian, v); err != nil {
				panic(err)
			}
		}
	}
	return b
}

func record(op byte, values ...any) []byte {
	body := pack(values...)
	return pack(op, u64(len(body)), body)
}

func cdr(n int) []byte { return pack([]byte{0, 1, 0, 0}, u32(n)) }

type message struct {
	channel     u16
	log, posted u64
	data        []byte
}

func (m message) record() []byte { return record(0x05, m.channel, u32(0), m.log, m.posted, m.data) }

// counting returns a message of channel 1 for each time, and the rows they make.
func counting(times ...u64) (messages []message, rows []logtest.Row) {
	for i, t := range times {
		messages = append(messages, message{1, t, t, cdr(i)})
		rows = append(rows, logtest.Row{Number: u64(i), LogTime: int64(t), Value: fmt.Sprint(i)})
	}
	return messages, rows
}

func upTo(n int) (times []u64) {
	for i := range n {
		times = append(times, u64(i))
	}
	return times
}

// A builder makes an indexed file.
type builder struct {
	// padding is added to every record that may be longer than its known fields.
	padding     []byte
	compression string
	compress    func([]byte) []byte
	// extra is records to put at the start of each chunk.
	extra []byte

	data, summary []byte
	counts        map[u16]u64
}

// newBuilder starts a file in which channel 1 is /a, with a field n.
func newBuilder(padding ...byte) *builder {
	b := &builder{padding: padding, counts: map[u16]u64{}, data: pack([]byte(magic), record(0x01, "", "", padding))}
	return b.channel(1, "/a", "test/msg/Sample", "ros2msg", "uint32 n")
}

func (b *builder) channel(id u16, topic, typeName, encoding, definition string) *builder {
	messageEncoding := "cdr"
	if encoding == "jsonschema" {
		messageEncoding = "json"
	}
	both := pack(record(0x03, id, typeName, encoding, definition, b.padding), record(0x04, id, id, topic, messageEncoding, u32(0), b.padding))
	b.data, b.summary = append(b.data, both...), append(b.summary, both...)
	return b
}

func (b *builder) loose(messages ...message) *builder {
	for _, m := range messages {
		b.data = append(b.data, m.record()...)
		b.counts[m.channel]++
	}
	return b
}

func (b *builder) chunk(messages ...message) *builder { return b.mislisted(nil, messages...) }

// mislisted adds a chunk whose indexes all give some messages, by their place, another channel or [logtest.Unlisted].
func (b *builder) mislisted(listedAs map[int]u16, messages ...message) *builder {
	records, entries := slices.Clone(b.extra), map[u16][]byte{}
	start, end := messages[0].log, messages[0].log
	for i, m := range messages {
		if channel := cmp.Or(listedAs[i], m.channel); channel != logtest.Unlisted {
			entries[channel] = append(entries[channel], pack(m.log, u64(len(records)))...)
			b.counts[channel]++
		}
		records, start, end = append(records, m.record()...), min(start, m.log), max(end, m.log)
	}
	stored := records
	if b.compress != nil {
		stored = b.compress(records)
	}
	offset := len(b.data)
	b.data = append(b.data, record(0x06, start, end, u64(len(records)), crc32.ChecksumIEEE(records), b.compression,
		u64(len(stored)), stored, b.padding)...)
	chunkEnd := len(b.data)
	var offsets prefixed
	for _, channel := range slices.Sorted(maps.Keys(entries)) {
		offsets = append(offsets, pack(channel, u64(len(b.data)))...)
		b.data = append(b.data, record(0x07, channel, prefixed(entries[channel]), b.padding)...)
	}
	b.summary = append(b.summary, record(0x08, start, end, u64(offset), u64(chunkEnd-offset), offsets, u64(len(b.data)-chunkEnd),
		b.compression, u64(len(stored)), u64(len(records)), b.padding)...)
	return b
}

func (b *builder) chunks(size int, messages []message) *builder {
	for some := range slices.Chunk(messages, size) {
		b.chunk(some...)
	}
	return b
}

func (b *builder) close() []byte {
	var total u64
	var counts prefixed
	for _, channel := range slices.Sorted(maps.Keys(b.counts)) {
		total, counts = total+b.counts[channel], append(counts, pack(channel, b.counts[channel])...)
	}
	data := pack(b.data, record(0x0f, u32(0)))
	statistics := record(0x0b, total, make([]byte, 2+4*4+8+8), counts, b.padding)
	return pack(data, b.summary, statistics, record(0x02, u64(len(data)), u64(0), u32(0)), []byte(magic))
}

// zstdFrame compresses data, in blocks of the given size and without saying how
// large it is, as a streaming writer does.
func zstdFrame(data []byte, block int) []byte {
	var frame bytes.Buffer
	w, err := zstd.NewWriter(&frame, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
	if err != nil {
		panic(err)
	}
	for piece := range slices.Chunk(data, block) {
		_, _ = w.Write(piece)
		_ = w.Flush()
	}
	var header zstd.Header
	if w.Close() != nil || header.Decode(frame.Bytes()) != nil || header.HasFCS {
		panic("not a frame without its size")
	}
	return frame.Bytes()
}
