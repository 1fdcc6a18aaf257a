package remote

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// streamOf returns what a plugin sends for a warning and two batches of two values.
func streamOf(t arrow.DataType, pair string) []byte {
	var b bytes.Buffer
	must(wire.WriteMessage(&b, &wire.Frame{Content: &wire.Frame_Warning{Warning: &wire.Fault{Message: "a warning"}}}))
	w := wire.NewBatchWriter(&b, 0)
	for first := range uint64(2) {
		values, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(pair))
		must(err)
		times, _, err := array.FromJSON(memory.DefaultAllocator, arrow.PrimitiveTypes.Int64, strings.NewReader("[7, 8]"))
		must(err)
		schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: t, Nullable: true}}, nil)
		batch := scan.Batch{Values: array.NewRecordBatch(schema, []arrow.Array{values}, 2), FirstRow: 2 * first, LogTime: times.(*array.Int64)}
		must(errors.Join(wire.Complete(&batch), w.Write(batch, 0)))
	}
	must(wire.WriteMessage(&b, &wire.Frame{Content: &wire.Frame_End{End: &wire.End{Rows: 4}}}))
	return b.Bytes()
}

func streams() [][]byte {
	text := arrow.BinaryTypes.String
	return [][]byte{
		streamOf(arrow.PrimitiveTypes.Float64, "[1, null]"),
		streamOf(arrow.StructOf(arrow.Field{Name: "a", Type: arrow.ListOf(text)}, arrow.Field{Name: "b", Type: arrow.Null}), `[{"a": ["x", "yz"], "b": null}, {"a": null, "b": null}]`),
		streamOf(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}, `["x", "y"]`),
		streamOf(arrow.MapOf(text, arrow.FixedWidthTypes.Boolean), `[[{"key": "k", "value": true}], []]`),
		streamOf(arrow.LargeListOf(arrow.BinaryTypes.Binary), `[["AAEC", "AA=="], null]`),
		streamOf(arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int16), "[[1, 2], [3, 4]]"),
		streamOf(arrow.BinaryTypes.StringView, `["short", "longer than twelve bytes"]`),
	}
}

// A checkingSink validates a batch as the registry does, and then looks at its values.
type checkingSink struct {
	rows   []uint64
	credit int64
}

func (*checkingSink) Warn(*fault.Error) error { return nil }

func (l *checkingSink) Credit() int64 { return l.credit }

func (l *checkingSink) Write(b scan.Batch) error {
	defer b.Release()
	if err := wire.Validate(&b); err != nil {
		return err
	}
	l.rows, l.credit = append(l.rows, b.RowNumbers.Uint64Values()...), 100
	for _, values := range b.Values.Columns() {
		if _, err := column.Plain(values.DataType()); err == nil && isSmall(values.Data()) {
			for i := range values.Len() {
				values.GetOneForMarshal(i)
			}
		}
	}
	return nil
}

// isSmall is false for the many values that a null type can claim in no bytes.
func isSmall(data arrow.ArrayData) bool {
	return data.Len() < 1<<12 && !slices.ContainsFunc(data.Children(), func(child arrow.ArrayData) bool { return !isSmall(child) })
}

// replay reads a stream as the run of a read that has delivered that many rows.
func replay(stream []byte, resumed uint64) (rows []uint64, answers *bytes.Buffer, err error) {
	out, answers := new(checkingSink), new(bytes.Buffer)
	r := &read{reqs: []*sdk.Request{{}}, outs: []*Resumer{{Sink: out, next: resumed, resumed: resumed, warned: map[string]int{}}}}
	err = r.receive(&call{process: &process{config: &Config{BytesRead: new(atomic.Int64)}}}, struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(stream), answers}, func() bool { return false })
	return out.rows, answers, err
}

func TestAResumedReadDropsTheRowsThatItHasDelivered(t *testing.T) {
	for i, stream := range streams() {
		for resumed := range uint64(5) {
			if rows, _, err := replay(stream, resumed); err != nil || !slices.Equal(rows, []uint64{0, 1, 2, 3}[resumed:]) {
				t.Errorf("stream %d from row %d: got %v and %v", i, resumed, rows, err)
			}
		}
	}
}

func TestCreditIsSentWhenItChanges(t *testing.T) {
	_, answers, err := replay(streams()[0], 0)
	var credit wire.Credit
	if must(errors.Join(err, wire.ReadMessage(answers, &credit))); credit.Bytes != 100 || answers.Len() > 0 {
		t.Errorf("got %d, and %d bytes more", credit.Bytes, answers.Len())
	}
}

func TestACutStreamIsNeverACleanEnd(t *testing.T) {
	for i, stream := range streams() {
		for size := range stream {
			if _, _, err := replay(stream[:size], 0); !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("stream %d cut at %d: got %v", i, size, err)
			}
		}
	}
}

// checkStream fails on a panic, and on an error that classify would not know.
func checkStream(t *testing.T, stream []byte, resumed uint8) {
	t.Helper()
	_, _, err := replay(stream, uint64(resumed))
	_, malformed := errors.AsType[wire.Malformed](err)
	_, final := errors.AsType[finalError](err)
	if err != nil && !malformed && !final && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestNoChangedByteHarmsTheHost(t *testing.T) {
	for _, stream := range streams() {
		for at, was := range stream {
			for _, now := range []byte{0, 0x7f, 0xff, was + 1} {
				stream[at] = now
				checkStream(t, stream, uint8(at%2))
			}
			stream[at] = was
		}
	}
}

func FuzzDataConnection(f *testing.F) {
	for i, stream := range streams() {
		f.Add(stream, uint8(i%2))
	}
	f.Fuzz(checkStream)
}
