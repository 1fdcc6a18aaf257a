package chunked

import (
	"slices"
	"sync"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
)

// A route says where a channel's messages belong, among the topics of a pass.
type route struct{ topic, variant int }

// routesOf relies on readable topics having no channel in common.
func routesOf(topics []*topic) map[uint32]route {
	routes := map[uint32]route{}
	for i, t := range topics {
		for channel, variant := range t.channels {
			routes[channel] = route{i, variant}
		}
	}
	return routes
}

// A gatherer sorts the messages of one chunk at a time by topic.
type gatherer struct {
	*file
	routes map[uint32]route

	// These are valid until release.
	at      chunkRead
	records container.Buffer
	buffers []topicBuffer
	// borrowed is from messageLists.
	borrowed *[]sdk.Message
}

// messageLists serves the reads of one topic, so that each small file need not allocate its own.
var messageLists = sync.Pool{New: func() any { return new([]sdk.Message) }}

// A topicBuffer holds one topic's messages from a chunk.
type topicBuffer struct {
	// rows are those that the index promises. They are empty if the topic is not wanted here.
	rows     scan.Range
	messages []sdk.Message
	runs     []run
	// unusual is set if a message needs more than decoding.
	unusual bool
}

// A run is consecutive messages of one variant, from start to the next run.
type run struct{ variant, start int }

func newGatherer(f *file, topics []*topic) *gatherer {
	return &gatherer{file: f, routes: routesOf(topics), buffers: make([]topicBuffer, len(topics))}
}

// A loader returns records that hold at least the selected messages of a chunk.
type loader func(*gatherer, chunkRead) (container.Buffer, error)

// gather loads a chunk, and fills the buffer of each selected topic.
func (g *gatherer) gather(s chunkRead, load loader) error {
	records, err := load(g, s)
	if err != nil {
		return err
	}
	g.at, g.records = s, records
	if len(g.buffers) == 1 {
		g.borrowed = messageLists.Get().(*[]sdk.Message)
		g.buffers[0].messages = *g.borrowed
	}
	const minRecordBytes = 31 // Against an index that promises more than can be there.
	room := uint64(len(records.Data) / minRecordBytes)
	for _, selected := range s.selections {
		p, expected := &g.buffers[selected.topic], min(selected.rows.Len(), room)
		p.rows, p.messages, room = selected.rows, slices.Grow(p.messages, int(expected)), room-expected
	}
	if err := g.walk(); s.Form != container.Cut {
		return err
	}
	return nil
}

func (g *gatherer) load(s chunkRead) (container.Buffer, error) {
	if s.Damage != nil {
		return container.Buffer{}, s.Damage
	}
	selector, ok := g.reader.(container.Selector)
	if !ok {
		return g.reader.Records(s.Chunk)
	}
	return selector.RecordsOf(s.Chunk, func(channel uint32) bool {
		to, ok := g.routes[channel]
		return ok && slices.ContainsFunc(s.selections, func(own selection) bool { return own.topic == to.topic })
	})
}

func (g *gatherer) walk() error {
	// Neighbours mostly share a channel, which saves looking it up.
	lastChannel, offset := int64(-1), g.at.Offset
	var p *topicBuffer
	return g.reader.Walk(g.records.Data, func(channel, sequence uint32, logTime, publishTime int64, data []byte) {
		if int64(channel) != lastChannel {
			lastChannel, p = int64(channel), g.bufferFor(channel)
		}
		if p == nil {
			return
		}
		if logTime|publishTime < 0 || int64(len(data)) > g.bytes.Limits.RecordBytes || container.IsZstd(data) {
			p.unusual = true
		}
		// Appending a literal would build it on the stack first, which takes twice as long.
		n := len(p.messages)
		p.messages = slices.Grow(p.messages, 1)[:n+1]
		m := &p.messages[n]
		m.Row, m.LogTime, m.PublishTime, m.Offset = p.rows.Start+uint64(n), logTime, publishTime, offset
		m.Data, m.Channel, m.Sequence = data, channel, sequence
	})
}

// bufferFor returns the buffer for a channel's next messages, or nil if none wants them.
func (g *gatherer) bufferFor(channel uint32) *topicBuffer {
	to, ok := g.routes[channel]
	if !ok || g.buffers[to.topic].rows.Len() == 0 {
		return nil
	}
	p := &g.buffers[to.topic]
	if len(p.runs) == 0 || p.runs[len(p.runs)-1].variant != to.variant {
		p.runs = append(p.runs, run{to.variant, len(p.messages)})
	}
	return p
}

// check returns a damage error if the message count differs from the index's.
func (p *topicBuffer) check(name string) error {
	if uint64(len(p.messages)) != p.rows.Len() {
		return container.Damaged("it holds %d messages of %s where the index says %d", len(p.messages), name, p.rows.Len())
	}
	return nil
}

func (g *gatherer) release() {
	g.records.Free()
	for _, selected := range g.at.selections {
		p := &g.buffers[selected.topic]
		// Topics that take turns at filling chunks must not each keep room for a whole one.
		const maxKept = 1 << 20
		if len(g.buffers) > 1 && cap(p.messages) > maxKept/len(g.buffers) {
			p.messages = nil
		}
		*p = topicBuffer{messages: p.messages[:0], runs: p.runs[:0]}
	}
	if g.borrowed != nil {
		*g.borrowed, g.buffers[0].messages = g.buffers[0].messages, nil
		messageLists.Put(g.borrowed)
		g.borrowed = nil
	}
	g.at, g.records = chunkRead{}, container.Buffer{}
}
