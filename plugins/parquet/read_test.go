package parquet_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/parquet"
	"github.com/unspool/unspool/sdk"
)

func ExampleNew() {
	ctx := context.Background()
	file, err := parquet.New().Open(ctx, sdk.BytesSource("drive.parquet", fixture("log.parquet")), sdk.Config{})
	if err != nil {
		fmt.Println(err)
		return
	}
	topics, err := file.Topics(ctx)
	fmt.Println(topics[0].Name, *topics[0].Rows, topics[0].Schema.Field(2).Type, errors.Join(err, file.Close()))
	// Output: drive 48 struct<x: float64 nullable, ok: bool nullable> <nil>
}

func wantJSON(t *testing.T, got *result, want string) {
	t.Helper()
	if got.err != nil {
		t.Fatal(got.err)
	}
	compact := func(s string) string { return strings.Join(strings.Fields(s), "") }
	if compact(got.json()) != compact(want) {
		t.Errorf("got  %s\nwant %s", compact(got.json()), compact(want))
	}
}

func wantWarning(t *testing.T, got *result, kind fault.Kind, text string) {
	t.Helper()
	if len(got.warnings) != 1 || got.warnings[0].Kind != kind || !strings.Contains(got.warnings[0].Message, text) {
		t.Errorf("got warnings %v, want one of kind %s with %q", got.warnings, kind, text)
	}
}

func TestTypesAndValuesAreThoseOfPyarrow(t *testing.T) {
	for _, name := range []string{"types", "types_bare", "log", "encodings"} {
		t.Run(name, func(t *testing.T) {
			stream := must(ipc.NewReader(bytes.NewReader(fixture(name + ".arrows"))))
			want := array.RecordToStructArray(must(stream.Read()))
			got := readClean(t, fixture(name+".parquet"), sdk.Request{})
			if plain := must(column.Plain(want.DataType())); !arrow.TypeEqual(got.values.DataType(), plain) || len(got.rows) != want.Len() {
				t.Fatalf("got %d rows of %s\nwant %d of %s", len(got.rows), got.values.DataType(), want.Len(), plain)
			}
			checkRows(t, got, want)
		})
	}
}

func TestNullFixedSizeLists(t *testing.T) {
	got := readClean(t, fixture("null_fixed_lists.parquet"), sdk.Request{})
	wantJSON(t, got, `[{"m":[[1,2]]}, {"m":null}, {"m":[null]}, {"m":[[5,null]]}]`)
	if want := arrow.FixedSizeListOf(1, arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int8)); !arrow.TypeEqual(got.values.Field(0).DataType(), want) {
		t.Errorf("got %s, want %s", got.values.DataType(), want)
	}
}

func TestNullFixedSizeListsFromPqarrow(t *testing.T) {
	const rows = `[{"s":{"v":[1,2]}}, {"s":null}, {"s":{"v":null}}, {"s":{"v":[null,4]}}]`
	pair := arrow.Field{Name: "v", Type: arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int32), Nullable: true}
	data := write(fromJSON([]arrow.Field{{Name: "s", Type: arrow.StructOf(pair), Nullable: true}}, rows))
	wantJSON(t, readClean(t, data, sdk.Request{}), rows)
}

func TestInt96BeyondNanoseconds(t *testing.T) {
	src := sdk.BytesSource("a.parquet", fixture("int96.parquet"))
	got := readFrom(src, sdk.Config{}, sdk.Request{})
	wantWarning(t, got, fault.InvalidTimestamp, "int96-unit=us")
	if at := got.values.Field(0).(*array.Timestamp); at.Value(0) != 1704067200e9 || at.NullN() != 2 || at.Value(3) != -1e9 {
		t.Errorf("in nanoseconds: %v", at)
	}
	got = readFrom(src, sdk.Config{Options: sdk.Options{"int96-unit": "us"}}, sdk.Request{})
	if at := got.values.Field(0).(*array.Timestamp); at.Value(2) != 253402214400e6 || at.NullN() != 1 || got.warnings != nil {
		t.Errorf("in microseconds: %v, %v", at, got.warnings)
	}
	if err := readFrom(src, sdk.Config{Options: sdk.Options{"int96-unit": "h"}}, sdk.Request{}).err; !errors.Is(err, fault.InvalidRequest) {
		t.Errorf("in hours: %v", err)
	}
}

