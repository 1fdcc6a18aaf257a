package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/protobuf/proto"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

// sent returns m as the other side receives it.
func sent[M proto.Message](m M) M {
	var b bytes.Buffer
	received := m.ProtoReflect().New().Interface().(M)
	must(errors.Join(WriteMessage(&b, m), ReadMessage(&b, received)))
	return received
}

func TestValuesSurviveTheWire(t *testing.T) {
	split := scan.Split{
		Rows: scan.Range{Start: 1, End: 1<<64 - 1}, Bytes: []scan.Range{{Start: 2, End: 3}}, LogTime: &scan.Window{Start: -4, End: 5},
		Columns: []scan.Bounds{{Min: int64(-1), Max: uint64(1 << 63)}, {Min: 0.5, NoNulls: true}, {Min: false, Max: "\xff"}, {OnlyNulls: true}},
	}
	mask, limits := scan.MaskOf(scan.Range{Start: 1, End: 3}, scan.Range{Start: 7, End: 9}), scan.Limits{Nesting: 3}
	fields := fieldpath.Select(fieldpath.Path{"a", "b.c"}, fieldpath.Path{"d"})
	clock := scan.Clock{Kind: scan.FieldTime, Field: []string{"t"}, Unit: "ms"}
	warning := fault.New(fault.TruncatedFile, "cut").AtOffset(0).AtRow(0).AtField([]string{"a"})
	for _, c := range [][2]any{
		{sent(NewSplit(split)).Value(), split},
		{sent(NewMask(mask)).Value(), mask},
		{sent(NewMask(scan.MaskOf())).Value().End(), uint64(0)},
		{NewMask(scan.Mask{}).Value().IsAll(), true},
		{sent(NewSelection(fields)).Value().Paths(), fields.Paths()},
		{sent(NewSelection(fieldpath.Select())).Value().IsAll(), false},
		{NewSelection(fieldpath.Select(fieldpath.Path{"\xff"})).Value().IsAll(), true},
		{sent(NewClock(clock)).Value(), clock},
		{sent(NewLimits(limits)).Value(), limits.OrDefault()},
		{sent(NewFault(warning)).Value(), warning},
		{sent(NewFault(errors.New("a\xffb"))).Value(), fault.New(fault.CorruptFile, "a\uFFFDb")},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("got %+v, want %+v", c[0], c[1])
		}
	}
}

func blobBatch(blobs ...[]byte) scan.Batch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "blob", Type: arrow.BinaryTypes.Binary}}, nil))
	b.Field(0).(*array.BinaryBuilder).AppendValues(blobs, nil)
	batch := scan.Batch{Values: b.NewRecordBatch()}
	must(Complete(&batch))
	return batch
}

func TestBatchesOfAnySizeSurviveTheWire(t *testing.T) {
	var conn bytes.Buffer
	var r BatchReader
	defer r.Release()
	w := NewBatchWriter(&conn, 0)
	for _, size := range []int{0, 100, 3000, 17 << 20, 5} {
		blob := make([]byte, size)
		get(rand.NewChaCha8([32]byte{}).Read(blob))
		want := blobBatch([]byte("first"), blob)
		must(w.Write(want, 0))
		var got scan.Batch
		for got.Values == nil {
			var frame Frame
			must(ReadMessage(&conn, &frame))
			got = get(r.Read(&conn, frame.GetArrowBytes()))
		}
		if !array.RecordEqual(got.Values, want.Values) || !array.Equal(got.RowNumbers, want.RowNumbers) || conn.Len() > 0 {
			t.Errorf("a blob of %d bytes has changed", size)
		}
		got.Release()
	}
}

func TestOneMessageTimeCannotPassForTheOther(t *testing.T) {
	times := array.NewInt64Builder(memory.DefaultAllocator).NewInt64Array()
	first, second, w := blobBatch(), blobBatch(), NewBatchWriter(io.Discard, 0)
	first.LogTime, second.PublishTime = times, times
	must(w.Write(first, 0))
	if err := w.Write(second, 0); !errors.Is(err, fault.PluginProtocol) {
		t.Errorf("got %v", err)
	}
}

func TestAClaimedSizeIsNotAllocated(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, batchErr := new(BatchReader).Read(strings.NewReader("a few bytes"), maxArrowBytes)
	messageErr := ReadMessage(bytes.NewReader(binary.LittleEndian.AppendUint32(nil, maxMessageBytes)), new(Frame))
	runtime.ReadMemStats(&after)
	if grown := after.TotalAlloc - before.TotalAlloc; batchErr == nil || messageErr == nil || grown > 64<<20 {
		t.Errorf("got %v and %v, for %d bytes", batchErr, messageErr, grown)
	}
}

func TestASchemaCannotContainItself(t *testing.T) {
	inner := arrow.StructOf(arrow.Field{Name: "b", Type: arrow.Null})
	want := arrow.NewSchema([]arrow.Field{{Name: "a", Type: inner}}, nil)
	data := get(MarshalSchema(want))
	if got := get(UnmarshalSchema(data)); !got.Equal(want) {
		t.Fatalf("got %v", got)
	}
	metadata := data[8:]
	firstOf := func(t table, field flatbuffers.VOffsetT) flatbuffers.UOffsetT {
		return t.Vector(flatbuffers.UOffsetT(t.Offset(field)))
	}
	schema := table{flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}}.child(messageHeader)
	a := schema.at(firstOf(schema, schemaFields))
	child := firstOf(a, fieldChildren)
	flatbuffers.WriteUOffsetT(metadata[child:], a.Pos-child)
	if _, err := UnmarshalSchema(data); err == nil {
		t.Error("it was accepted")
	}
}
