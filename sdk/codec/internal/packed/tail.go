package packed

import (
	"bytes"
	"encoding/binary"
)

// CDR writers may pad a payload to a multiple of four bytes.
const maxPadding = 3

// explainsTail reports whether a known writer leaves the bytes that follow the last
// field, which ends at body[end]. Any others mean that the definition is wrong.
func (d *decoder) explainsTail(body []byte, end int) bool {
	switch {
	case d.plan.dialect == ros1:
		return false
	case d.plan.isOpenEnded:
		return true // They are a newer version's members.
	case len(body) == alignUp(end, 8) && len(bytes.TrimLeft(body[end:], "\x00")) == 0:
		return true
	case !d.plan.dialect.isXCDR1() || d.plan.hasChoices:
		return false
	}
	e := estimator{body: body, bigEndian: d.bigEndian}
	e.add(d.plan.root.steps)
	// A payload that was then published is padded once more.
	return len(body) == e.size || len(body) == alignUp(e.size, 4)
}

// An estimator works out the length that ROS 2's serialize call gives a message
// under Fast DDS. That is the size of the buffer, and not of what was written to it.
// It counts two things that are never written: the padding before the scalars of an
// empty sequence, and a closing zero for each wstring. Each also shifts the padding
// that is counted for all later fields.
type estimator struct {
	// body is XCDR1 that has passed the walk, so its lengths need no checks.
	body      []byte
	bigEndian bool
	// at is the position in the body, and size the estimate up to there.
	at, size int
}

func (e *estimator) add(steps []step) {
	for i := range steps {
		switch s := &steps[i]; s.kind {
		case runStep:
			e.pass(s.align, s.size)
		case arrayStep:
			e.addItems(s, s.size)
		case sequenceStep:
			count := e.length()
			if count == 0 && s.size > 0 {
				e.size = alignUp(e.size, s.size)
			}
			e.addItems(s, count)
		case wideTextStep:
			e.pass(1, wideUnitSize*e.length())
			e.size += wideUnitSize
		default:
			e.pass(1, e.length())
		}
	}
}

func (e *estimator) addItems(s *step, count int) {
	if s.stride > 0 && count > 0 {
		run := &s.items.steps[0]
		e.pass(run.align, (count-1)*s.stride+run.size)
		return
	}
	for range count {
		e.add(s.items.steps)
	}
}

func (e *estimator) pass(align, size int) {
	e.at, e.size = alignUp(e.at, align)+size, alignUp(e.size, align)+size
}

func (e *estimator) length() int {
	e.pass(4, 4)
	return int(uint32At(e.body[e.at-4:], e.bigEndian))
}

func uint32At(data []byte, bigEndian bool) uint32 {
	if bigEndian {
		return binary.BigEndian.Uint32(data)
	}
	return binary.LittleEndian.Uint32(data)
}
