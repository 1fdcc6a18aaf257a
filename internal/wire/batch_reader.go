package wire

import (
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/memo"
)

// A BatchReader rebuilds one topic's batches from the Arrow messages behind its
// frames. It checks their framing, and leaves the arrays to be validated.
type BatchReader struct {
	queue messageQueue
	// parsedStream is nil until the schema has come.
	*parsedStream
}

// A parsedStream is all that follows from a stream's schema message.
type parsedStream struct {
	stream *ipc.Reader
	// roles has one for each column of the stream, empty for the values.
	roles  []string
	values *arrow.Schema
	views  int
	// idle takes it after the read, unless it is nil.
	idle *sync.Pool
}

// idleStreams spares the reads of a fleet's files from parsing one schema message again and again.
var idleStreams = memo.Recent[string, *sync.Pool]{Limit: keptSchemaBytes}

const (
	// Arrow's 32-bit offsets make a larger batch useless.
	maxArrowBytes = min(8<<30, math.MaxInt)
	// maxDictionaries bounds the messages that wait for one batch.
	maxDictionaries = 1 << 17
)

// Read takes one Arrow message of that size from conn. The batch, which the caller
// releases, has no Values unless the message was a record batch. Errors are the
// connection's or [Malformed].
func (r *BatchReader) Read(conn io.Reader, size uint64) (scan.Batch, error) {
	return r.read(conn, size, nil, nil)
}

func (r *BatchReader) read(conn io.Reader, size uint64, lent *memory.Buffer, clock []string) (b scan.Batch, err error) {
	if size > maxArrowBytes {
		return b, Malformed(fmt.Sprintf("an Arrow message claims %d bytes", size))
	}
	data, err := readClaimed(conn, int(size))
	if err != nil {
		return b, err
	}
	buffer := column.Buffer(data)
	defer buffer.Release()
	// Arrow panics on arrays that do not fit their buffers.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			b, err = scan.Batch{}, Malformed("an Arrow message is invalid: "+err.Error())
		}
	}()
	if r.parsedStream == nil && lent == nil {
		return b, r.start(buffer)
	} else if r.parsedStream == nil {
		return b, errNotLendable
	}
	message, err := splitMessage(buffer, lent, r.views)
	if err != nil {
		return b, err
	}
	r.queue.waiting = append(r.queue.waiting, message)
	switch kind := message.Type(); {
	case lent != nil && kind != ipc.MessageRecordBatch:
		return b, errNotLendable
	case kind == ipc.MessageSchema:
		return b, Malformed("the schema changed between two batches of one read")
	case kind == ipc.MessageDictionaryBatch && len(r.queue.waiting) > maxDictionaries:
		return b, Malformed("dictionaries keep coming, and no batch")
	case kind == ipc.MessageDictionaryBatch:
		return b, nil
	case !r.stream.Next():
		return b, fmt.Errorf("no batch: %w", r.stream.Err())
	}
	defer r.detach(&r.queue)
	whole := r.stream.RecordBatch()
	if lent != nil {
		whole = r.secure(whole, clock)
		defer whole.Release()
	}
	return r.unpack(whole), nil
}

const errNotLendable = Malformed("only a record batch can be lent")

// detach makes Arrow's reader let go of its batch, whose memory it would hold until the next
// one, and go on with that queue. It reports false for a reader that has failed.
func (r *BatchReader) detach(next *messageQueue) bool {
	r.queue.drop()
	return r.stream.ContinueFromMessageReader(next) == nil
}

// Release ends the use of the reader.
func (r *BatchReader) Release() {
	switch {
	case r.parsedStream == nil:
	case r.idle != nil && r.detach(new(messageQueue)):
		r.idle.Put(r.parsedStream)
	default:
		r.stream.Release()
	}
	r.queue.drop()
	r.parsedStream = nil
}

// start takes the stream's first message.
func (r *BatchReader) start(buffer *memory.Buffer) error {
	key := string(buffer.Bytes())
	idle, known := idleStreams.Get(key)
	if !known {
		idle = new(sync.Pool)
	}
	if r.parsedStream, _ = idle.Get().(*parsedStream); r.parsedStream != nil {
		return r.stream.ContinueFromMessageReader(&r.queue)
	}
	message, err := splitMessage(buffer, nil, 0)
	if err != nil {
		return err
	}
	r.queue.waiting = append(r.queue.waiting, message)
	stream, err := ipc.NewReaderFromMessageReader(&r.queue)
	if err != nil {
		return err
	}
	r.parsedStream = &parsedStream{stream: stream}
	if err := r.readSchema(); err != nil {
		return err
	}
	// Arrow's reader keeps dictionaries, which belong to one read.
	if !slices.ContainsFunc(stream.Schema().Fields(), hasDictionary) {
		r.idle = idle
		idleStreams.Put(key, idle, len(key))
	}
	return nil
}

