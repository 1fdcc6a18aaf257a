// Package dataflash decodes ArduPilot's binary logs. Each message type that occurs is a
// topic, with the values and units that pymavlink gives.
//
// A message is two sync bytes, a type and a body of fixed length. FMT messages define the
// types, and FMTU, UNIT and MULT messages their units, anywhere in the file.
package dataflash

import (
	"bytes"

	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

const (
	syncWord   = "\xa3\x95"
	headerSize = len(syncWord) + 1
	// A log starts with a FMT message.
	magic = syncWord + "\x80"
)

// New returns the decoder of the format "dataflash".
func New() sdk.Decoder {
	return record.New(sdk.Descriptor{
		Name:         "dataflash",
		Version:      "1",
		Summary:      "ArduPilot DataFlash logs",
		Extensions:   []string{".bin"},
		Magic:        []string{magic},
		Probe:        probe,
		Capabilities: []sdk.Capability{sdk.CanResume},
	}, readLog)
}

// probe declines the firmware images and point clouds that are named .bin too. A log whose
// first bytes are damaged still has definitions, and is left to fail aloud.
func probe(_ string, head []byte) sdk.Verdict {
	if bytes.HasPrefix(head, []byte(magic)) || bytes.Count(head, []byte(magic)) >= 3 {
		return sdk.Unsure
	}
	return sdk.NotMine
}

// A reader is one pass over a log.
type reader struct {
	log  *record.Log
	size int64
	state
	byType [256]*layout
	// topics has the layouts with rows, by their topics' names.
	topics map[string]*layout
}

func readLog(log *record.Log) error {
	r := &reader{
		log: log, size: log.Source().Size(), topics: map[string]*layout{},
		state: state{Units: map[byte]string{}, Multipliers: map[byte]float64{}},
	}
	r.byType[fmtType] = newLayout(fmtDefinition)
	log.RestartableWith(r.save, r.restore)
	defer r.describeTopics() // Units come after the first rows of some topics.
	for log.Next() {
		if err := r.readMessage(); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readMessage() error {
	start := r.log.Offset()
	header, err := r.log.Peek(headerSize)
	if err != nil {
		return err
	}
	l := r.layoutAt(header)
	if l == nil {
		return r.resynchronise()
	}
	// The next sync word is not waited for: it would hold back the last row of a growing log.
	ahead, err := r.log.Peek(max(l.length, int(min(int64(l.length+len(syncWord)), r.size-start))))
	if err != nil {
		return err
	}
	if len(ahead) >= l.length && !startsMessage(ahead[l.length:]) && r.isTorn(l) {
		return r.resynchronise()
	}
	message, err := r.log.Bytes(l.length)
	if err != nil {
		return err
	}
	body := message[headerSize:]
	if l.topic == nil {
		r.openTopic(l)
	}
	r.Clock.advance(l, body)
	l.topic.Add(r.Clock.Now, body)
	if l.learn != nil {
		l.learn(r, body)
	}
	return nil
}

// layoutAt returns the layout of the message that b starts with, or nil.
func (r *reader) layoutAt(b []byte) *layout {
	if len(b) < headerSize || string(b[:len(syncWord)]) != syncWord {
		return nil
	}
	return r.byType[b[len(syncWord)]]
}
