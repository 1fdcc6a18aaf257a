package conformance

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
)

// A log is a random MCAP file, in a recording of its own.
type log []byte

var topics = []string{"/main", "/other"}

const messageSchema = `{"type": "object", "properties": {"id": {"type": "integer"}, "n": {"type": "integer"}, "x": {"type": "number"},
	"v": {"type": "object", "properties": {"text": {"type": "string"}, "items": {"type": "array", "items": {"type": "number"}}}}}}`

func randomMessage(r *rand.Rand, id int) []byte {
	items := make([]float64, r.IntN(4))
	for i := range items {
		items[i] = float64(r.IntN(9))
	}
	message := map[string]any{"id": id, "n": r.IntN(4), "x": r.Float64()}
	if r.IntN(7) > 0 {
		message["v"] = map[string]any{"text": fmt.Sprintf("%*d", r.IntN(40), id), "items": items}
	}
	return must(json.Marshal(message))
}

// randomLog has times from start on that are sorted, nearly so or shuffled, with many equal.
func randomLog(r *rand.Rand, start uint64) log {
	const magic = "\x89MCAP0\r\n"
	file := slices.Concat([]byte(magic), record(0x01, "", ""), record(0x03, uint16(1), "Sample", "jsonschema", messageSchema))
	for i, topic := range topics {
		file = append(file, record(0x04, uint16(i), uint16(1), topic, "json", uint32(0))...)
	}
	jitter, id := []uint64{1, 1, 6, 200}[r.IntN(4)], 0
	for range 2 + r.IntN(8) {
		var chunk []byte
		var times []uint64
		for range 2 + r.IntN(20) {
			start, id = start+r.Uint64N(3), id+1
			t := start + r.Uint64N(jitter)
			times, chunk = append(times, t), append(chunk, record(0x05, uint16(min(id-1, r.IntN(len(topics)))), uint32(0), t, t, randomMessage(r, id))...)
		}
		size := uint64(len(chunk))
		file = append(file, record(0x06, slices.Min(times), slices.Max(times), size, uint32(0), "", size, chunk)...)
	}
	return slices.Concat(file, record(0x0f, uint32(0)), record(0x02, uint64(0), uint64(0), uint32(0)), []byte(magic))
}

func record(opcode byte, fields ...any) []byte {
	var body []byte
	for _, f := range fields {
		if text, ok := f.(string); ok {
			body = append(binary.LittleEndian.AppendUint32(body, uint32(len(text))), text...)
		} else {
			body = must(binary.Append(body, binary.LittleEndian, f))
		}
	}
	return append(binary.LittleEndian.AppendUint64([]byte{opcode}, uint64(len(body))), body...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