func (r *parsedStream) readSchema() (err error) {
	var values []arrow.Field
	for _, f := range r.stream.Schema().Fields() {
		role, _ := f.Metadata.GetValue(roleKey)
		want := f.Type.ID()
		switch role {
		case "":
			values = append(values, f)
		case rowNumberRole:
			want = arrow.UINT64
		case logTimeRole, publishTimeRole:
			want = arrow.INT64
		case exactClockRole:
			want = arrow.DECIMAL128
		}
		if f.Type.ID() != want {
			return fmt.Errorf("the %s column is %s, not %s", role, f.Type, want)
		}
		if role != "" && slices.Contains(r.roles, role) {
			return fmt.Errorf("there are two %s columns", role)
		}
		r.roles = append(r.roles, role)
	}
	r.values = arrow.NewSchema(values, nil)
	r.views, err = countViews(arrow.StructOf(r.stream.Schema().Fields()...))
	return err
}

// countViews returns how many arrays of a view type make up one of type t.
func countViews(t arrow.DataType) (views int, err error) {
	switch t := t.(type) {
	case arrow.BinaryViewDataType:
		return 1, nil
	case arrow.ExtensionType:
		return countViews(t.StorageType())
	case *arrow.DictionaryType:
		// Which dictionary a message belongs to is known only inside Arrow's reader.
		if views, err = countViews(t.ValueType); views > 0 {
			return 0, Malformed("a dictionary has values of a view type")
		}
	case arrow.NestedType:
		for _, f := range t.Fields() {
			n, err := countViews(f.Type)
			if err != nil {
				return 0, err
			}
			views += n
		}
	}
	return views, err
}

func (r *BatchReader) unpack(whole arrow.RecordBatch) scan.Batch {
	var b scan.Batch
	var values []arrow.Array
	for i, c := range whole.Columns() {
		switch r.roles[i] {
		case "":
			if hasNullType(c.DataType()) {
				data := withNullBuffers(c.Data())
				c = array.MakeFromData(data)
				data.Release()
				defer c.Release()
			}
			values = append(values, c)
			continue
		case rowNumberRole:
			b.RowNumbers = c.(*array.Uint64)
		case logTimeRole:
			b.LogTime = c.(*array.Int64)
		case publishTimeRole:
			b.PublishTime = c.(*array.Int64)
		case exactClockRole:
			b.ExactClock = c.(*array.Decimal128)
		default:
			continue
		}
		c.Retain()
	}
	b.Values = array.NewRecordBatch(r.values, values, whole.NumRows())
	return b
}

func hasNullType(t arrow.DataType) bool {
	nested, ok := t.(arrow.NestedType)
	return t.ID() == arrow.NULL || ok && slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return hasNullType(f.Type) })
}

// withNullBuffers gives arrays of the null type the one absent buffer that Arrow's
// validation demands and its reader leaves out.
func withNullBuffers(data arrow.ArrayData) arrow.ArrayData {
	if !hasNullType(data.DataType()) {
		data.Retain()
		return data
	}
	buffers, children := data.Buffers(), make([]arrow.ArrayData, len(data.Children()))
	if data.DataType().ID() == arrow.NULL {
		buffers = []*memory.Buffer{nil}
	}
	for i, child := range data.Children() {
		children[i] = withNullBuffers(child)
		defer children[i].Release()
	}
	return array.NewData(data.DataType(), data.Len(), buffers, children, data.NullN(), data.Offset())
}

// A messageQueue hands Arrow's reader the messages that have arrived for it.
type messageQueue struct {
	waiting []*ipc.Message
	current *ipc.Message
}

func (q *messageQueue) Message() (*ipc.Message, error) {
	if q.current != nil {
		q.current.Release()
		q.current = nil
	}
	if len(q.waiting) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	q.current, q.waiting = q.waiting[0], q.waiting[1:]
	return q.current, nil
}

func (*messageQueue) Retain()  {}
func (*messageQueue) Release() {}

func (q *messageQueue) drop() {
	for {
		if _, err := q.Message(); err != nil {
			return
		}
	}
}
