package record

import (
	"math"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// Restartable says that the loop can start at any record, since it carries nothing from
// one record to the next. Call it once, after the file's header and before the first
// [Log.Next], and list [sdk.CanResume] in the descriptor.
func (l *Log) Restartable() {
	l.RestartableWith(func() ([]byte, error) { return nil, nil }, func([]byte) error { return nil })
}

// RestartableWith is [Log.Restartable] for a loop with state, such as the definitions
// seen so far. [Log.Next] calls save now and then, between two records. A pass that
// starts later runs the loop function from its top, and this call then gives restore
// what save returned, and moves to that record.
//
// The state is all that the loop has learned from earlier records, but for the rows'
// numbers and the topics' codecs, which this package keeps. Equal states are stored once,
// so prefer an encoding that sorts maps, as encoding/json does. A checkpoint of `unspool
// follow` holds a state too, which a later version of the decoder may be given.
func (l *Log) RestartableWith(save func() ([]byte, error), restore func(state []byte) error) {
	switch {
	case l.err != nil:
		return
	case l.save != nil || l.record >= 0 || save == nil || restore == nil:
		_ = l.fail(misuse("must call Restartable, or RestartableWith and two functions, once and before its first Next"))
		return
	}
	l.save, l.headerEnd = save, l.Offset()
	if l.start.offset == 0 {
		l.setMark(l.Offset() + l.spacing(0, 0))
		return
	}
	if l.start.offset < l.Offset() {
		_ = l.fail(misuse("read more of the header than in an earlier pass; it must do the same each time"))
		return
	}
	l.Skip(int(l.start.offset - l.Offset()))
	l.points, l.inHeader = append(l.points, l.start), false
	if err := restore([]byte(l.start.state)); err != nil {
		_ = l.fail(fault.From(err, fault.PluginProtocol).AtOffset(l.start.offset))
	}
	l.muted = l.err != nil
	l.setMark(l.Offset() + l.spacing(0, len(l.start.state)))
}

func misuse(what string) error {
	return fault.New(fault.PluginProtocol, "the decoder's loop %s", what)
}

// A point is a place at which the loop can start. That of offset 0 is the top of the file,
// and has no state. The bytes from one point to the next are a segment.
type point struct {
	offset int64
	state  string
}

// A part is a topic's rows in one segment. They follow those of the part before it.
type part struct {
	Segment int
	End     uint64
	Span    scan.Window
}

const (
	segmentBytes = 1 << 20
	// Even a small file has points, so that a test on a sample restores states.
	minSegments = 32
	maxSegments = 4096
	// A segment is at least this many times as large as its state, and has this many bytes
	// for each of its topics. That keeps the index small, and restoring a small part of a read.
	bytesPerStateByte = 32
	bytesPerTopic     = 4 << 10
)

// spacing returns the distance to the next point.
func (l *Log) spacing(topics, stateBytes int) int64 {
	if !l.makesPoints {
		return l.size
	}
	wanted := max(segmentBytes, l.size/maxSegments, bytesPerTopic*int64(topics), bytesPerStateByte*int64(stateBytes))
	return max(1, min(wanted, l.size/minSegments))
}

// setMark makes Next look up at that offset, or earlier if the pass ends there.
func (l *Log) setMark(nextPoint int64) {
	if l.nextPoint = nextPoint; l.err == nil {
		l.mark = min(nextPoint, l.stop, l.end)
	}
}

// addPoint ends a segment of the listing at the current offset.
func (l *Log) addPoint() {
	topics := len(l.active)
	p := l.here()
	l.closeSegment()
	l.points = append(l.points, p)
	l.setMark(p.offset + l.spacing(topics, len(p.state)))
}

// here saves the loop's state.
func (l *Log) here() point {
	saved, err := l.save()
	if err != nil {
		_ = l.fail(fault.From(err, fault.PluginProtocol))
	}
	state, known := l.states[string(saved)]
	if !known {
		state = string(saved)
		l.states[state] = state
	}
	return point{l.Offset(), state}
}

func (l *Log) closeSegment() {
	for _, t := range l.active {
		if n := len(t.parts); n > 0 && t.span.Start < t.parts[n-1].Span.End {
			t.unsorted = true
		}
		t.parts, t.rowsBefore = append(t.parts, part{len(l.points) - 1, t.rows, t.span}), t.rows
	}
	l.active = l.active[:0]
}

// never is an offset that no pass reaches.
const never = math.MaxInt64
