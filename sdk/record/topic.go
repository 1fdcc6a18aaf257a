package record

import (
	"errors"
	"reflect"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

// A topic is what one pass knows of the rows of one name.
type topic struct {
	log  *Log
	name string
	// handle is the *PayloadTopic or *StructTopic that the loop was given first.
	handle any
	rows   uint64

	// Only the listing finds these, and the kept index stores them.
	typeName, encoding string
	schema             *arrow.Schema
	codecs             []codecFrom
	err                error
	untimed, unsorted  bool
	parts              []part
	// hasPayloads is set for a PayloadTopic, and channel once it has been given one.
	hasPayloads bool
	channel     *sdk.Channel
	// firstRow is the first that a growing file offers.
	firstRow uint64

	// errIsLate is set if err came after the last record.
	errIsLate bool
	// rowsBefore counts the rows before the latest point, and span bounds those since.
	rowsBefore uint64
	span       scan.Window

	// reading is set on the topics that a read is for.
	reading *reading
}

// topic returns the topic of that name, and declares it if it is new.
func (l *Log) topic(name string) *topic {
	if t := l.byName[name]; t != nil {
		return t
	}
	// Names travel as UTF-8, and a request must find what the listing gave.
	if valid := strings.ToValidUTF8(name, "\uFFFD"); valid != name {
		return l.topic(valid)
	}
	t := &topic{log: l, name: strings.Clone(name)}
	if limit := l.Limits().Columns; len(l.topics) >= limit {
		_ = l.fail(fault.New(fault.LimitExceeded, "the file has more than %d topics; raise --max-columns", limit))
	}
	if l.err != nil {
		return t
	}
	t.reading = l.readings[name]
	l.topics, l.byName[t.name] = append(l.topics, t), t
	return t
}

// claim makes handle the topic's own. It is false if the topic has one of another type.
func (t *topic) claim(handle any) bool {
	if t.handle != nil {
		t.refuse(fault.New(fault.AmbiguousTopic, "the decoder declares it with two types; each needs a name of its own"))
		return false
	}
	t.handle = handle
	return true
}

// refuse makes the topic unreadable, and leaves the others alone.
func (t *topic) refuse(err error) {
	if t.err == nil {
		t.err, t.errIsLate = err, t.log.ended
	}
}

// add counts a row, and reports whether a read wants its values.
func (t *topic) add(time int64) bool {
	switch {
	case t.log.muted:
		return false
	case t.reading != nil:
		return t.reading.wants(time)
	case t.rows == t.rowsBefore:
		t.span, t.log.active = scan.Window{Start: time, End: time}, append(t.log.active, t)
	case time >= t.span.End:
		t.span.End = time
	default:
		t.span.Start, t.unsorted = min(t.span.Start, time), true
	}
	t.rows++
	return false
}

// rowsOf returns the rows of one of the parts.
func (t *topic) rowsOf(part int) scan.Range {
	if part == 0 {
		return scan.Range{End: t.parts[0].End}
	}
	return scan.Range{Start: t.parts[part-1].End, End: t.parts[part].End}
}

// wholeSpan is for a listed topic with rows.
func (t *topic) wholeSpan() scan.Window {
	span := t.parts[0].Span
	for _, p := range t.parts {
		span = scan.Window{Start: min(span.Start, p.Span.Start), End: max(span.End, p.Span.End)}
	}
	return span
}

func (t *topic) describe() sdk.Topic {
	d := sdk.Topic{Name: t.name, Type: t.typeName, Encoding: t.encoding, Rows: new(t.rows), HasLogTime: !t.untimed}
	if t.rows > 0 && !t.untimed {
		d.LogSpan, d.ExactSpan = new(t.wholeSpan()), true
	}
	switch {
	case t.err != nil:
		cause := fault.From(t.err, fault.UnsupportedEncoding)
		d.Err = fault.New(cause.Kind, "%s cannot be decoded: %s", t.name, cause.Message)
	case len(t.codecs) == 0:
		d.Err = fault.New(fault.UnsupportedEncoding, "%s cannot be decoded: the decoder found no schema for it, and never called SetCodec", t.name)
	default:
		d.Schema = t.schema
	}
	return d
}

// Wanted reports whether this pass uses the topic's rows. If not, the loop may pass over its
// records without adding them, also several within one call of [Log.Next].
func (t *topic) Wanted() bool { return t.reading != nil || t.log.Listing() }

// Describe names the topic's message type and its encoding, for `unspool topics`.
func (t *topic) Describe(typeName, encoding string) { t.typeName, t.encoding = typeName, encoding }

// OmitLogTime says that the rows have no log time, so the one given to Add means nothing. As in
// a table, the host then looks for a time column.
func (t *topic) OmitLogTime() { t.untimed = true }

// A PayloadTopic takes rows as encoded messages.
type PayloadTopic struct{ *topic }

// Payloads returns the topic of that name, and declares it if it is new. That may
// happen anywhere in the file. Keeping the result saves a look-up per record.
func (l *Log) Payloads(name string) *PayloadTopic {
	t := l.topic(name)
	p, ok := t.handle.(*PayloadTopic)
	if !ok {
		p = &PayloadTopic{t}
		t.hasPayloads = t.claim(p)
	}
	return p
}

// A topic's codecs are kept for as long as its file is open.
const maxCodecs = 10_000

// SetCodec says how the payloads are decoded. It takes both results of a codec's
// Parse: an error makes this topic unreadable, and no other.
//
// The first call covers the rows before it too, so it may wait for a schema that
// the file stores late; defer it to cover a file that is cut short. A later call
// covers the rows that follow it, and must give the same columns, or the topic is
// ambiguous-topic.
func (p *PayloadTopic) SetCodec(messages codec.Type, err error) {
	last, log := len(p.codecs)-1, p.log
	switch {
	case !log.Listing() || p.err != nil || errors.Is(log.err, errDone):
	case log.inHeader && last >= 0: // The records before the start may have set a later one.
	case err != nil:
		p.refuse(err)
	case messages == nil:
	case last < 0:
		p.schema, p.codecs = messages.Schema(), []codecFrom{p.codecHere(messages, 0)}
	case reflect.ValueOf(messages).Comparable() && messages == p.codecs[last].Type:
	case !sameColumns(messages.Schema(), p.schema):
		p.refuse(fault.New(fault.AmbiguousTopic, "its schema changes at row %d; the decoder should give each schema a topic of its own", p.rows))
	case p.codecs[last].row == p.rows && !log.ended:
		p.codecs[last] = p.codecHere(messages, p.rows)
	case len(p.codecs) == maxCodecs:
		p.refuse(fault.New(fault.UnsupportedEncoding, "its codec is set more than %d times; the decoder should parse each schema once", maxCodecs))
	default:
		p.codecs = append(p.codecs, p.codecHere(messages, p.rows))
	}
}

// Add appends a row with its log time in nanoseconds. The caller may reuse payload.
// One that does not fit the codec is damage to that row alone.
func (p *PayloadTopic) Add(time int64, payload []byte) {
	if r := p.reading; r != nil && r.next < r.plainEnd && !p.log.muted {
		r.next++
		r.addPayload(time, payload)
	} else if p.add(time) {
		p.reading.addPayload(time, payload)
	}
}
