package record

import (
	"cmp"
	"reflect"
	"strings"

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

	// Only the first pass finds these.
	typeName, encoding string
	codecs             []codecFrom
	err                error
	span               scan.Window
	unsorted           bool

	// reading is set on the topics that a read is for.
	reading *reading
}

// A codecFrom is the codec of the rows from one on.
type codecFrom struct {
	codec.Type
	row uint64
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
func (t *topic) refuse(err error) { t.err = cmp.Or(t.err, err) }

// add counts a row, and reports whether a read wants its values.
func (t *topic) add(time int64) bool {
	switch {
	case t.log.err != nil:
		return false
	case t.reading != nil:
		return t.reading.wants(time)
	case t.rows == 0:
		t.span = scan.Window{Start: time, End: time}
	case time >= t.span.End:
		t.span.End = time
	default:
		t.span.Start, t.unsorted = min(t.span.Start, time), true
	}
	t.rows++
	return false
}

func (t *topic) describe() sdk.Topic {
	d := sdk.Topic{Name: t.name, Type: t.typeName, Encoding: t.encoding, Rows: new(t.rows), HasLogTime: true}
	if t.rows > 0 {
		d.LogSpan, d.ExactSpan = new(t.span), true
	}
	switch {
	case t.err != nil:
		cause := fault.From(t.err, fault.UnsupportedEncoding)
		d.Err = fault.New(cause.Kind, "%s cannot be decoded: %s", t.name, cause.Message)
	case len(t.codecs) == 0:
		d.Err = fault.New(fault.UnsupportedEncoding, "%s cannot be decoded: the decoder found no schema for it, and never called SetCodec", t.name)
	default:
		d.Schema = t.codecs[0].Schema()
	}
	return d
}

// Describe names the topic's message type and its encoding, for `unspool topics`.
func (t *topic) Describe(typeName, encoding string) { t.typeName, t.encoding = typeName, encoding }

// A PayloadTopic takes rows as encoded messages.
type PayloadTopic struct{ *topic }

// Payloads returns the topic of that name, and declares it if it is new. That may
// happen anywhere in the file. Keeping the result saves a look-up per record.
func (l *Log) Payloads(name string) *PayloadTopic {
	t := l.topic(name)
	p, ok := t.handle.(*PayloadTopic)
	if !ok {
		p = &PayloadTopic{t}
		t.claim(p)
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
	last := len(p.codecs) - 1
	switch {
	case !p.log.Listing() || p.err != nil:
	case err != nil:
		p.refuse(err)
	case messages == nil:
	case last < 0:
		p.codecs = []codecFrom{{messages, 0}}
	case reflect.ValueOf(messages).Comparable() && messages == p.codecs[last].Type:
	case !messages.Schema().Equal(p.codecs[last].Schema()):
		p.refuse(fault.New(fault.AmbiguousTopic, "its schema changes at row %d; the decoder should give each schema a topic of its own", p.rows))
	case p.codecs[last].row == p.rows:
		p.codecs[last].Type = messages
	case len(p.codecs) == maxCodecs:
		p.refuse(fault.New(fault.UnsupportedEncoding, "its codec is set more than %d times; the decoder should parse each schema once", maxCodecs))
	default:
		p.codecs = append(p.codecs, codecFrom{messages, p.rows})
	}
}

// Add appends a row with its log time in nanoseconds. The caller may reuse payload.
// One that does not fit the codec is damage to that row alone.
func (p *PayloadTopic) Add(time int64, payload []byte) {
	if p.add(time) {
		p.reading.addPayload(time, payload)
	}
}
