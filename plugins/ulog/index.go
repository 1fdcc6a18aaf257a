package ulog

import (
	"sort"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

// An index is built by scanning the file when it is opened. It does not change afterwards.
type index struct {
	topics   []*topic
	named    map[string]*topic
	segments []segment
	// timeMarks give the time of the messages that store none.
	timeMarks []timeMark
	// dataStart is where the definitions end.
	dataStart int64
	// began is the header's time.
	began int64
	// definitionMessages and warnings are only for the kept index.
	definitionMessages []byte
	warnings           []*fault.Error
}

// A segment is a run of whole messages, in which each message id has one meaning.
type segment struct {
	start, end int64
	// damage, if set, lies just before start. It may have cost any topic some rows.
	damage *fault.Error
}

// A timeMark is the log's time from an offset on.
type timeMark struct{ offset, time int64 }

func (x *index) timeAt(offset int64) int64 {
	after := sort.Search(len(x.timeMarks), func(i int) bool { return x.timeMarks[i].offset > offset })
	return x.timeMarks[after-1].time
}

// A topic is one instance of a format, or one kind of event.
type topic struct {
	name, typeName string
	codec          codec.Type
	err            error
	timed          bool
	// layout is nil for events, and for a format that cannot be used.
	layout *layout
	// bindings are the message ids that have been assigned to this topic.
	bindings []idBinding
	extents  []extent
	// rowsBefore are those before the position from which a growing file was opened.
	rowsBefore uint64
	// lastTime is that of the latest row so far, during the walk.
	lastTime int64
}

// An idBinding assigns a message id to a topic, within a range of segments.
type idBinding struct {
	id       uint16
	segments *scan.Range
}

// An extent is the rows that one topic has in one segment.
type extent struct {
	segment int
	rows    scan.Range
	span    scan.Window
}

func (t *topic) rows() uint64 {
	if len(t.extents) == 0 {
		return t.rowsBefore
	}
	return t.extents[len(t.extents)-1].rows.End
}

func (t *topic) addRow(segment int, time int64) {
	if last := len(t.extents) - 1; last >= 0 && t.extents[last].segment == segment {
		p := &t.extents[last]
		p.rows.End++
		p.span = p.span.Hull(scan.Window{Start: time, End: time})
	} else {
		t.extents = append(t.extents, extent{segment, scan.Range{Start: t.rows(), End: t.rows() + 1}, scan.Window{Start: time, End: time}})
	}
	t.lastTime = time
}

func (t *topic) describe() sdk.Topic {
	d := sdk.Topic{Name: t.name, Type: t.typeName, Encoding: "ulog", Err: t.err, Rows: new(t.rows()), HasLogTime: t.timed}
	if t.err == nil {
		d.Schema = t.codec.Schema()
	}
	if t.timed && len(t.extents) > 0 {
		span := t.extents[0].span
		for _, p := range t.extents {
			span = span.Hull(p.span)
		}
		d.LogSpan, d.ExactSpan = &span, t.rowsBefore == 0
	}
	return d
}
