package output

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/encode"
)

// A Writer encodes batches of one schema, one at a time. It ends with Close or Abort.
// Its errors are of kind [fault.OutputError]. It is not safe for concurrent use.
type Writer struct {
	format  Format
	name    string
	fields  []arrow.Field
	encoder encode.Encoder
	out     *buffer
	err     error // the first failure, after which nothing is encoded
	ended   bool
}

// New returns a writer for a schema. It refuses the types that no read gives: large, view,
// dictionary, run-end, union and extension types.
func New(w io.Writer, format Format, schema *arrow.Schema, options ...Option) (*Writer, error) {
	newEncoder, ok := encoders[format]
	if !ok {
		return nil, unknownFormat(string(format))
	}
	var o encode.Options
	for _, apply := range options {
		apply(&o)
	}
	writer := &Writer{format: format, name: o.Name, fields: schema.Fields(), out: &buffer{w: w}}
	if err := checkTypes(writer.fields); err != nil {
		return nil, err
	}
	var err error
	if writer.encoder, err = newEncoder(writer.out, schema, o); err != nil {
		return nil, writer.flush(err)
	}
	return writer, nil
}

// Write encodes a batch, which the caller still owns. After a failure it writes nothing more.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	switch {
	case w.err != nil:
		return w.err
	case w.ended:
		return fault.New(fault.OutputError, "the writer is closed; write all batches before Close or Abort")
	case !slices.EqualFunc(batch.Schema().Fields(), w.fields, sameNameAndType):
		w.err = fault.New(fault.OutputError, "a batch has other fields than the writer's schema; use one writer for each schema")
		return w.err
	case batch.NumRows() == 0:
		return nil
	}
	err := w.encoder.Write(batch)
	if errors.Is(err, encode.ErrFull) {
		return err
	}
	return w.flush(err)
}

// Close finishes the format, or returns the failure of an earlier Write. It does not
// close the underlying writer.
func (w *Writer) Close() error {
	if w.err != nil {
		w.Abort()
	}
	if w.ended {
		return w.err
	}
	w.ended = true
	return w.flush(w.encoder.Finish())
}

// Abort ends the output of a failed read. The text formats keep their whole rows; Arrow,
// Parquet and MCAP are left so that their readers fail. It does nothing after Close, so it can
// be deferred.
func (w *Writer) Abort() {
	if !w.ended {
		w.ended = true
		w.encoder.Abort()
		w.out.flush()
	}
}

// flush sends what has been encoded, so that a consumer does not wait for it, and records
// the encoder's error. An error of the underlying writer comes first, because libraries do
// not always wrap it.
func (w *Writer) flush(err error) error {
	w.out.flush()
	switch {
	case errors.Is(w.out.err, fault.OutputError):
		w.err = w.out.err
	case w.out.err != nil:
		w.err = fault.New(fault.OutputError, "cannot write the output: %w", w.out.err)
	case errors.Is(err, fault.OutputError): // It has its own remedy.
		w.err = err
	case err != nil:
		w.err = fault.New(fault.OutputError, "cannot write these rows as %s: %w; choose another format with --to, or leave the field out with --exclude", w.format, err)
	}
	if w.err != nil && w.name != "" {
		w.err = fault.From(w.err, fault.OutputError).InFile(w.name)
	}
	return w.err
}

func sameNameAndType(a, b arrow.Field) bool {
	return a.Name == b.Name && (a.Type == b.Type || arrow.TypeEqual(a.Type, b.Type))
}

func checkTypes(fields []arrow.Field) error {
	for _, f := range fields {
		switch f.Type.ID() {
		case arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.LARGE_LIST,
			arrow.STRING_VIEW, arrow.BINARY_VIEW, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW,
			arrow.DICTIONARY, arrow.RUN_END_ENCODED, arrow.SPARSE_UNION, arrow.DENSE_UNION, arrow.EXTENSION:
			return fault.New(fault.OutputError, "field %q has the type %s, which cannot be written; cast it to a plain type", f.Name, f.Type)
		}
		if nested, ok := f.Type.(arrow.NestedType); ok {
			if err := checkTypes(nested.Fields()); err != nil {
				return err
			}
		}
	}
	return nil
}
