package chunked

import (
	"cmp"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

// A worker decodes chunks for one job at a time, and keeps its buffers between them.
type worker struct {
	*gatherer
	read *read
	// topics are made when they are first needed.
	topics []*topicWorker
}

func (w *worker) decode(outs []sdk.Sink, s chunkRead, load loader) error {
	defer w.release()
	unread := w.gather(s, load)
	if unread != nil && !container.IsDamage(unread) {
		return unread
	}
	for _, selected := range s.selections {
		if w.topics[selected.topic] == nil {
			w.topics[selected.topic] = newTopicWorker(w.read, selected.topic)
		}
		t, out, found := w.topics[selected.topic], outs[selected.topic], &w.buffers[selected.topic]
		var err error
		if damage := cmp.Or(unread, found.check(t.name)); damage != nil {
			err = t.warn(out, topicChunk{s.Chunk, selected.rows}.loss(t.name, damage))
		} else {
			err = t.decode(out, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) flush(outs []sdk.Sink) error {
	for i, t := range w.topics {
		if t == nil {
			continue
		}
		if err := t.writer.Flush(outs[i]); err != nil {
			return err
		}
	}
	return nil
}

// A topicWorker is the part of a worker that decodes one topic's messages.
type topicWorker struct {
	*file
	name     string
	req      *sdk.Request
	variants []*variant
	programs []codec.Program
	sieves   []*sdk.Sieve // by variant, as the programs are; a read of payloads uses neither
	// current is the writer's program, which changes with the variant.
	current struct{ codec.Program }
	writer  *sdk.MessageWriter
	// unwraps is set if a payload that starts as a Zstandard frame must be one.
	unwraps bool
}

func newTopicWorker(r *read, i int) *topicWorker {
	t := r.topics[i]
	w := &topicWorker{file: r.file, name: t.Name, req: r.reqs[i], variants: t.variants}
	if w.req.Payloads {
		w.programs = make([]codec.Program, len(t.variants))
	} else {
		w.programs = r.programs[i]()
		for _, v := range t.variants {
			w.sieves = append(w.sieves, sdk.NewSieve(w.req, v.codec))
		}
	}
	w.current.Program = w.programs[0]
	// A job aims at one batch. With this margin, a slight overshoot does not add a tiny second one.
	roomy := *w.req
	roomy.BatchBytes = w.req.BatchSize() + w.req.BatchSize()/2
	w.writer = sdk.NewMessageWriter(&roomy, &w.current)
	return w
}

func (w *topicWorker) decode(out sdk.Sink, found *topicBuffer) error {
	write := w.writer.Write
	if found.unusual {
		write = w.writeEach
	}
	for i, r := range found.runs {
		end := len(found.messages)
		if i+1 < len(found.runs) {
			end = found.runs[i+1].start
		}
		w.current.Program, w.unwraps = w.programs[r.variant], w.variants[r.variant].MessageEncoding == "cdr" && !w.raw
		messages := found.messages[r.start:end]
		if !found.unusual && !w.req.Payloads {
			messages = w.sieves[r.variant].Keep(messages)
		}
		if err := write(out, messages); err != nil {
			return err
		}
	}
	return nil
}

func (w *topicWorker) warn(out sdk.Sink, warning *fault.Error) error {
	if err := w.writer.Flush(out); err != nil {
		return err
	}
	return out.Warn(warning)
}

// writeEach is the slow path, for chunks in which some message is unusual.
func (w *topicWorker) writeEach(out sdk.Sink, messages []sdk.Message) error {
	for i := range messages {
		m := &messages[i]
		if !w.req.Wants(m.Row, m.LogTime, m.PublishTime) {
			continue
		}
		err := cmp.Or(w.checkTimes(m), w.bytes.CheckRecord(m.Offset, int64(len(m.Data))))
		switch {
		case err != nil:
		case w.unwraps && container.IsZstd(m.Data):
			err = w.writeCompressed(out, messages[i:i+1])
		default:
			err = w.writer.Write(out, messages[i:i+1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkTimes refuses a time that is asked for and does not fit an int64.
func (w *topicWorker) checkTimes(m *sdk.Message) error {
	clock, time := scan.LogTime, m.LogTime
	if !w.req.LogTime || time >= 0 {
		if clock, time = scan.PublishTime, m.PublishTime; !w.req.PublishTime || time >= 0 {
			return nil
		}
	}
	return fault.New(fault.InvalidTimestamp, "row %d of %s has a %s of %d ns, which is too large; choose another clock with --time",
		m.Row, w.name, clock, uint64(time)).AtRow(m.Row).AtOffset(m.Offset)
}

// writeCompressed writes the one message in only.
func (w *topicWorker) writeCompressed(out sdk.Sink, only []sdk.Message) error {
	m := &only[0]
	payload, err := w.bytes.UnpackMessage(m.Offset, m.Data)
	if container.IsDamage(err) {
		return w.warn(out, fault.New(fault.CorruptFile, "row %d of %s is a broken zstd frame: %v", m.Row, w.name, err).
			AtRow(m.Row).AtOffset(m.Offset))
	} else if err != nil {
		return err
	}
	defer payload.Free()
	m.Data = payload.Data
	return w.writer.Write(out, only)
}
