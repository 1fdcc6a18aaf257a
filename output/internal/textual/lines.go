package textual

import (
	"context"
	"io"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/internal/util/guard"
)

const (
	// sampleBytes of a batch's text are encoded first, to learn how long its lines are.
	sampleBytes = 16 << 10
	// pieceBytes is the text that a goroutine aims to encode at a turn. It leaves room
	// in a buffer for lines that are longer than those of the sample.
	pieceBytes = encode.BufferSize / 2
)

// A RowBinder makes the appender of a batch's rows, which gives each without its line break.
type RowBinder func(arrow.RecordBatch) Appender

// A lineEncoder writes a format that has one line per row. It shares the rows of each batch
// among the cores, and has written them all when Write returns.
type lineEncoder struct {
	out     io.Writer
	compile func() RowBinder
	// binders has one for each goroutine so far, since they keep scratch space.
	binders []RowBinder
	// header waits for the first rows, so that a read which fails at once prints nothing.
	header []byte
}

// NewLines returns an encoder that writes a header, and then a line for each row.
func NewLines(out io.Writer, header []byte, compile func() RowBinder) encode.Encoder {
	return &lineEncoder{out: out, compile: compile, header: header}
}

// A part is whole lines.
type part struct {
	text []byte
	// end is the row after its last.
	end int
	err error
}

var parts = sync.Pool{New: func() any { return new(part) }}

// encodePart encodes the rows from start up to end, or until it has that many bytes.
func encodePart(row Appender, start, end, bytes int) *part {
	p := parts.Get().(*part)
	text := p.text[:0]
	for ; start < end && len(text) < bytes; start++ {
		text = append(row(text, start), '\n')
	}
	*p = part{text: text, end: start}
	return p
}

func (e *lineEncoder) Write(batch arrow.RecordBatch) error {
	if err := e.writeHeader(); err != nil {
		return err
	}
	row, rows := e.bind(0, batch), int(batch.NumRows())
	sample := encodePart(row, 0, rows, sampleBytes)
	pieceRows := max(1, sample.end*pieceBytes/max(1, len(sample.text)))
	next, err := e.write(sample)
	if workers := min(runtime.GOMAXPROCS(0), (rows-next)/pieceRows); err == nil && workers > 1 {
		appenders := []Appender{row}
		for worker := 1; worker < workers; worker++ {
			appenders = append(appenders, e.bind(worker, batch))
		}
		return e.writeShared(appenders, next, rows, pieceRows)
	}
	for err == nil && next < rows {
		next, err = e.write(encodePart(row, next, rows, encode.BufferSize))
	}
	return err
}

// bind is not for the workers to call, since an array counts its nulls when first asked.
func (e *lineEncoder) bind(worker int, batch arrow.RecordBatch) Appender {
	if worker == len(e.binders) {
		e.binders = append(e.binders, e.compile())
	}
	return e.binders[worker](batch)
}

// writeShared deals pieces of the rows from start up to end to a goroutine for each appender
// in turn, and writes their parts in order. Each is at most two parts ahead.
func (e *lineEncoder) writeShared(appenders []Appender, start, end, pieceRows int) (err error) {
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	queues := make([]chan *part, len(appenders))
	for k, row := range appenders {
		queues[k] = make(chan *part, 1)
		workers.Go(func() {
			for from := start + k*pieceRows; from < end && ctx.Err() == nil; from += len(queues) * pieceRows {
				encodePiece(ctx, queues[k], row, from, min(from+pieceRows, end))
			}
		})
	}
	for next := start; err == nil && next < end; {
		next, err = e.write(<-queues[(next-start)/pieceRows%len(queues)])
	}
	return err
}

// encodePiece sends the rows from start up to end, in several parts if they are long.
func encodePiece(ctx context.Context, queue chan<- *part, row Appender, start, end int) {
	for start < end {
		var p *part
		if err := guard.Call(func() error { p = encodePart(row, start, end, encode.BufferSize); return nil }); err != nil {
			p = &part{end: end, err: err}
		}
		start = p.end
		select {
		case queue <- p:
		case <-ctx.Done():
			return
		}
	}
}

// write uses up a part, and returns the row after it.
func (e *lineEncoder) write(p *part) (next int, err error) {
	defer parts.Put(p)
	if p.err != nil {
		return 0, p.err
	}
	_, err = e.out.Write(p.text)
	return p.end, err
}

func (e *lineEncoder) writeHeader() error {
	_, err := e.out.Write(e.header)
	e.header = nil
	return err
}

func (e *lineEncoder) Finish() error { return e.writeHeader() }

func (e *lineEncoder) Abort() {}
