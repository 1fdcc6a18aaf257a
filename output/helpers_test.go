package output

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/internal/encode"
)

var (
	i64     = arrow.PrimitiveTypes.Int64
	f64     = arrow.PrimitiveTypes.Float64
	str     = arrow.BinaryTypes.String
	formats = []Format{Table, Arrow, Parquet, CSV, JSONL}
)

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func timeField() arrow.Field {
	return arrow.Field{Name: "_index", Type: i64, Metadata: arrow.MetadataFrom(map[string]string{"roboto.topic_data.timestamp": "true"})}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func batchOf(tb testing.TB, rows string, fields ...arrow.Field) arrow.RecordBatch {
	tb.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	check(tb, err)
	return batch
}

func encoded(tb testing.TB, f Format, o encode.Options, batches ...arrow.RecordBatch) string {
	tb.Helper()
	var out bytes.Buffer
	w, err := New(&out, f, batches[0].Schema(), o.Apply)
	check(tb, err)
	for _, batch := range batches {
		check(tb, w.Write(batch))
	}
	check(tb, w.Close())
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// leafTypes has one of each plain type that holds no other values.
func leafTypes() []arrow.DataType {
	p, w := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	return []arrow.DataType{
		arrow.Null, w.Boolean, p.Int8, p.Int16, p.Int32, i64, p.Uint8, p.Uint16, p.Uint32, p.Uint64,
		w.Float16, p.Float32, f64, str, arrow.BinaryTypes.Binary, &arrow.FixedSizeBinaryType{ByteWidth: 3},
		&arrow.Decimal32Type{Precision: 9, Scale: 2}, &arrow.Decimal64Type{Precision: 18, Scale: 4},
		&arrow.Decimal128Type{Precision: 30, Scale: 9}, &arrow.Decimal256Type{Precision: 60, Scale: 0},
		w.Date32, w.Date64, w.Time32s, w.Time32ms, w.Time64us, w.Time64ns, w.Timestamp_s, w.Timestamp_ms,
		&arrow.TimestampType{Unit: arrow.Microsecond}, &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"},
		w.Duration_s, w.Duration_ns, w.MonthInterval, w.DayTimeInterval, w.MonthDayNanoInterval, arrow.StructOf(),
		arrow.FixedSizeListOf(0, i64),
	}
}

// nestedBatch has a type alone and in each kind of container, with nulls at
// every level and with values under the nulls.
func nestedBatch(leaf arrow.DataType, rows int) arrow.RecordBatch {
	pair := arrow.StructOf(field("a", leaf), field("b", arrow.StructOf(field("c", leaf))))
	schema := arrow.NewSchema([]arrow.Field{
		field("leaf", leaf), field("pair", pair), field("list", arrow.ListOf(leaf)),
		field("fixed", arrow.FixedSizeListOf(2, leaf)), field("map", arrow.MapOf(str, leaf)),
		field("deep", arrow.ListOf(arrow.StructOf(field("f", arrow.FixedSizeListOf(2, pair)), field("m", arrow.MapOf(i64, pair))))),
	}, nil)
	table, random := column.NewTable(schema), rand.New(rand.NewPCG(1, 2))
	for range rows {
		appendRandom(table.Root(), random, false)
	}
	return table.Finish()
}

func appendRandom(b *column.Builder, random *rand.Rand, nullable bool) {
	switch t := b.Type().(type) {
	case *arrow.NullType:
		b.AppendNull()
	case *arrow.StructType:
		for i, f := range t.Fields() {
			appendRandom(b.Child(i), random, f.Nullable)
		}
		b.Advance(1)
	case *arrow.FixedSizeListType:
		for range t.Len() {
			appendRandom(b.Child(0), random, true)
		}
		b.Advance(1)
	case arrow.ListLikeType:
		for i := range random.IntN(3) {
			if m, ok := t.(*arrow.MapType); ok {
				appendEntry(b.Child(0), m, i, random)
			} else {
				appendRandom(b.Child(0), random, true)
			}
		}
		b.EndList()
	case arrow.BinaryDataType:
		b.AppendBytes([]byte("a\"b,c\n"[:random.IntN(7)]))
	case *arrow.Date64Type:
		column.Append(b, random.Int64N(20000)*86_400_000)
	default:
		value := b.Extend(1)
		clear(value)
		value[0] = byte(random.IntN(100))
	}
	// Half floats and decimals take another path in a column without nulls.
	if nullable && random.IntN(4) == 0 && (b.Len() > 20 || arrow.IsNested(b.Type().ID())) {
		b.SetNull(b.Len() - 1)
	}
}

func appendEntry(entries *column.Builder, t *arrow.MapType, key int, random *rand.Rand) {
	if t.KeyType().ID() == arrow.STRING {
		entries.Child(0).AppendBytes([]byte{'k', '0' + byte(key)})
	} else {
		column.Append(entries.Child(0), int64(key))
	}
	appendRandom(entries.Child(1), random, true)
	entries.Advance(1)
}

// inSlices cuts a batch of more than 50 rows at odd offsets.
func inSlices(batch arrow.RecordBatch) []arrow.RecordBatch {
	return []arrow.RecordBatch{
		batch.NewSlice(0, 3), batch.NewSlice(3, 3), batch.NewSlice(3, 4), batch.NewSlice(4, 19),
		batch.NewSlice(19, 50), batch.NewSlice(50, batch.NumRows()),
	}
}
