package ulog

import (
	"context"
	"errors"
	"math"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A scanner walks a file's messages, and makes its index.
type scanner struct {
	*index
	window
	config  sdk.Config
	formats *formats

	// subscriptions are by message id, and byKind has the topics of events.
	subscriptions []subscription
	byKind        [256]*topic
	// definitions are the runs of formats and subscriptions.
	definitions []scan.Range

	// open is the segment that is growing. Its end is the next message's offset.
	open         segment
	segmentBytes int64
	// held is the last message, if it is a row. Only the next one shows that it was whole.
	held row
	// now is the latest time to which a topic has moved on.
	now int64
}

type row struct {
	topic        *topic
	offset, time int64
}

func newScanner(ctx context.Context, src sdk.Source, config sdk.Config, h header) *scanner {
	s := &scanner{
		index:   &index{named: map[string]*topic{}, timeMarks: []timeMark{{0, h.time}}, dataStart: math.MaxInt64, began: h.time},
		window:  window{ctx: ctx, src: src, buffer: column.Alloc(int(min(windowBytes, src.Size())))},
		config:  config,
		formats: newFormats(config.Limits.OrDefault()),
		open:    segment{start: fileHeaderBytes, end: fileHeaderBytes},
		// A small log has small segments, so that it too can be pruned and read in parallel.
		segmentBytes: min(max(src.Size()/32, 512), 1<<20),
		now:          h.time,
	}
	s.addEvents()
	return s
}

func (s *scanner) free() { column.Free(s.buffer) }

// scan walks the sections with those ends, and completes the index.
func (s *scanner) scan(ends []int64) error {
	for _, end := range ends {
		if err := s.scanSection(end); err != nil && !errors.Is(err, errUnfinished) {
			return err
		}
	}
	s.commitHeld()
	s.segments = append(s.segments, s.open) // It may carry damage.
	s.finishTopics()
	return nil
}

func (s *scanner) scanSection(end int64) (err error) {
	s.end = end
	if s.zeros, err = sdk.TrimZeros(s.ctx, s.src, end); err != nil {
		return err
	}
	for s.open.end < end {
		data, err := s.from(s.open.end, lookAhead)
		if err != nil {
			return err
		}
		if !s.takeData(data) {
			if err := s.takeOther(data); err != nil {
				return err
			}
		}
	}
	s.commitHeld()
	return nil
}

// takeData takes the valid data messages that data starts with, which are nearly all of
// a log, and reports whether there were any.
func (s *scanner) takeData(data []byte) (some bool) {
	data = data[:max(0, min(int64(len(data)), s.zeros-s.open.end))]
	for {
		m := firstMessage(data)
		if len(m) < valuesStart || m.kind() != dataKind {
			return some
		}
		t := s.subscriber(m.id())
		if t == nil {
			return some
		}
		time, fits := int64(0), t.err != nil
		if t.layout != nil {
			time, fits = t.layout.timeOf(m[valuesStart:])
		}
		if !fits {
			return some
		}
		s.take(m, t, time)
		data, some = data[len(m):], true
	}
}

// takeOther takes the first message of data, or skips the damage that is there.
func (s *scanner) takeOther(data []byte) error {
	m := s.whole(data, s.open.end)
	if m == nil || !s.isFramed(m, data) {
		return s.recover(m == nil)
	}
	switch m.kind() {
	case dataKind:
		s.takeIrregularData(m)
		return nil
	case formatKind:
		s.noteDefinition(m)
		s.formats.define(m.body())
	case subscribeKind:
		s.noteDefinition(m)
		s.subscribe(m)
		s.dataStart = min(s.dataStart, s.open.end)
	case lineKind, taggedLineKind:
		s.dataStart = min(s.dataStart, s.open.end)
	}
	t := s.byKind[m.kind()]
	if limit := s.formats.limits.RecordBytes; t != nil && int64(len(m.body())) > limit {
		t.err = fault.New(fault.LimitExceeded, "a message of %s takes more than %d bytes; raise --max-record-size", t.name, limit)
	}
	s.commitHeld()
	time, stored := m.storedTime()
	if !stored {
		if time = s.now; t != nil && s.timeMarks[len(s.timeMarks)-1].time != time {
			s.timeMarks = append(s.timeMarks, timeMark{s.open.end, time})
		}
	}
	s.take(m, t, time)
	return nil
}

// takeIrregularData takes a data message that is last, does not fit, or has no subscription.
func (s *scanner) takeIrregularData(m message) {
	s.commitHeld()
	t := s.subscriber(m.id())
	if t == nil {
		s.reportOrphan(m.id())
	}
	var time int64
	if t != nil && t.layout != nil {
		var fits bool
		if time, fits = t.layout.timeOf(m[valuesStart:]); !fits {
			time = t.lastTime // It is a row all the same, which a read reports as lost.
		}
	}
	s.take(m, t, time)
}

// take adds a message to the open segment, as a row of t unless that is nil.
func (s *scanner) take(m message, t *topic, time int64) {
	s.commitHeld()
	// The first segments are small, so that the first rows cost little.
	if s.open.end-s.open.start >= min(max(s.open.start/4, minInput), s.segmentBytes) {
		s.startSegment(s.open.end)
	}
	s.held = row{t, s.open.end, time}
	s.open.end += int64(len(m))
}

// commitHeld counts the held row.
func (s *scanner) commitHeld() {
	t, time := s.held.topic, s.held.time
	if t == nil {
		return
	}
	// A topic's first row may be a stored value with the time of an earlier flight.
	if time > t.lastTime && t.rows() > 0 {
		s.now = max(s.now, time)
	}
	t.addRow(len(s.segments), time)
	s.held.topic = nil
}

// startSegment closes the open segment, and opens one at offset.
func (s *scanner) startSegment(offset int64) {
	s.commitHeld()
	s.segments = append(s.segments, s.open)
	s.open = segment{start: offset, end: offset}
}
