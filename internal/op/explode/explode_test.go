package explode

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
)

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "_row", Type: arrow.PrimitiveTypes.Uint64},
	{Name: "_index", Type: arrow.PrimitiveTypes.Int64},
	{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "xs", Type: arrow.ListOf(arrow.PrimitiveTypes.Int64), Nullable: true},
}, nil)

type once struct{ batch op.Batch }

func (o *once) Close() {}

func (o *once) Next() (b op.Batch, _ error) {
	b, o.batch = o.batch, op.Batch{}
	return b, nil
}

func start(t *testing.T, rows string, batchBytes int) op.Stream {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	e := explode{Lists: []fieldpath.Path{{"xs"}}}
	out, schemaErr := e.Schema(schema, nil)
	if err := errors.Join(err, schemaErr); err != nil {
		t.Fatal(err)
	}
	s := e.Start(t.Context(), op.Env{In: schema, Schema: out, BatchBytes: batchBytes}, &once{op.Batch{Rows: batch, Watermark: math.MaxInt64}})
	t.Cleanup(s.Close)
	return s
}

func TestBatchesStayNearTheirSizeAndKeepARowWhole(t *testing.T) {
	s := start(t, `[{"_row": 0, "_index": 9, "xs": [1, 2]}, {"_row": 1, "_index": 8, "xs": [3]}, {"_row": 2, "_index": 7, "xs": []},
		{"_row": 3, "_index": 6, "xs": [1, 2, 3, 4, 5, 6, 7]}, {"_row": 4, "_index": 5, "xs": [8]}]`, 120)
	var sizes, watermarks []int64
	for {
		b, err := s.Next()
		if err != nil {
			t.Fatal(err)
		}
		if b.Rows == nil {
			break
		}
		sizes, watermarks = append(sizes, b.Rows.NumRows()), append(watermarks, b.Watermark)
		b.Rows.Release()
	}
	if !slices.Equal(sizes, []int64{3, 7, 1}) || !slices.Equal(watermarks, []int64{5, 5, math.MaxInt64}) {
		t.Errorf("batches have %v rows and the watermarks %v", sizes, watermarks)
	}
}

func TestARowThatWouldGiveTooMuchIsRefused(t *testing.T) {
	s := start(t, `[{"_row": 4, "_index": 0, "text": "`+strings.Repeat("a", 1<<17)+`", "xs": [`+strings.Repeat("0,", 1<<14)+`0]}]`, 1<<20)
	if _, err := s.Next(); !errors.Is(err, fault.LimitExceeded) || !strings.Contains(err.Error(), "row 4") {
		t.Errorf("got %v", err)
	}
}
