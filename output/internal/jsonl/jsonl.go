// Package jsonl writes JSON Lines, with an object for each row.
package jsonl

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/output/internal/textual"
)

// New returns an encoder of rows with that schema.
func New(out io.Writer, schema *arrow.Schema, _ encode.Options) (encode.Encoder, error) {
	return textual.NewLines(out, nil, func() textual.RowBinder {
		object := textual.CompileObject(schema.Fields())
		return func(batch arrow.RecordBatch) textual.Appender { return object(batch.Column) }
	}), nil
}
