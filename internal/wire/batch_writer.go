package wire

import (
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/memo"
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
	// layout is that of the first batch.
	layout *streamLayout
	// withDictionaries is set if the stream has any. Arrow's writer then keeps track of them.
	withDictionaries *ipc.Writer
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
	if w.layout == nil {
		if err := w.start(b); err != nil {
			return err
		}
	}
	if !slices.Equal(roles, w.layout.roles) || !column.EqualSchemas(w.layout.values, b.Values.Schema()) {
		return fault.New(fault.PluginProtocol, "the columns changed between two batches of one read")
	}
	whole := array.NewRecordBatch(w.layout.schema, append(columns, b.Values.Columns()...), b.Values.NumRows())
	defer whole.Release()
	if w.withDictionaries != nil {
		return w.withDictionaries.Write(whole)
	}
	payload, err := encodeBatch(whole)
	if err != nil {
		return err
	}
	defer payload.Release()
	return w.framer.WritePayload(payload)
}

func (w *BatchWriter) start(b scan.Batch) (err error) {
	if w.layout, err = layoutOf(b); err != nil {
		return err
	}
	if w.layout.hasDictionaries {
		w.withDictionaries = ipc.NewWriterWithPayloadWriter(&w.framer, ipc.WithSchema(w.layout.schema))
		return nil
	}
	return w.framer.sendFirst(w.layout.message)
}

func encodeBatch(batch arrow.RecordBatch) (_ ipc.Payload, err error) {
	// Arrow panics on arrays that do not fit their buffers.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a batch cannot be encoded: %v", cause)
		}
	}()
	return ipc.GetRecordBatchPayload(batch)
}

// A streamLayout is the columns of a topic's stream. It is shared, and must not be changed.
type streamLayout struct {
	roles []string
	// schema has a field for each role, and then those of values. message is its encoding.
	values, schema  *arrow.Schema
	message         []byte
	hasDictionaries bool
}

type layoutKey struct {
	values               *arrow.Schema
	logTime, publishTime bool
	exactClock           arrow.DataType
}

// The reads of a fleet's files have the same layout.
var layouts = memo.Recent[layoutKey, *streamLayout]{Limit: keptSchemaBytes}

const keptSchemaBytes = 512 << 10

func layoutOf(b scan.Batch) (*streamLayout, error) {
	key := layoutKey{values: b.Values.Schema(), logTime: b.LogTime != nil, publishTime: b.PublishTime != nil}
	if b.ExactClock != nil {
		key.exactClock = b.ExactClock.DataType()
	}
	if l, ok := layouts.Get(key); ok {
		return l, nil
	}
	roles, columns := roleColumns(b)
	fields := make([]arrow.Field, len(roles))
	for i, role := range roles {
		metadata := arrow.NewMetadata([]string{roleKey}, []string{role})
		fields[i] = arrow.Field{Name: role, Type: columns[i].DataType(), Nullable: true, Metadata: metadata}
	}
	for _, f := range key.values.Fields() {
		// A file's own field metadata must not be mistaken for a role.
		if f.Metadata.FindKey(roleKey) >= 0 {
			f.Metadata = arrow.Metadata{}
		}
		fields = append(fields, f)
	}
	l := &streamLayout{roles: roles, values: key.values, schema: arrow.NewSchema(fields, nil), hasDictionaries: slices.ContainsFunc(fields, hasDictionary)}
	stream, err := MarshalSchema(l.schema)
	if err != nil {
		return nil, err
	}
	const endMarkerBytes = 8
	l.message = stream[:len(stream)-endMarkerBytes]
	layouts.Put(key, l, len(stream))
	return l, nil
}

func hasDictionary(f arrow.Field) bool {
	switch t := f.Type.(type) {
	case *arrow.DictionaryType:
		return true
	case arrow.ExtensionType:
		return hasDictionary(arrow.Field{Type: t.StorageType()})
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), hasDictionary)
	}
	return false
}
