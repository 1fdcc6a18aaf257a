package ulog

import (
	"sort"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// A worker decodes segments for one job at a time, and keeps its buffers between them.
type worker struct {
	*pass
	// buffers are by request, and made when first needed.
	buffers []*topicBuffer
	// byID and byKind point to the buffers that want the current segment's messages.
	byID   []*topicBuffer
	byKind [256]*topicBuffer
}

// A topicBuffer holds one topic's messages from the current segment, and their writer.
type topicBuffer struct {
	*extent
	layout   *layout
	messages []sdk.Message
	sieve    *sdk.Sieve
	writer   *sdk.MessageWriter
}

func newWorker(p *pass) *worker { return &worker{pass: p, buffers: make([]*topicBuffer, len(p.reqs))} }

func (w *worker) decode(outs []sdk.Sink, at segmentRead) error {
	if w.segments[at.segment].damage != nil {
		if err := w.warn(outs, at.segment); err != nil {
			return err
		}
	}
	return w.load(at, func(request int, p *topicBuffer) error {
		return p.writer.Write(outs[request], p.sieve.Keep(p.messages))
	})
}

// load passes on each selection's messages, which are valid during that call.
func (w *worker) load(at segmentRead, use func(request int, p *topicBuffer) error) error {
	if at.selections == nil {
		return nil
	}
	s := &w.segments[at.segment]
	data := column.Alloc(int(s.end - s.start))
	defer column.Free(data)
	if err := sdk.ReadFull(w.src, data, s.start); err != nil {
		return err
	}
	w.route(at)
	w.distribute(data, s.start)
	for _, selected := range at.selections {
		p := w.buffers[selected.request]
		if uint64(len(p.messages)) != p.rows.Len() {
			return fault.New(fault.SourceChanged, "the file has changed since it was opened; read it again").AtOffset(s.start)
		}
		if err := use(selected.request, p); err != nil {
			return err
		}
		// Topics that take turns at filling segments must not each keep room for a whole one.
		if len(w.buffers) > 1 && cap(p.messages) > (1<<20)/len(w.buffers) {
			p.messages = nil
		}
	}
	return nil
}

// route prepares an empty buffer for each selection, and maps its message ids to it.
func (w *worker) route(at segmentRead) {
	clear(w.byID)
	clear(w.byKind[:])
	for _, selected := range at.selections {
		t, req := w.wanted[selected.request], w.reqs[selected.request]
		if w.buffers[selected.request] == nil {
			w.buffers[selected.request] = &topicBuffer{
				layout: t.layout, sieve: sdk.NewSieve(req, t.codec), writer: sdk.NewMessageWriter(req, w.programs[selected.request]),
			}
		}
		p := w.buffers[selected.request]
		p.extent, p.messages = selected.extent, p.messages[:0]
		if e, ok := t.codec.(*event); ok {
			for _, kind := range []byte(e.kinds) {
				w.byKind[kind] = p
			}
		}
		for _, c := range t.bindings {
			if here := uint64(at.segment); c.segments.Start <= here && here < c.segments.End {
				w.byID = append(w.byID, make([]*topicBuffer, max(0, int(c.id)+1-len(w.byID)))...)
				w.byID[c.id] = p
			}
		}
	}
}

// distribute sorts the messages of a segment, which starts at offset, into the buffers.
func (w *worker) distribute(data []byte, offset int64) {
	for m := firstMessage(data); m != nil; m = firstMessage(data) {
		if m.kind() != dataKind {
			w.dealEvent(m, offset)
		} else if len(m) >= valuesStart && int(m.id()) < len(w.byID) && w.byID[m.id()] != nil {
			p := w.byID[m.id()]
			time, fits := p.layout.timeOf(m[valuesStart:])
			if !fits {
				time = p.span.Start
			}
			p.add(m[valuesStart:], offset, time)
		}
		data, offset = data[len(m):], offset+int64(len(m))
	}
}

func (w *worker) dealEvent(m message, offset int64) {
	p := w.byKind[m.kind()]
	if p == nil {
		return
	}
	time, stored := m.storedTime()
	if !stored {
		time = w.timeAt(offset)
	}
	if m.kind() == parameterKind && offset >= w.dataStart {
		m[2] = changeKind
	}
	p.add(m, offset, time)
}

func (p *topicBuffer) add(data []byte, offset, time int64) {
	p.messages = append(p.messages, sdk.Message{Row: p.rows.Start + uint64(len(p.messages)), LogTime: time, Offset: offset, Data: data})
}

// warn tells each topic of the damage before a segment.
func (w *worker) warn(outs []sdk.Sink, segment int) error {
	if err := w.flush(outs); err != nil {
		return err
	}
	damage := w.segments[segment].damage
	for request, t := range w.wanted {
		row := t.rows()
		if next := sort.Search(len(t.extents), func(i int) bool { return t.extents[i].segment >= segment }); next < len(t.extents) {
			row = t.extents[next].rows.Start
		}
		loss := fault.New(fault.CorruptFile, "%s; any rows of %s there are lost, and rows from %d on are numbered as if there were none",
			damage.Message, t.name, row)
		if err := outs[request].Warn(loss.AtOffset(*damage.Offset).AtRow(row)); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) flush(outs []sdk.Sink) error {
	for request, p := range w.buffers {
		if p == nil {
			continue
		}
		if err := p.writer.Flush(outs[request]); err != nil {
			return err
		}
	}
	return nil
}
