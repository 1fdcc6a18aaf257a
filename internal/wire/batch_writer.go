package wire

import (
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
)

// A column of a topic's stream that is not a value has its role under this key of
// its field's metadata.
const (
	roleKey         = "unspool.role"
	rowNumberRole   = "row_number"
	logTimeRole     = "log_time"
	publishTimeRole = "publish_time"
	exactClockRole  = "exact_clock"
)

// Complete checks that a decoder's batch has arrays of one length, and gives it
// RowNumbers if it has none.
func Complete(b *scan.Batch) error {
	if b.Values == nil {
		return fault.New(fault.PluginProtocol, "a batch has no Values; a batch of no columns still needs its row count")
	}
	if b.RowNumbers == nil {
		numbers := column.NewBuilder(arrow.PrimitiveTypes.Uint64)
		rows := column.Extend[uint64](numbers, b.Len())
		for i := range rows {
			rows[i] = b.FirstRow + uint64(i)
		}
		b.RowNumbers = numbers.Finish().(*array.Uint64)
	}
	roles, columns := roleColumns(*b)
	for i, c := range append(columns, b.Values.Columns()...) {
		if c.Len() != b.Len() {
			name := append(roles, each.Map(b.Values.Schema().Fields(), func(f arrow.Field) string { return f.Name })...)[i]
			return fault.New(fault.PluginProtocol, "a batch of %d rows has %d values of %s", b.Len(), c.Len(), name)
		}
	}
	return nil
}

// roleColumns returns the arrays of a complete batch that are not values: row numbers and times.
func roleColumns(b scan.Batch) (roles []string, columns []arrow.Array) {
	roles, columns = []string{rowNumberRole}, []arrow.Array{b.RowNumbers}
	if b.LogTime != nil {
		roles, columns = append(roles, logTimeRole), append(columns, b.LogTime)
	}
	if b.PublishTime != nil {
		roles, columns = append(roles, publishTimeRole), append(columns, b.PublishTime)
	}
	if b.ExactClock != nil {
		roles, columns = append(roles, exactClockRole), append(columns, b.ExactClock)
	}
	return roles, columns
}

// A BatchWriter sends one topic's batches on a data connection.
type BatchWriter struct {
	framer payloadFramer
	stream *ipc.Writer
	// schema is that of the stream; values and roles are those of its first batch.
	schema, values *arrow.Schema
	roles          []string
}

// NewBatchWriter returns a writer for the topic with that index in the request.
func NewBatchWriter(conn io.Writer, topic int) *BatchWriter {
	return &BatchWriter{framer: payloadFramer{conn: conn, topic: uint32(topic)}}
}

// NewBatchWriter returns a writer that lends its batches where it can.
func (l *Lender) NewBatchWriter(conn io.Writer, topic int) *BatchWriter {
	return &BatchWriter{framer: payloadFramer{conn: conn, topic: uint32(topic), lender: l}}
}

// Write sends a complete batch, which it borrows, and reports bytes read with it.
func (w *BatchWriter) Write(b scan.Batch, bytesRead int64) error {
	w.framer.bytesRead += bytesRead
	roles, columns := roleColumns(b)
	if w.stream == nil {
		fields := make([]arrow.Field, len(roles))
		for i, role := range roles {
			metadata := arrow.NewMetadata([]string{roleKey}, []string{role})
			fields[i] = arrow.Field{Name: role, Type: columns[i].DataType(), Nullable: true, Metadata: metadata}
		}
		w.values, w.roles = b.Values.Schema(), roles
		for _, f := range w.values.Fields() {
			// A file's own field metadata must not be mistaken for a role.
			if f.Metadata.FindKey(roleKey) >= 0 {
				f.Metadata = arrow.Metadata{}
			}
			fields = append(fields, f)
		}
		w.schema = arrow.NewSchema(fields, nil)
		w.stream = ipc.NewWriterWithPayloadWriter(&w.framer, ipc.WithSchema(w.schema))
	}
	if !slices.Equal(roles, w.roles) || !column.EqualSchemas(w.values, b.Values.Schema()) {
		return fault.New(fault.PluginProtocol, "the columns changed between two batches of one read")
	}
	whole := array.NewRecordBatch(w.schema, append(columns, b.Values.Columns()...), b.Values.NumRows())
	defer whole.Release()
	return w.stream.Write(whole)
}
