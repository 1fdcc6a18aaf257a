package scaffold

import (
	"encoding/binary"
	"fmt"
	"math"
)

// sample returns two seconds of a drive in the format that the templates read.
func sample(magic string) []byte {
	const start, period = 1_700_000_000e9, 100e6
	le, data := binary.LittleEndian, []byte(magic)
	add := func(kind byte, step int, payload []byte) {
		data = le.AppendUint64(append(data, kind), start+period*uint64(step))
		data = append(le.AppendUint32(data, uint32(len(payload))), payload...)
	}
	for step := range 20 {
		var pose []byte
		for _, value := range []float64{float64(step) / 2, float64(step) / 4, 0.5} {
			pose = le.AppendUint64(pose, math.Float64bits(value))
		}
		add(1, step, pose)
		if step%10 == 0 {
			add(2, step, fmt.Appendf(nil, "waypoint %d", step/10))
		}
	}
	return data
}
