package ulog

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A subscription is what a message id means at some point of the walk.
type subscription struct {
	topic *topic
	// segments is shared with the topic's idBinding.
	segments *scan.Range
	// orphaned is set once data has come with this id, and without a subscription.
	orphaned bool
}

func (s *scanner) subscriber(id uint16) *topic {
	if int(id) < len(s.subscriptions) {
		return s.subscriptions[id].topic
	}
	return nil
}

func (s *scanner) subscription(id uint16) *subscription {
	if missing := int(id) + 1 - len(s.subscriptions); missing > 0 {
		s.subscriptions = append(s.subscriptions, make([]subscription, missing)...)
	}
	return &s.subscriptions[id]
}

// subscribe gives an id its meaning. That lasts until the id is used again, so a message
// that ends a subscription changes nothing.
func (s *scanner) subscribe(m message) {
	instance, id, format := m.body()[0], le.Uint16(m.body()[1:]), string(cString(m.body()[3:]))
	t, sub := s.topicOf(format, instance), s.subscription(id)
	if sub.topic == t {
		return
	}
	if sub.topic != nil || sub.orphaned {
		s.startSegment(s.open.end)
	}
	here := uint64(len(s.segments))
	if sub.topic != nil {
		sub.segments.End = here
	}
	*sub = subscription{topic: t, segments: &scan.Range{Start: here, End: math.MaxUint64}}
	t.bindings = append(t.bindings, idBinding{id, sub.segments})
}

func (s *scanner) topicOf(format string, instance byte) *topic {
	name := format
	if instance > 0 {
		name = fmt.Sprintf("%s/%d", format, instance)
	}
	t := s.named[name]
	if t == nil {
		t = s.addTopic(&topic{name: name, typeName: format})
		if l, err := s.formats.layout(format); err != nil {
			t.err = err
		} else {
			t.layout, t.codec, t.timed = l, l, l.timestamp >= 0
		}
	} else if t.typeName != format {
		t.layout, t.err = nil, fault.New(fault.AmbiguousTopic,
			"%s is the name of messages of both %s and %s; rename one in the program that writes the log", name, t.typeName, format)
	}
	return t
}

func (s *scanner) addTopic(t *topic) *topic {
	s.topics, s.named[t.name] = append(s.topics, t), t
	return t
}

func (s *scanner) addEvents() {
	for _, e := range events {
		t := s.addTopic(&topic{name: e.name, typeName: e.typeName, codec: e, timed: true})
		for _, kind := range []byte(e.kinds) {
			s.byKind[kind] = t
		}
	}
}

// reportOrphan reports the first data message of an id that has no subscription.
func (s *scanner) reportOrphan(id uint16) {
	if sub := s.subscription(id); !sub.orphaned {
		sub.orphaned = true
		s.startSegment(s.open.end)
		s.open.damage = fault.New(fault.CorruptFile, "data has the message id %d, which no subscription names", id).AtOffset(s.open.start)
	}
}

// finishTopics sorts the topics, and refuses those whose format was defined again later.
func (s *scanner) finishTopics() {
	slices.SortFunc(s.topics, func(a, b *topic) int { return cmp.Compare(a.name, b.name) })
	if len(s.formats.conflicting) == 0 {
		return
	}
	clear(s.formats.layouts)
	for _, t := range s.topics {
		if t.layout != nil {
			_, t.err = s.formats.layout(t.typeName)
		}
	}
}
