package record

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// Rows wait until there is a step of them, since columns fill faster in runs.
const (
	stepRows  = 256
	stepBytes = 64 << 10
)

// A reading takes the rows of one topic from a pass to a sink. It serves one job after another.
type reading struct {
	selection *selection
	log       *Log
	req       *sdk.Request
	out       sdk.Sink

	// next is the number of the coming row, and no row from end on is wanted.
	next, end uint64
	ranges    []scan.Range // of wanted rows, without those that are behind
	window    *scan.Window
	sorted    bool
	// The rows from next to plainEnd are wanted, and change nothing but next.
	plainEnd uint64

	// The writer has the codec of that index, which covers the rows before codecEnd.
	codec    int
	codecEnd uint64
	writer   *sdk.MessageWriter
	step     []sdk.Message
	copies   []byte // of the step's payloads
	// err is the failure of the sink or the writer, which is passed on as it is.
	err error
}

func newReading(s *selection) *reading {
	return &reading{selection: s, req: s.req, window: s.req.Window, sorted: !s.topic.unsorted, step: make([]sdk.Message, 0, stepRows)}
}

// begin prepares for a pass that meets those rows first, of which some are wanted.
func (r *reading) begin(log *Log, rows scan.Range, out sdk.Sink) {
	wanted := r.selection.rows.Intersect(scan.MaskOf(rows))
	r.log, r.out, r.next, r.end, r.ranges, r.codecEnd = log, out, rows.Start, wanted.End(), wanted.Ranges(), 0
	r.plainEnd = 0
	log.readings[r.req.Topic] = r
	log.unfinished++
}

// feed runs the loop once for all of the readings.
func (l *Log) feed(readings []*reading) error {
	failure := l.run()
	if i := slices.IndexFunc(readings, func(r *reading) bool { return r.err != nil }); i >= 0 {
		return readings[i].err
	}
	for _, r := range readings {
		if r.flush(); r.err != nil {
			return r.err
		}
	}
	// A read ends before the damage that the listing met, so this is the restart's doing.
	if failure != nil && l.start.offset > 0 && (failure.Kind == fault.CorruptFile || failure.Kind == fault.TruncatedFile) {
		return l.inconsistent(fmt.Sprintf("failed (%v), as it did not", failure))
	} else if failure != nil {
		return failure
	}
	if i := slices.IndexFunc(readings, func(r *reading) bool { return r.next < r.end }); i >= 0 {
		return l.inconsistent("gave " + readings[i].req.Topic + " fewer rows than")
	}
	return nil
}

// wants numbers a row, and reports whether to add it. It ends the pass at the last
// row that any reading could want.
func (r *reading) wants(time int64) bool {
	row := r.next
	if row == r.end {
		return false
	}
	r.next++
	if r.window != nil && r.sorted && time > r.window.End {
		r.end = r.next
	}
	if r.next == r.end {
		if r.log.unfinished--; r.log.unfinished == 0 {
			_ = r.log.fail(errDone)
		}
	}
	if row >= r.ranges[0].End {
		r.ranges = r.ranges[1:]
	}
	if row < r.ranges[0].Start || r.window != nil && !r.window.Contains(time) {
		return false
	}
	if row >= r.codecEnd {
		r.changeCodec(row)
	}
	if r.window == nil {
		r.plainEnd = min(r.end-1, r.ranges[0].End, r.codecEnd)
	}
	return true
}

func (r *reading) changeCodec(row uint64) {
	unfiltered := *r.req
	unfiltered.Rows, unfiltered.Window = scan.Mask{}, nil
	if r.req.Payloads {
		if r.codecEnd = math.MaxUint64; r.writer == nil {
			r.writer = sdk.NewMessageWriter(&unfiltered, nil)
		}
		return
	}
	codecs := r.selection.codecs
	i := codecIndex(codecs, row)
	if r.codecEnd = math.MaxUint64; i+1 < len(codecs) {
		r.codecEnd = codecs[i+1].row
	}
	if r.writer != nil && i == r.codec {
		return
	}
	r.flush()
	r.writer, r.codec = sdk.NewMessageWriter(&unfiltered, codecs[i].Compile(r.req.Fields)), i
}

func (r *reading) addPayload(time int64, payload []byte) {
	if len(r.copies)+len(payload) > stepBytes {
		// It ends the step, and is decoded before the loop can reuse it.
		r.add(time, payload, false)
		return
	}
	if r.copies == nil {
		r.copies = make([]byte, 0, stepBytes)
	}
	// Reslicing stores only a length, and add is written out here to save a call for each row.
	at, n := len(r.copies), len(r.step)
	r.copies, r.step = r.copies[:at+len(payload)], r.step[:n+1]
	m := &r.step[n]
	m.Row, m.LogTime, m.Offset, m.Data = r.next-1, time, max(r.log.record, 0), r.copies[at:]
	if copy(m.Data, payload); n+1 == stepRows {
		r.writeStep()
	}
}

// add appends the row that wants has just accepted. If it can wait, data must stay as
// it is until the step is empty again.
func (r *reading) add(time int64, data []byte, canWait bool) {
	// Filled in place: building a Message to append is measurably slower.
	r.step = r.step[:len(r.step)+1]
	m := &r.step[len(r.step)-1]
	m.Row, m.LogTime, m.Offset, m.Data = r.next-1, time, max(r.log.record, 0), data
	if !canWait || len(r.step) == stepRows {
		r.writeStep()
	}
}

func (r *reading) writeStep() {
	if r.err == nil {
		r.err = r.writer.Write(r.out, r.step)
	}
	r.step, r.copies = r.step[:0], r.copies[:0]
	if r.err != nil {
		_ = r.log.fail(r.err)
	}
}

func (r *reading) flush() {
	if r.writer == nil {
		return
	}
	if r.writeStep(); r.err == nil {
		r.err = r.writer.Flush(r.out)
	}
}

// A cancelableSink ends a read at its next batch. The log looks at the context only
// when it reads on in the file.
type cancelableSink struct {
	sdk.Sink
	ctx context.Context
}

func (s cancelableSink) Write(batch scan.Batch) error {
	if s.ctx.Err() != nil {
		batch.Release()
		return canceled(s.ctx)
	}
	return s.Sink.Write(batch)
}
