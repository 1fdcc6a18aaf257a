package output

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
)

// A lineEncoder writes a format that has one line per row.
type lineEncoder struct {
	out  io.Writer
	bind func(arrow.RecordBatch) appender
	// pending holds whole lines only. A header waits here for the first rows, so
	// that a read which fails at once prints nothing.
	pending []byte
}

func newJSONL(out io.Writer, schema *arrow.Schema) encoder {
	object := compileObject(schema.Fields())
	return &lineEncoder{out: out, bind: func(batch arrow.RecordBatch) appender { return object(batch.Column) }}
}

func (e *lineEncoder) write(batch arrow.RecordBatch) error {
	row := e.bind(batch)
	for i := range int(batch.NumRows()) {
		if e.pending = append(row(e.pending, i), '\n'); len(e.pending) >= gatherSize {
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

func (e *lineEncoder) finish() error { return e.flush() }

func (e *lineEncoder) abort() {}
