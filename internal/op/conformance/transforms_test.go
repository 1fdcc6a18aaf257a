package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
)

const transformSchema = `{"type": "object", "properties": {"parent_frame_id": {"type": "string"}, "child_frame_id": {"type": "string"},
	"timestamp": {"type": "object", "properties": {"sec": {"type": "integer"}, "nsec": {"type": "integer"}}},
	"translation": {"type": "object", "properties": {"x": {"type": "number"}, "y": {"type": "number"}, "z": {"type": "number"}}},
	"rotation": {"type": "object", "properties": {"x": {"type": "number"}, "y": {"type": "number"}, "z": {"type": "number"}, "w": {"type": "number"}}}}}`

func init() {
	samples = append(samples, sample{"/tf", transformSchema, randomTransform("map", "base")}, sample{"/tf_static", transformSchema, randomTransform("base", "lidar")})
}

func randomTransform(parent, child string) func(*rand.Rand, int, uint64) []byte {
	return func(r *rand.Rand, _ int, time uint64) []byte {
		sin, cos := math.Sincos(6 * r.Float64())
		return fmt.Appendf(nil, `{"parent_frame_id": %q, "child_frame_id": %q, "timestamp": {"sec": 0, "nsec": %d},
			"translation": {"x": %v, "y": 1, "z": 0}, "rotation": {"x": 0, "y": 0, "z": %v, "w": %v}}`, parent, child, time-r.Uint64N(9), r.Float64(), sin, cos)
	}
}
