package ulog

import (
	"sort"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

// An index is what the walk at open has learnt. It does not change afterwards.
type index struct {
	topics    []*topic
	named     map[string]*topic
	stretches []stretch
	// moments give the time of the messages that store none.
	moments []moment
	// dataStart is where the definitions end.
	dataStart int64
	// began is the header's time.
	began int64
}

// A stretch is a run of whole messages, in which each message id has one meaning.
type stretch struct {
	start, end int64
	// damage, if set, lies just before start. It may have cost any topic some rows.
	damage *fault.Error
}

// A moment is the log's time from an offset on.
type moment struct{ offset, time int64 }

func (x *index) timeAt(offset int64) int64 {
	after := sort.Search(len(x.moments), func(i int) bool { return x.moments[i].offset > offset })
	return x.moments[after-1].time
}

// A topic is one instance of a format, or one kind of event.
type topic struct {
	name, typeName string
	codec          codec.Type
	err            error
	timed          bool
	// layout is nil for events, and for a format that cannot be used.
	layout *layout
	// claims are the message ids that have stood for this topic.
	claims []claim
	parts  []part
	// rowsBefore are those before the position from which a growing file was opened.
	rowsBefore uint64
	// lastTime is that of the latest row so far, during the walk.
	lastTime int64
}

// A claim gives a message id to a topic, within a range of stretches.
type claim struct {
	id        uint16
	stretches *scan.Range
}

// A part is the rows that a topic has in one stretch.
type part struct {
	stretch int
	rows    scan.Range
	span    scan.Window
}

func (t *topic) rows() uint64 {
	if len(t.parts) == 0 {
		return t.rowsBefore
	}
	return t.parts[len(t.parts)-1].rows.End
}

func (t *topic) addRow(stretch int, time int64) {
	if last := len(t.parts) - 1; last >= 0 && t.parts[last].stretch == stretch {
		p := &t.parts[last]
		p.rows.End++
		p.span = scan.Window{Start: min(p.span.Start, time), End: max(p.span.End, time)}
	} else {
		t.parts = append(t.parts, part{stretch, scan.Range{Start: t.rows(), End: t.rows() + 1}, scan.Window{Start: time, End: time}})
	}
	t.lastTime = time
}

func (t *topic) describe() sdk.Topic {
	d := sdk.Topic{Name: t.name, Type: t.typeName, Encoding: "ulog", Err: t.err, Rows: new(t.rows()), HasLogTime: t.timed}
	if t.err == nil {
		d.Schema = t.codec.Schema()
	}
	if t.timed && len(t.parts) > 0 {
		span := t.parts[0].span
		for _, p := range t.parts {
			span = scan.Window{Start: min(span.Start, p.span.Start), End: max(span.End, p.span.End)}
		}
		d.LogSpan, d.ExactSpan = &span, t.rowsBefore == 0
	}
	return d
}
