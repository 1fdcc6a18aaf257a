package follow

import (
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/output"
	"github.com/unspool/unspool/stream"
)

// A pipe gets each row at least once: a row is committed after it has been written.
type pipe struct {
	checkpoint *stream.Checkpoint
	out        io.Writer
	format     output.Format
	style      encode.Options
	// writer is nil until the schema is known.
	writer *output.Writer
}

// NewPipe returns the output that writes to stdout.
func NewPipe(checkpoint *stream.Checkpoint, stdout io.Writer, format output.Format, style encode.Options) (Output, error) {
	// An earlier run may have written to a folder.
	_, err := recoverFolder(checkpoint)
	style.Live, style.MaxRows = true, 0
	return &pipe{checkpoint: checkpoint, out: stdout, format: format, style: style}, err
}

func (p *pipe) start(schema *arrow.Schema) (err error) {
	if p.writer == nil {
		p.writer, err = output.New(p.out, p.format, schema, p.style.Apply)
	}
	return err
}

func (p *pipe) write(batch arrow.RecordBatch, _ string) error {
	if err := p.start(batch.Schema()); err != nil {
		return onStdout(err)
	}
	return onStdout(p.writer.Write(batch))
}

func (*pipe) due() time.Time { return time.Time{} }

func (p *pipe) commit(offset stream.Offset) error {
	return p.checkpoint.Commit(offset, p.checkpoint.Note())
}

func (p *pipe) end(schema *arrow.Schema, failed bool) error {
	if failed || schema == nil {
		if p.writer != nil {
			p.writer.Abort()
		}
		return nil
	}
	if err := p.start(schema); err != nil {
		return onStdout(err)
	}
	return onStdout(p.writer.Close())
}

func onStdout(err error) error {
	if err == nil {
		return nil
	}
	return fault.From(err, fault.OutputError).InFile("stdout")
}
