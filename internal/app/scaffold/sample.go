package scaffold

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// Every sample is the same two seconds of a drive, in the format that its template reads.
const (
	sampleSteps   = 20
	stepsPerEvent = 10
	stepsPerBlock = 5
	// layoutTextBytes is the size of the event in the layout's header.
	layoutTextBytes = 32
)

var le = binary.LittleEndian

func timeAt(step int) uint64 { return 1_700_000_000e9 + 100e6*uint64(step) }

// poseAt returns x, y and the heading, each of 8 bytes.
func poseAt(step int) (pose []byte) {
	for _, value := range []float64{float64(step) / 2, float64(step) / 4, 0.5} {
		pose = le.AppendUint64(pose, math.Float64bits(value))
	}
	return pose
}

func (m Module) sample() []byte {
	switch m.Kind {
	case Encoding:
		return mcapSample(m.Name)
	case Batch:
		return blockSample(m.Magic())
	case Layout:
		return recordSample(m.Magic(), layoutTextBytes)
	default:
		return recordSample(m.Magic(), 0)
	}
}

// recordSample pads each text with zeros to textBytes.
func recordSample(magic string, textBytes int) []byte {
	data := []byte(magic)
	add := func(kind byte, step int, payload []byte) {
		data = append(le.AppendUint64(append(data, kind), timeAt(step)), prefixed(payload)...)
	}
	for step := range sampleSteps {
		add(1, step, poseAt(step))
		if step%stepsPerEvent == 0 {
			text := fmt.Appendf(nil, "waypoint %d", step/stepsPerEvent)
			add(2, step, append(text, make([]byte, max(0, textBytes-len(text)))...))
		}
	}
	return data
}

func blockSample(magic string) []byte {
	data := []byte(magic)
	for first := 0; first < sampleSteps; first += stepsPerBlock {
		var columns [4][]byte
		for step := first; step < first+stepsPerBlock; step++ {
			row := append(le.AppendUint64(nil, timeAt(step)), poseAt(step)...)
			for i := range columns {
				columns[i] = append(columns[i], row[8*i:][:8]...)
			}
		}
		data = le.AppendUint32(data, stepsPerBlock)
		data = le.AppendUint64(le.AppendUint64(data, timeAt(first)), timeAt(first+stepsPerBlock-1))
		data = append(data, slices.Concat(columns[:]...)...)
	}
	return data
}

// mcapSample has one channel, whose schema lists the names of its payloads' numbers.
func mcapSample(encoding string) []byte {
	const (
		magic                                               = "\x89MCAP0\r\n"
		header, footer, schema, channel, message, endOfData = 1, 2, 3, 4, 5, 15
	)
	data, id := []byte(magic), le.AppendUint16(nil, 1)
	add := func(opcode byte, fields ...[]byte) {
		body := slices.Concat(fields...)
		data = append(le.AppendUint64(append(data, opcode), uint64(len(body))), body...)
	}
	add(header, prefixed(""), prefixed("unspool"))
	add(schema, id, prefixed("Pose"), prefixed(encoding), prefixed("x y heading"))
	add(channel, id, id, prefixed("/pose"), prefixed(encoding), prefixed(""))
	for step := range sampleSteps {
		time := le.AppendUint64(nil, timeAt(step))
		add(message, id, le.AppendUint32(nil, uint32(step)), time, time, poseAt(step))
	}
	// Zeros say that there is no checksum and no summary.
	add(endOfData, make([]byte, 4))
	add(footer, make([]byte, 20))
	return append(data, magic...)
}

func prefixed[T string | []byte](value T) []byte {
	return append(le.AppendUint32(nil, uint32(len(value))), value...)
}
