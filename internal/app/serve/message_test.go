package serve

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/mem"
)

func TestLargeRowIsHeldUntilItIsWritten(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	builder := array.NewRecordBuilder(allocator, arrow.NewSchema([]arrow.Field{{Name: "data", Type: arrow.BinaryTypes.Binary}}, nil))
	builder.Field(0).(*array.BinaryBuilder).Append(bytes.Repeat([]byte("frame"), 20_001))
	batch := builder.NewRecordBatch()
	builder.Release()
	payload, err := ipc.GetRecordBatchPayload(batch)
	if err != nil {
		t.Fatal(err)
	}
	m := newMessage(&payload, nil)
	want := mem.BufferSlice(m.encode()).Materialize()
	lent, written := m.lend(batch)
	payload.Release()
	batch.Release()
	if allocator.CurrentAlloc() == 0 || !bytes.Equal(mem.BufferSlice(lent).Materialize(), want) {
		t.Error("the message does not hold the row")
	}
	mem.BufferSlice(lent).Free()
	<-written
	allocator.AssertSize(t, 0)
}
