package output

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/encode"
)

func openParquet(t *testing.T, data string) *file.Reader {
	t.Helper()
	reader, err := file.NewParquetReader(strings.NewReader(data))
	check(t, err)
	return reader
}

func readParquet(t *testing.T, data string) arrow.RecordBatch {
	t.Helper()
	reader, err := pqarrow.NewFileReader(openParquet(t, data), pqarrow.ArrowReadProperties{BatchSize: 1 << 10}, memory.DefaultAllocator)
	check(t, err)
	batches, err := reader.GetRecordReader(t.Context(), nil, nil)
	check(t, err)
	if !batches.Next() {
		t.Fatal(batches.Err())
	}
	return batches.RecordBatch()
}

func TestParquetReadsBack(t *testing.T) {
	// What the text of these gains or loses when Parquet has no such type.
	changes := map[string]*strings.Replacer{
		"time32[s]":            strings.NewReplacer(".000", ""),
		"timestamp[s, tz=UTC]": strings.NewReplacer(".000", ""),
		"struct<>":             strings.NewReplacer("true", "{}"),
	}
	storedAs := map[arrow.Type]arrow.DataType{
		arrow.DURATION:                i64,
		arrow.INTERVAL_MONTHS:         arrow.PrimitiveTypes.Int32,
		arrow.INTERVAL_DAY_TIME:       &arrow.FixedSizeBinaryType{ByteWidth: 8},
		arrow.INTERVAL_MONTH_DAY_NANO: &arrow.FixedSizeBinaryType{ByteWidth: 16},
	}
	for _, leaf := range leafTypes() {
		t.Run(leaf.String(), func(t *testing.T) {
			batch := nestedBatch(leaf, 60)
			data := encoded(t, Parquet, encode.Options{}, inSlices(batch)...)
			if stored := storedAs[leaf.ID()]; stored != nil {
				// pqarrow cannot restore these, so compare what is stored. The seed
				// gives the same bytes to any type of the same width.
				data = strings.Replace(data, "ARROW:schema", "other:schema", 1)
				batch = nestedBatch(stored, 60)
			}
			got := encoded(t, JSONL, encode.Options{}, readParquet(t, data))
			if change := changes[leaf.String()]; change != nil {
				got = change.Replace(got)
			}
			expect(t, got, encoded(t, JSONL, encode.Options{}, batch))
		})
	}
}

func TestParquetMetadata(t *testing.T) {
	data := encoded(t, Parquet, encode.Options{}, batchOf(t, `[{"_index": 5, "s": {"e": {}}}]`,
		timeField(), field("s", arrow.StructOf(field("e", arrow.StructOf())))))
	schema := readParquet(t, data).Schema()
	marker, _ := schema.Field(1).Type.(*arrow.StructType).Field(0).Metadata.GetValue("unspool.empty_struct")
	if schema.Field(0).Metadata.FindKey("roboto.topic_data.timestamp") < 0 || marker != "true" {
		t.Errorf("got %v", schema)
	}
	footer := openParquet(t, data).MetaData()
	expect(t, *footer.KeyValueMetadata().FindValue("unspool.format_version"), "1")
	chunk, err := footer.RowGroup(0).ColumnChunk(0)
	check(t, err)
	if stats, _ := chunk.StatsSet(); !stats || chunk.GetColumnIndexLocation() == nil || chunk.Compression() != compress.Codecs.Zstd {
		t.Error("the column lacks statistics, a page index or zstd")
	}
}

func TestRowGroupsGoByBytes(t *testing.T) {
	batch := batchOf(t, "["+strings.Repeat(`{"x": 1},`, 999)+`{"x": 1}]`, field("x", i64))
	var out bytes.Buffer
	w, err := New(&out, Parquet, batch.Schema(), encode.Options{RowGroups: encode.NewBudget(400 * 8)}.Apply)
	check(t, err)
	for i := range int64(100) {
		check(t, w.Write(batch.NewSlice(10*i, 10*i+10)))
	}
	check(t, w.Close())
	if got := openParquet(t, out.String()); got.NumRowGroups() != 3 || got.NumRows() != 1000 {
		t.Errorf("got %d rows in %d groups", got.NumRows(), got.NumRowGroups())
	}
}

func TestParquetOnlyBorrowsABatch(t *testing.T) {
	var out bytes.Buffer
	batch := batchOf(t, `[{"s": "left", "b": "bGVmdA==", "f": "bGVmdA=="}]`,
		field("s", str), field("b", arrow.BinaryTypes.Binary), field("f", &arrow.FixedSizeBinaryType{ByteWidth: 4}))
	want := encoded(t, Parquet, encode.Options{}, batch)
	w, err := New(&out, Parquet, batch.Schema())
	check(t, err)
	check(t, w.Write(batch))
	for _, c := range batch.Columns() {
		buffers := c.Data().Buffers()
		clear(buffers[len(buffers)-1].Bytes())
	}
	check(t, w.Close())
	if out.String() != want {
		t.Error("the file changed with the batch's buffers")
	}
}

func TestParquetRefusesWhatItCannotHold(t *testing.T) {
	for _, bad := range []arrow.DataType{&arrow.Decimal128Type{Precision: 5, Scale: -2}, &arrow.FixedSizeBinaryType{}} {
		_, err := New(io.Discard, Parquet, arrow.NewSchema([]arrow.Field{field("odd", bad)}, nil))
		if !errors.Is(err, fault.OutputError) || !strings.Contains(err.Error(), "odd") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