func TestMarkedColumns(t *testing.T) {
	empty := arrow.Field{
		Name: "e", Type: arrow.FixedWidthTypes.Boolean, Nullable: true,
		Metadata: arrow.MetadataFrom(map[string]string{"unspool.empty_struct": "true"}),
	}
	data := write(fromJSON([]arrow.Field{
		empty,
		{Name: "l", Type: arrow.ListOfField(empty)},
		{Name: "s", Type: arrow.StructOf(empty)},
		{Name: "t", Type: arrow.PrimitiveTypes.Int8, Metadata: arrow.MetadataFrom(map[string]string{"role": "clock"})},
	}, `[{"e":true, "l":[true,null,false], "s":{"e":true}, "t":1}, {"e":null, "l":[], "s":{"e":null}, "t":2}]`))
	wantJSON(t, readClean(t, data, sdk.Request{}),
		`[{"e":{}, "l":[{},null,null], "s":{"e":{}}, "t":1}, {"e":null, "l":[], "s":{"e":null}, "t":2}]`)
	if role, _ := must(open(data).Topics(t.Context()))[0].Schema.Field(3).Metadata.GetValue("role"); role != "clock" {
		t.Errorf("the field's metadata has role %q", role)
	}
}

func TestInvalidText(t *testing.T) {
	table := column.NewTable(arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String}}, nil))
	table.Root().Child(0).AppendBytes([]byte("a\xffb"))
	table.Root().Advance(1)
	batch := table.Finish()
	for _, dictionary := range []bool{false, true} {
		data := write(batch, pq.WithDictionaryDefault(dictionary))
		got := read(data, sdk.Request{})
		wantWarning(t, got, fault.InvalidText, "U+FFFD")
		if s := got.values.Field(0).ValueStr(0); s != "a\uFFFDb" {
			t.Errorf("got %q", s)
		}
		checkSplits(t, data, got.values)
	}
}

func TestSelectingNothingInAStructKeepsItsNulls(t *testing.T) {
	got := readClean(t, fixture("log.parquet"), sdk.Request{Fields: fieldpath.Select(fieldpath.Path{"pose", "absent"})})
	if pose := got.values.Field(0); pose.Len() != 48 || pose.NullN() != 4 {
		t.Errorf("got %v", pose)
	}
}

func TestBatchesStayNearTheirSizeWhenRowsGrow(t *testing.T) {
	const batchBytes, blob = 64 << 10, 10_000
	table := column.NewTable(arrow.NewSchema([]arrow.Field{{Name: "b", Type: arrow.BinaryTypes.Binary}}, nil))
	for i := range 3000 {
		table.Root().Child(0).AppendBytes(make([]byte, i/2500*blob))
		table.Root().Advance(1)
	}
	sizes := readClean(t, write(table.Finish()), sdk.Request{BatchBytes: batchBytes}).sizes
	if slices.Max(sizes) > batchBytes*3/2 || slices.Min(sizes[:len(sizes)-1]) < batchBytes/2 {
		t.Errorf("batches have %v bytes", sizes)
	}
}

