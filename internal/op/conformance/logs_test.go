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

// A sample is a topic of the random logs. message is given a serial number and the log time.
type sample struct {
	topic, schema string
	message       func(r *rand.Rand, id int, time uint64) []byte
}

// Other files add to them, for operators that need a shape of their own.
var samples = []sample{{"/main", messageSchema, randomMessage}, {"/other", messageSchema, randomMessage}}

const messageSchema = `{"type": "object", "properties": {"id": {"type": "integer"}, "n": {"type": "integer"}, "x": {"type": "number"},
	"v": {"type": "object", "properties": {"text": {"type": "string"}, "items": {"type": "array", "items": {"type": "number"}}}}}}`

func randomMessage(r *rand.Rand, id int, _ uint64) []byte {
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
	file := slices.Concat([]byte(magic), record(0x01, "", ""))
	for i, s := range samples {
		file = slices.Concat(file, record(0x03, uint16(i+1), "Sample", "jsonschema", s.schema), record(0x04, uint16(i), uint16(i+1), s.topic, "json", uint32(0)))
	}
	jitter, id := []uint64{1, 1, 6, 200}[r.IntN(4)], 0
	for range 2 + r.IntN(8) {
		var chunk []byte
		var times []uint64
		for range len(samples) + r.IntN(10*len(samples)) {
			start, id = start+r.Uint64N(3), id+1
			t := start + r.Uint64N(jitter)
			channel := r.IntN(len(samples))
			if id <= len(samples) {
				channel = id - 1 // Every topic has a row.
			}
			times, chunk = append(times, t), append(chunk, record(0x05, uint16(channel), uint32(0), t, t, samples[channel].message(r, id, t))...)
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
