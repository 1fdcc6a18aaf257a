package wpilog

import (
	"errors"
	"fmt"
	"strings"

	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/record"
)

// The kinds of control record. The third, which sets metadata, changes no row.
const (
	startEntry  = 0
	finishEntry = 1
)

type entryKey struct{ Name, TypeName string }

type entry struct {
	topic *record.PayloadTopic
	// number is its place in the order of first starts.
	number int
	// defines names the schema that the entry's records hold, such as struct:Pose2d.
	defines string
}

// entries follows which entry each ID stands for, as the log starts and finishes them.
type entries struct {
	log     *record.Log
	active  map[uint32]*entry
	known   map[entryKey]*entry
	order   []entryKey
	uses    map[string]int // of each topic name
	schemas *schemas
}

func newEntries(log *record.Log) *entries {
	return &entries{log, map[uint32]*entry{}, map[entryKey]*entry{}, nil, map[string]int{}, newSchemas(log.Limits())}
}

func (e *entries) control(payload []byte) {
	kind := payload[0]
	if kind != startEntry && kind != finishEntry {
		return
	}
	if len(payload) < 5 {
		e.log.Warn(errors.New("a control record has no entry ID"))
		return
	}
	id := uint32(unsigned(payload[1:5]))
	if delete(e.active, id); kind == finishEntry {
		return
	}
	name, rest, _ := cutText(payload[5:])
	typeName, _, ok := cutText(rest)
	if !ok {
		e.log.Warn(fmt.Errorf("the record that starts entry %d lacks its name or type", id))
		return
	}
	e.active[id] = e.start(entryKey{strings.ToValidUTF8(string(name), "\uFFFD"), string(typeName)})
}

// start continues the topic of an entry that comes back under any ID. If it comes back
// with another type, that is a new topic, NAME#2.
func (e *entries) start(key entryKey) *entry {
	if known := e.known[key]; known != nil {
		return known
	}
	name := key.Name
	for e.uses[name] > 0 {
		e.uses[key.Name]++
		name = fmt.Sprintf("%s#%d", key.Name, e.uses[key.Name])
	}
	e.uses[name] = 1
	started := &entry{topic: e.log.Payloads(name), number: len(e.order)}
	started.topic.Describe(key.TypeName, "wpilog")
	if key.TypeName == "structschema" || key.TypeName == "proto:FileDescriptorProto" {
		_, started.defines, _ = strings.Cut(key.Name, ".schema/")
	}
	e.known[key], e.order = started, append(e.order, key)
	return started
}

func (e *entries) add(id uint32, time int64, payload []byte) {
	active := e.active[id]
	if active == nil {
		e.log.Warn(fmt.Errorf("a record belongs to entry %d, which is not started", id))
		return
	}
	if active.defines != "" {
		e.schemas.define(active.defines, payload)
	}
	active.topic.Add(time, payload)
}

func (e *entries) setCodecs(raw bool) {
	if !e.log.Listing() {
		return
	}
	for key, known := range e.known {
		if raw {
			known.topic.SetCodec(codec.Raw(), nil)
		} else {
			known.topic.SetCodec(e.schemas.codecOf(key.TypeName))
		}
	}
}
