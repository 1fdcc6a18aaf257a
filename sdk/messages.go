package sdk

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
)

// A Message is one encoded row of a topic, with its row number and times.
type Message struct {
	Row                  uint64
	LogTime, PublishTime int64
	// Offset is where in the file the message, or the chunk that holds it, starts.
	Offset int64
	Data   []byte
	// Channel is a [Channel.ID], and Sequence the writer's counter or zero. Only a request for
	// payloads uses them.
	Channel, Sequence uint32
}

// A MessageWriter turns encoded messages into batches. It leaves out those that
// the request does not want, sizes the batches, and reports messages that do not
// fit their type as damage. It is not safe for concurrent use.
type MessageWriter struct {
	req     *Request
	program codec.Program

	values                     *column.Table
	rows, logTime, publishTime *column.Builder
	sized                      bool

	// The wanted messages that are about to be decoded, and their payloads.
	wanted   []Message
	payloads [][]byte
	// The current run of messages that did not fit, and the first one's fault.
	misfits int
	misfit  *fault.Error
}

// A step of this many messages stays in the processor's cache while a program
// passes over it once per column.
const messagesPerStep = 256

// NewMessageWriter returns a writer for a program compiled for req.Fields. After
// a Flush it can serve another job of the same read, which saves regrowing its
// buffers. A request for payloads needs no program.
func NewMessageWriter(req *Request, program codec.Program) *MessageWriter {
	if req.Payloads {
		program = payloadProgram{arrow.NewSchema(req.Fields.Apply(PayloadSchema().Fields()), nil)}
	}
	return &MessageWriter{
		req:         req,
		program:     program,
		values:      column.NewTable(program.Schema()),
		rows:        column.NewBuilder(arrow.PrimitiveTypes.Uint64),
		logTime:     column.NewBuilder(arrow.PrimitiveTypes.Int64),
		publishTime: column.NewBuilder(arrow.PrimitiveTypes.Int64),
	}
}

// Write decodes messages, whose row numbers rise, and sends each batch that
// fills. It keeps no reference to them. Many messages per call are faster than
// one.
func (w *MessageWriter) Write(out Sink, messages []Message) error {
	for len(messages) > 0 {
		var step []Message
		step, messages = w.takeStep(messages)
		if err := w.decodeStep(out, step); err != nil {
			return err
		}
		if w.values.Root().Size()+16*w.rows.Len() >= w.req.BatchSize() || w.misfits >= 16*messagesPerStep {
			if err := w.Flush(out); err != nil {
				return err
			}
		} else if !w.sized && w.rows.Len() > 0 && !w.skipsRows() {
			w.sizeFirstBatch(len(messages))
		}
	}
	return nil
}

// sizeFirstBatch makes room for the messages to come, which saves doubling every buffer several
// times. Later batches start at the size of the one before.
func (w *MessageWriter) sizeFirstBatch(messages int) {
	rowBytes := w.values.Root().Size()/w.rows.Len() + 16
	more := min(messages, w.req.BatchSize()/rowBytes-w.rows.Len())
	for _, b := range []*column.Builder{w.values.Root(), w.rows, w.logTime, w.publishTime} {
		b.Grow(more)
	}
	w.sized = true
}

func (w *MessageWriter) skipsRows() bool { return w.req.Window != nil || !w.req.Rows.IsAll() }

// Flush sends what Write has held back. Call it before warning out of anything
// else, and at the end.
func (w *MessageWriter) Flush(out Sink) error {
	if err := w.sendBatch(out); err != nil {
		return err
	}
	return w.sendMisfits(out)
}

// takeStep returns the first wanted messages, whose payloads it collects, and the rest.
func (w *MessageWriter) takeStep(messages []Message) (step, rest []Message) {
	if w.skipsRows() {
		return w.takeWanted(messages)
	}
	n, room := min(len(messages), messagesPerStep), w.req.BatchSize()/4
	payloads := slices.Grow(w.payloads[:0], n)[:n]
	for i := range payloads {
		payloads[i] = messages[i].Data
		if room -= len(payloads[i]); room <= 0 {
			n = i + 1
			break
		}
	}
	w.payloads = payloads[:n]
	return messages[:n], messages[n:]
}

