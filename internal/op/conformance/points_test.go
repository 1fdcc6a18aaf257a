package conformance

import (
	"encoding/json"
	"math/rand/v2"
)

func init() {
	samples = append(samples, sample{"/cloud", cloudSchema, randomCloud})
}

const cloudSchema = `{"type": "object", "properties": {
	"frame_id": {"type": "string"}, "point_stride": {"type": "integer"}, "data": {"type": "string", "contentEncoding": "base64"},
	"fields": {"type": "array", "items": {"type": "object", "properties": {"name": {"type": "string"}, "offset": {"type": "integer"}, "type": {"type": "integer"}}}}}}`

func randomCloud(r *rand.Rand, _ int, _ uint64) []byte {
	stride := 5 + r.IntN(3)
	data := make([]byte, stride*r.IntN(5))
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	var fields []map[string]any
	for i, offset := range r.Perm(3) {
		fields = append(fields, map[string]any{"name": "xyz"[i : i+1], "offset": offset, "type": 1 + i})
	}
	return must(json.Marshal(map[string]any{"frame_id": "lidar", "point_stride": stride, "data": data, "fields": fields}))
}
