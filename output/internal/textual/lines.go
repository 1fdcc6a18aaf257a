package textual

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/encode"
)

// A lineEncoder writes a format that has one line per row.
type lineEncoder struct {
	out  io.Writer
	bind func(arrow.RecordBatch) Appender
	// pending holds whole lines only. A header waits here for the first rows, so
	// that a read which fails at once prints nothing.
	pending []byte
}

// NewLines returns an encoder that writes a header, and then a line for each row. The
// appender that bind returns gives a row's text without the line break.
func NewLines(out io.Writer, header []byte, bind func(arrow.RecordBatch) Appender) encode.Encoder {
	return &lineEncoder{out: out, bind: bind, pending: header}
}

func (e *lineEncoder) Write(batch arrow.RecordBatch) error {
	row := e.bind(batch)
	for i := range int(batch.NumRows()) {
		if e.pending = append(row(e.pending, i), '\n'); len(e.pending) >= encode.BufferSize {
			if err := e.flush(); err != nil {
				return err
			}
		}
	}
	return e.flush()
}

func (e *lineEncoder) flush() error {
	_, err := e.out.Write(e.pending)
	e.pending = e.pending[:0]
	return err
}

func (e *lineEncoder) Finish() error { return e.flush() }

func (e *lineEncoder) Abort() {}