// takeWanted is takeStep for a request that leaves rows out.
func (w *MessageWriter) takeWanted(messages []Message) (step, rest []Message) {
	w.wanted, w.payloads = w.wanted[:0], w.payloads[:0]
	room := w.req.BatchSize() / 4
	for i := range messages {
		m := &messages[i]
		if !w.req.Wants(m.Row, m.LogTime, m.PublishTime) {
			continue
		}
		w.wanted, w.payloads = append(w.wanted, *m), append(w.payloads, m.Data)
		if room -= len(m.Data); room <= 0 || len(w.wanted) == messagesPerStep {
			return w.wanted, messages[i+1:]
		}
	}
	return w.wanted, nil
}

func (w *MessageWriter) decodeStep(out Sink, wanted []Message) error {
	payloads := w.payloads
	for len(wanted) > 0 {
		n, decodeErr := w.program.Decode(w.values, payloads)
		if n > 0 {
			if err := w.sendMisfits(out); err != nil {
				return err
			}
			w.appendRowsAndTimes(wanted[:n])
		}
		if decodeErr == nil {
			break
		}
		if err := w.addMisfit(out, &wanted[n], decodeErr); err != nil {
			return err
		}
		wanted, payloads = wanted[n+1:], payloads[n+1:]
	}
	return nil
}

func (w *MessageWriter) appendRowsAndTimes(messages []Message) {
	rows := column.Extend[uint64](w.rows, len(messages))
	for i := range messages {
		rows[i] = messages[i].Row
	}
	if p, ok := w.program.(payloadProgram); ok {
		p.appendOrigins(w.values, messages)
	}
	if w.req.LogTime {
		times := column.Extend[int64](w.logTime, len(messages))
		for i := range messages {
			times[i] = messages[i].LogTime
		}
	}
	if w.req.PublishTime {
		times := column.Extend[int64](w.publishTime, len(messages))
		for i := range messages {
			times[i] = messages[i].PublishTime
		}
	}
}

func (w *MessageWriter) addMisfit(out Sink, m *Message, cause error) error {
	// The rows before it go first, so that a failure comes at the same row however
	// large the batches are.
	if err := w.sendBatch(out); err != nil {
		return err
	}
	if f := fault.From(cause, fault.CorruptFile); f.Kind != fault.CorruptFile {
		if err := w.sendMisfits(out); err != nil {
			return err
		}
		return fault.New(f.Kind, "row %d of %s: %s", m.Row, w.req.Topic, f.Message).AtRow(m.Row).AtOffset(m.Offset)
	}
	if w.misfits++; w.misfits == 1 {
		w.misfit = fault.New(fault.CorruptFile, "row %d of %s does not fit its schema: %v", m.Row, w.req.Topic, cause).
			AtRow(m.Row).AtOffset(m.Offset)
	}
	return nil
}

func (w *MessageWriter) sendMisfits(out Sink) error {
	if w.misfits == 0 {
		return nil
	}
	warning := w.misfit
	if w.misfits > 1 {
		warning.Message += fmt.Sprintf("; nor do the %d after it", w.misfits-1)
	}
	w.misfits, w.misfit = 0, nil
	return out.Warn(warning)
}

func (w *MessageWriter) sendBatch(out Sink) error {
	if w.rows.Len() == 0 {
		return nil
	}
	warnings := w.batchWarnings()
	batch := scan.Batch{Values: w.values.Finish(), RowNumbers: w.rows.Finish().(*array.Uint64)}
	if w.req.LogTime {
		batch.LogTime = w.logTime.Finish().(*array.Int64)
	}
	if w.req.PublishTime {
		batch.PublishTime = w.publishTime.Finish().(*array.Int64)
	}
	for _, warning := range warnings {
		if err := out.Warn(warning); err != nil {
			batch.Release()
			return err
		}
	}
	return out.Write(batch)
}

func (w *MessageWriter) batchWarnings() (warnings []*fault.Error) {
	if w.values.Repaired() > 0 {
		warnings = append(warnings,
			fault.New(fault.InvalidText, "%s has strings that are not UTF-8; their invalid bytes became U+FFFD", w.req.Topic))
	}
	if noted := w.values.Warning(); noted != nil {
		warnings = append(warnings, fault.From(fmt.Errorf("%s: %w", w.req.Topic, noted), fault.UnreadFields))
	}
	return warnings
}
