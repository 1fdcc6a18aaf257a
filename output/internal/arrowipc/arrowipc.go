// Package arrowipc writes Arrow IPC, as a stream or a file.
package arrowipc

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/unspool/unspool/internal/encode"
)

// brokenMessage announces 256 bytes of metadata and holds fewer. Readers take a
// stream that merely stops between messages for complete; this one they refuse.
const brokenMessage = "\xff\xff\xff\xff\x00\x01\x00\x00unspool: the read failed"

type encoder struct {
	out    io.Writer
	schema *arrow.Schema
	ipc    interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
}

// New returns an encoder of rows with that schema.
func New(out io.Writer, schema *arrow.Schema, o encode.Options) (encode.Encoder, error) {
	if o.ArrowFile {
		w, err := ipc.NewFileWriter(out, ipc.WithSchema(schema))
		return &encoder{out, schema, w}, err
	}
	if o.ArrowStream != nil {
		// Its reader goes by the exit status, and needs no broken message.
		return &encoder{io.Discard, schema, ipc.NewWriterWithPayloadWriter(o.ArrowStream(out), ipc.WithSchema(schema))}, nil
	}
	return &encoder{out, schema, ipc.NewWriter(out, ipc.WithSchema(schema))}, nil
}

// Write gives the batch the stream's schema, since Arrow refuses one whose annotations differ.
func (e *encoder) Write(batch arrow.RecordBatch) error {
	batch = array.NewRecordBatch(e.schema, batch.Columns(), batch.NumRows())
	defer batch.Release()
	return e.ipc.Write(batch)
}

func (e *encoder) Finish() error { return e.ipc.Close() }

func (e *encoder) Abort() { _, _ = io.WriteString(e.out, brokenMessage) }
