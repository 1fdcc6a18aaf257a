package conformance

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
)

func init() {
	samples = append(samples, sample{"/cloud", cloudSchema, randomCloud}, sample{"/cloud_tf", lidarPoseSchema, randomLidarPose})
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

const lidarPoseSchema = `{"type": "object", "properties": {"parent_frame_id": {"type": "string"}, "child_frame_id": {"type": "string"},
	"timestamp": {"type": "object", "properties": {"sec": {"type": "integer"}, "nsec": {"type": "integer"}}},
	"translation": {"type": "object", "properties": {"x": {"type": "number"}, "y": {"type": "number"}, "z": {"type": "number"}}},
	"rotation": {"type": "object", "properties": {"x": {"type": "number"}, "y": {"type": "number"}, "z": {"type": "number"}, "w": {"type": "number"}}}}}`

func randomLidarPose(r *rand.Rand, _ int, time uint64) []byte {
	return fmt.Appendf(nil, `{"parent_frame_id": "map", "child_frame_id": "lidar", "timestamp": {"sec": 0, "nsec": %d},
		"translation": {"x": %d, "y": 1, "z": 2}, "rotation": {"x": 0, "y": 0, "z": 0.6, "w": 0.8}}`, time, r.IntN(9))
}
