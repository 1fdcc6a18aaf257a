package wire

import (
	"net"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/arena"
)

// SharedPayloadsCapability is that of an encoding which can read payloads from their decoder's arena.
const SharedPayloadsCapability = "shared-payloads"

// These columns stand in for DataColumn if the payloads stay in the arena.
const startColumn, endColumn = "data_start", "data_end"

// WritePayloads sends an encoding a valid batch of payloads, which it borrows. With share, those
// that lie in an arena stay there, so the batch must be kept until the encoding has answered.
func WritePayloads(conn *net.UnixConn, batch scan.Batch, share bool) error {
	schema := batch.Values.Schema()
	data := batch.Values.Column(schema.FieldIndices(DataColumn)[0]).Data()
	var shared *arena.Arena
	var offset int
	if bytes := data.Buffers()[2]; share && bytes != nil {
		shared, offset = arena.Locate(bytes.Bytes())
	}
	if shared == nil {
		return NewBatchWriter(conn, 0).Write(batch, 0)
	}
	var fields []arrow.Field
	var columns []arrow.Array
	for _, i := range schema.FieldIndices(ChannelColumn) {
		fields, columns = append(fields, schema.Field(i)), append(columns, batch.Values.Column(i))
	}
	for i, name := range []string{startColumn, endColumn} {
		bounds := array.NewData(arrow.PrimitiveTypes.Int32, data.Len(), []*memory.Buffer{nil, data.Buffers()[1]}, nil, 0, data.Offset()+i)
		defer bounds.Release()
		fields, columns = append(fields, arrow.Field{Name: name, Type: bounds.DataType()}), append(columns, array.MakeFromData(bounds))
		defer columns[len(columns)-1].Release()
	}
	batch.Values = array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(data.Len()))
	defer batch.Values.Release()
	if err := NewBatchWriter(conn, 0).Write(batch, 0); err != nil {
		return err
	}
	return shared.Pass(conn, offset)
}

// Payloads are what [WritePayloads] has sent.
type Payloads struct {
	scan.Batch
	// Payload i has the bytes from Starts[i] to Ends[i], where the next one starts.
	Starts, Ends []int32

	// The bytes are in sent, or else in shared. Adding base to an offset gives their place there.
	sent   []byte
	shared *os.File
	base   int64
}

// ReadPayloads receives a batch, which the caller releases even after an error.
func ReadPayloads(conn *net.UnixConn) (p *Payloads, err error) {
	var batches BatchReader
	defer batches.Release()
	for p = new(Payloads); p.Values == nil; {
		var frame Frame
		if err = ReadMessage(conn, &frame); err == nil {
			p.Batch, err = batches.Read(conn, frame.GetArrowBytes())
		}
		if err != nil {
			return p, err
		}
	}
	column := func(name string) arrow.Array { return p.Values.Column(p.Values.Schema().FieldIndices(name)[0]) }
	if p.Values.Schema().HasField(DataColumn) {
		data := column(DataColumn).(*array.Binary)
		offsets := data.ValueOffsets()
		p.Starts, p.Ends, p.sent, p.base = offsets[:data.Len()], offsets[1:], data.ValueBytes(), -int64(offsets[0])
		return p, nil
	}
	p.Starts, p.Ends = column(startColumn).(*array.Int32).Int32Values(), column(endColumn).(*array.Int32).Int32Values()
	p.shared, p.base, err = arena.Receive(conn)
	return p, err
}

// Bytes returns those from start to end. If it has to fetch them, it puts them in *room.
func (p *Payloads) Bytes(start, end int32, room *[]byte) ([]byte, error) {
	at, n := p.base+int64(start), int(end-start)
	if p.shared == nil {
		return p.sent[at:][:n], nil
	}
	if cap(*room) < n {
		*room = make([]byte, n+n/4)
	}
	_, err := p.shared.ReadAt((*room)[:n], at)
	return (*room)[:n], err
}

// Release frees the batch.
func (p *Payloads) Release() {
	if p.Values != nil {
		p.Batch.Release()
	}
	if p.shared != nil {
		_ = p.shared.Close() // It was only read.
	}
}
