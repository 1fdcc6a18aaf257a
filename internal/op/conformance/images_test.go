package conformance

import (
	"encoding/json"
	"math/rand/v2"
)

func init() {
	samples = append(samples, sample{"/camera", imageSchema, randomImage})
}

const imageSchema = `{"type": "object", "properties": {"encoding": {"type": "string"}, "height": {"type": "integer"},
	"width": {"type": "integer"}, "data": {"type": "string", "contentEncoding": "base64"}}}`

func randomImage(r *rand.Rand, id int, _ uint64) []byte {
	height, width := 1+r.IntN(3), 1+r.IntN(3)
	data := make([]byte, 4*height*width)
	data[0] = byte(id)
	return must(json.Marshal(map[string]any{"encoding": "32FC1", "height": height, "width": width, "data": data}))
}
