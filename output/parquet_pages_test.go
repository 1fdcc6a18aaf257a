package output

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/encode"
)

// manyPages returns rows whose columns change their encoding from page to page.
func manyPages(rows int) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		field("rising", i64), field("small", arrow.PrimitiveTypes.Uint32), field("text", str),
		field("list", arrow.ListOf(arrow.PrimitiveTypes.Float64)), field("flag", arrow.FixedWidthTypes.Boolean),
		field("counts", f64),
	}, nil))
	random := rand.New(rand.NewPCG(3, 4))
	rising := int64(-1 << 40)
	for i := range rows {
		rising += random.Int64N(1 << (i / 500 % 44))
		b.Field(0).(*array.Int64Builder).Append(rising)
		b.Field(1).(*array.Uint32Builder).Append(math.MaxInt32 - 40_000 + uint32(i))
		b.Field(2).(*array.StringBuilder).Append(fmt.Sprint("a name that is long enough to fill a dictionary ", random.IntN(1+i/10_000*i)))
		list := b.Field(3).(*array.ListBuilder)
		list.Append(i%1000 > 30)
		for range random.IntN(4) * min(1, i%1000/31) {
			list.ValueBuilder().(*array.Float64Builder).AppendValues([]float64{random.Float64()}, []bool{random.IntN(50) > 0})
		}
		b.Field(4).(*array.BooleanBuilder).AppendValues([]bool{random.IntN(2) == 0}, []bool{i%7 > 0})
		b.Field(5).(*array.Float64Builder).Append(0.013 * float64(random.IntN(500+i/20_000*i)))
	}
	return b.NewRecordBatch()
}

func TestParquetPagesDoNotDependOnBatches(t *testing.T) {
	batch := manyPages(50_001)
	data := encoded(t, Parquet, encode.Options{}, batch)
	var parts []arrow.RecordBatch
	for from := int64(0); from < batch.NumRows(); from += 777 {
		parts = append(parts, batch.NewSlice(from, min(from+777, batch.NumRows())))
	}
	if encoded(t, Parquet, encode.Options{}, parts...) != data {
		t.Error("the same rows gave other bytes")
	}
	table, err := pqarrow.ReadTable(t.Context(), strings.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	check(t, err)
	for i, want := range batch.Columns() {
		got, err := array.Concatenate(table.Column(i).Data().Chunks(), memory.DefaultAllocator)
		check(t, err)
		if !array.Equal(got, want) && got.String() != want.String() {
			t.Errorf("%s changed", batch.ColumnName(i))
		}
	}
}

func TestParquetStoresARepeatedValueOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	blob := make([]byte, 200_000)
	for i := range blob {
		blob[i] = byte(random.Uint32())
	}
	blobs, counts := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary), array.NewFloat64Builder(memory.DefaultAllocator)
	blobs.AppendValues(slices.Repeat([][]byte{blob}, 20), nil)
	for range 100_000 {
		counts.Append(0.013 * float64(random.IntN(4096))) // twelve bits each
	}
	for _, values := range []arrow.Array{blobs.NewArray(), counts.NewArray()} {
		batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field("v", values.DataType())}, nil), []arrow.Array{values}, int64(values.Len()))
		if size := len(encoded(t, Parquet, encode.Options{}, batch)); size > 210_000 {
			t.Errorf("%s takes %d bytes", values.DataType(), size)
		}
	}
}

func TestParquetRefusesANullThatTheSchemaForbids(t *testing.T) {
	batch := batchOf(t, `[{"v": 1}, {"v": null}]`, field("v", i64))
	w, err := New(io.Discard, Parquet, arrow.NewSchema([]arrow.Field{{Name: "v", Type: i64}}, nil))
	check(t, err)
	defer w.Abort()
	if err := w.Write(batch); !errors.Is(err, fault.OutputError) {
		t.Errorf("got %v", err)
	}
}

func TestParquetBounds(t *testing.T) {
	f32 := arrow.PrimitiveTypes.Float32
	for _, c := range []struct {
		kind         arrow.DataType
		values, want string // want is the least and the greatest, in hex
	}{
		{f32, `0, 2`, "00000080 00000040"},
		{f32, `0, "NaN", 2`, ""},
		{f32, `"NaN"`, ""},
		{arrow.FixedWidthTypes.Float16, `-1, -2, 0`, "00c0 0000"},
		{arrow.FixedWidthTypes.Float16, `-1, "NaN"`, ""},
		{arrow.PrimitiveTypes.Uint32, `4294967295, 1`, "01000000 ffffffff"},
		{arrow.PrimitiveTypes.Int8, `-1, null, 1`, "ffffffff 01000000"},
		{&arrow.Decimal128Type{Precision: 4}, `"-2", "256", "3"`, "fffe 0100"},
		{str, `"b", "é", "a"`, "61 c3a9"},
		{str, `"a", "` + strings.Repeat("z", 5000) + `"`, "61 " + strings.Repeat("7a", 127) + "7b"},
		{str, `"a` + strings.Repeat("é", 100) + `"`, "61" + strings.Repeat("c3a9", 63) + " 61" + strings.Repeat("c3a9", 62) + "c3aa"},
		{str, `"", "a` + strings.Repeat("\U0010ffff", 100) + `"`, " 62"},
		{str, `"` + strings.Repeat("\U0010ffff", 100) + `"`, ""},
		{arrow.BinaryTypes.Binary, `"bGVmdA=="`, ""},
	} {
		rows := `[{"v": ` + strings.ReplaceAll(c.values, ",", `}, {"v":`) + `}]`
		footer := openParquet(t, encoded(t, Parquet, encode.Options{}, batchOf(t, rows, field("v", c.kind)))).MetaData()
		chunk, err := footer.RowGroup(0).ColumnChunk(0)
		check(t, err)
		stats, err := chunk.Statistics()
		check(t, err)
		got := ""
		if stats != nil && stats.HasMinMax() {
			got = fmt.Sprintf("%x %x", stats.EncodeMin(), stats.EncodeMax())
		}
		if got != c.want || (chunk.GetColumnIndexLocation() != nil) != (c.want != "") {
			t.Errorf("%s: got bounds %q, want %q and a column index only with them", c.kind, got, c.want)
		}
	}
}
