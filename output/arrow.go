package output

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// brokenMessage announces 256 bytes of metadata and holds fewer. Readers take a
// stream that merely stops between messages for complete; this one they refuse.
const brokenMessage = "\xff\xff\xff\xff\x00\x01\x00\x00unspool: the read failed"

type arrowEncoder struct {
	out io.Writer
	ipc interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
}

func newArrow(out io.Writer, schema *arrow.Schema, file bool) (encoder, error) {
	if file {
		w, err := ipc.NewFileWriter(out, ipc.WithSchema(schema))
		return &arrowEncoder{out, w}, err
	}
	return &arrowEncoder{out, ipc.NewWriter(out, ipc.WithSchema(schema))}, nil
}

func (e *arrowEncoder) write(batch arrow.RecordBatch) error { return e.ipc.Write(batch) }

func (e *arrowEncoder) finish() error { return e.ipc.Close() }

func (e *arrowEncoder) abort() { _, _ = io.WriteString(e.out, brokenMessage) }