// imu returns a log of rising times and noise in a struct.
func imu(rows int) arrow.RecordBatch {
	axis := func(name string) arrow.Field {
		return arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64, Nullable: true}
	}
	table := column.NewTable(arrow.NewSchema([]arrow.Field{
		{Name: "t", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "frame", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "gyro", Type: arrow.StructOf(axis("x"), axis("y"), axis("z")), Nullable: true},
	}, nil))
	root, random := table.Root(), rand.New(rand.NewPCG(1, 1))
	for i := range rows {
		column.Append(root.Child(0), int64(i))
		root.Child(1).AppendBytes([]byte("imu_link"))
		for axis := range 3 {
			column.Append(root.Child(2).Child(axis), random.NormFloat64())
		}
	}
	root.Child(2).Advance(rows)
	root.Advance(rows)
	return table.Finish()
}

func TestOnlyWhatIsAskedForIsRead(t *testing.T) {
	batch := imu(100_000)
	data := write(batch, pq.WithPageIndexEnabled(true), pq.WithDataPageSize(16<<10), pq.WithDictionaryDefault(false))
	for name, test := range map[string]struct {
		req           sdk.Request
		rows, percent int
	}{
		"everything": {sdk.Request{Workers: 2}, 100_000, 100},
		"no column":  {sdk.Request{Fields: fieldpath.Select()}, 100_000, 0},
		"no row":     {sdk.Request{Rows: scan.MaskOf()}, 0, 0},
		"one leaf":   {sdk.Request{Fields: fieldpath.Select(fieldpath.Path{"gyro", "y"})}, 100_000, 18},
		"a few rows": {sdk.Request{Rows: rowsOf(50_000, 50_010)}, 10, 2},
	} {
		src := &meteredSource{Source: sdk.BytesSource("a.parquet", data)}
		got := readFrom(src, sdk.Config{}, test.req)
		if percent := 100 * int(src.bytes.Load()) / len(data); got.err != nil || len(got.rows) != test.rows || percent > test.percent {
			t.Errorf("%s: %d rows from %d%% of the file, error %v", name, len(got.rows), percent, got.err)
		}
		checkRows(t, got, array.RecordToStructArray(batch))
	}
}

func TestLargeDictionariesReadOnAnyNumberOfWorkers(t *testing.T) {
	batch := imu(60_000)
	data := write(batch, pq.WithMaxRowGroupLength(25_000), pq.WithPageIndexEnabled(true))
	for _, workers := range []int{1, 2, 5} {
		got := readClean(t, data, sdk.Request{Workers: workers, Rows: rowsOf(10, 55_000)})
		if len(got.rows) != 54_990 {
			t.Errorf("%d workers gave %d rows", workers, len(got.rows))
		}
		checkRows(t, got, array.RecordToStructArray(batch))
	}
}

func TestSplitsFollowPages(t *testing.T) {
	file := open(fixture("log.parquet")).(sdk.Splitter)
	if splits := must(file.Splits(t.Context(), &sdk.SplitRequest{})); len(splits) != 2 {
		t.Errorf("without columns there are %d splits, want one for each row group", len(splits))
	}
	splits := must(file.Splits(t.Context(), &sdk.SplitRequest{Columns: []fieldpath.Path{{"t"}, {"name"}, {"pose", "x"}, {"ranges"}}}))
	want := []scan.Bounds{{Min: int64(1320), Max: int64(1390), NoNulls: true}, {Min: "link0", Max: "link4"}, {Min: 8.0, Max: 9.75}, {}}
	if len(splits) != 6 || splits[4].Rows != (scan.Range{Start: 32, End: 40}) || !slices.Equal(splits[4].Columns, want) {
		t.Errorf("got %+v", splits)
	}
}

type discard struct{ result }

func (*discard) Write(batch scan.Batch) error {
	batch.Release()
	return nil
}

func (*discard) Credit() int64 { return 32 << 20 }

func BenchmarkRead(b *testing.B) {
	const rows = 1 << 20
	for name, groupRows := range map[string]int64{"eight groups": rows / 8, "one group": rows} {
		data := write(imu(rows), pq.WithCompression(compress.Codecs.Snappy), pq.WithMaxRowGroupLength(groupRows))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if err := open(data).Read(b.Context(), &sdk.Request{}, &discard{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
