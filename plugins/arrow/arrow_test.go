package arrow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

var fixtures = []string{"deltas.arrow", "lz4.feather", "zstd.arrows"}

func fixture(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

type result struct {
	schema   *arrow.Schema
	rows     []string
	count    int
	maxBatch int64
	// losses are the warnings of damage.
	losses []*fault.Error
	err    error
	// quiet leaves rows empty.
	quiet bool
}

func (r *result) Write(b scan.Batch) error {
	defer b.Release()
	r.count, r.maxBatch = r.count+b.Len(), max(r.maxBatch, column.BatchSize(b.Values))
	for i := 0; i < b.Len() && !r.quiet; i++ {
		row := []string{fmt.Sprint(b.FirstRow + uint64(i))}
		for _, c := range b.Values.Columns() {
			row = append(row, strings.Join(strings.Fields(c.ValueStr(i)), ""))
		}
		r.rows = append(r.rows, strings.ReplaceAll(strings.Join(row, "|"), array.NullValueStr, "_"))
	}
	return nil
}

func (r *result) Warn(w *fault.Error) error {
	if isLoss(w) {
		r.losses = append(r.losses, w)
	}
	return nil
}

func (*result) Credit() int64 { return 8 << 20 }

func (r *result) read(data []byte, limits scan.Limits) *result {
	ctx := context.Background()
	f, err := New().Open(ctx, sdk.BytesSource("t.arrow", data), sdk.Config{Limits: limits, OnWarning: func(w *fault.Error) { _ = r.Warn(w) }})
	if r.err = err; err == nil {
		r.schema, r.err = f.(*file).schema, f.Read(ctx, &sdk.Request{Topic: "t"}, r)
	}
	return r
}

func read(data []byte) *result { return new(result).read(data, scan.Limits{}) }

func TestWhatPyarrowWrites(t *testing.T) {
	want := []string{
		`3|1970-01-01T00:00:00.000001Z|atexttoolongforaview|atexttoolongforaview|[1]|[1,1]|1|{"ok":true,"x":0.5}|[1,2]|[{"key":"a","value":1}]|_|1.25|2024-01-02|YWI=|YWI=`,
		`4|1970-01-01T00:00:00.000002Z|_|_|_|[]|1|_|_|_|_|_|_|_|_`,
		`5|1970-01-01T00:00:00.000003Z|idle||[]|_|_|{"ok":false,"x":null}|[3,1]|[]|_|_|_|Y2Q=|`,
	}
	for _, name := range fixtures {
		r := read(fixture(t, name))
		if r.err != nil || r.losses != nil || len(r.rows) != 9 || !slices.Equal(r.rows[3:6], want) || !strings.Contains(r.rows[6], "|stop|stop|") {
			t.Errorf("%s: %v, %v\n%s", name, r.err, r.losses, strings.Join(r.rows, "\n"))
		}
		if data := fixture(t, name); name == "zstd.arrows" && probe("stdin", data[:min(len(data), sdk.ProbeBytes)]) != sdk.Mine {
			t.Error("the probe does not know a stream")
		}
		decodertest.Run(t, New(), filepath.Join("testdata", name))
	}
}

func TestACutFileGivesAPrefixAndSaysSo(t *testing.T) {
	for _, name := range fixtures {
		data := fixture(t, name)
		whole := read(data)
		for size := 0; size < len(data); size += 13 {
			r := read(data[:size])
			if r.err == nil && r.losses == nil || r.err != nil && !errors.Is(r.err, fault.CorruptFile) || !slices.Equal(r.rows, whole.rows[:len(r.rows)]) {
				t.Fatalf("%s cut to %d bytes: %d rows, %v, %v", name, size, len(r.rows), r.losses, r.err)
			}
		}
		if r := read(data[:len(data)-1]); len(r.rows) != 9 {
			t.Errorf("%s without its last byte has %d rows", name, len(r.rows))
		}
	}
}

func TestACutFileWhoseSchemaHasNoPrefix(t *testing.T) {
	data := fixture(t, "deltas.arrow")
	start := bytes.Index(data, []byte(continuation))
	r := read(slices.Concat(data[:start], data[start+8:len(data)-1]))
	if !slices.Equal(r.rows, read(data).rows) || len(r.losses) != 1 || r.losses[0].Kind != fault.TruncatedFile {
		t.Errorf("%d rows, %v, %v", len(r.rows), r.losses, r.err)
	}
}

func TestJoinedStreamsAndZeros(t *testing.T) {
	data := fixture(t, "zstd.arrows")
	if r := read(slices.Concat(data, data)); len(r.rows) != 18 || r.losses != nil || r.err != nil {
		t.Errorf("joined: %d rows, %v, %v", len(r.rows), r.losses, r.err)
	}
	clear(data[len(data)-40:])
	if r := read(data); len(r.rows) != 6 || len(r.losses) != 1 || r.losses[0].Kind != fault.TruncatedFile {
		t.Errorf("ending in zeros: %d rows, %v, %v", len(r.rows), r.losses, r.err)
	}
}

func TestARepeatedValueIsCopiedInSmallBatches(t *testing.T) {
	const rows, valueSize = 700, 100 << 10
	dictionary := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	b := array.NewDictionaryBuilder(memory.DefaultAllocator, dictionary)
	value := strings.Repeat("x", valueSize)
	for range rows {
		if err := b.AppendValueFromString(value); err != nil {
			t.Fatal(err)
		}
	}
	marked := arrow.NewMetadata([]string{"roboto.topic_data.timestamp"}, []string{"true"})
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: dictionary, Metadata: marked}}, new(arrow.NewMetadata([]string{sdk.TopicKey}, []string{"/imu"})))
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	if err := errors.Join(w.Write(array.NewRecordBatch(schema, []arrow.Array{b.NewArray()}, rows)), w.Close()); err != nil {
		t.Fatal(err)
	}
	r := (&result{quiet: true}).read(stream.Bytes(), scan.Limits{})
	if r.err != nil || r.count != rows || r.maxBatch > 2<<20 || !r.schema.Metadata().Equal(schema.Metadata()) || !r.schema.Field(0).Metadata.Equal(marked) {
		t.Errorf("%d rows, in batches of up to %d bytes, of %v: %v", r.count, r.maxBatch, r.schema, r.err)
	}
	for flag, limits := range map[string]scan.Limits{"--max-expansion": {Expansion: 10}, "--max-chunk-size": {ChunkBytes: 1000}} {
		if r := (&result{quiet: true}).read(stream.Bytes(), limits); !errors.Is(r.err, fault.LimitExceeded) || !strings.Contains(r.err.Error(), flag) {
			t.Errorf("%v, want a mention of %s", r.err, flag)
		}
	}
}

func checkSurvives(t *testing.T, data []byte) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := (&result{quiet: true}).read(data, scan.Limits{}).err
	runtime.ReadMemStats(&after)
	kinds := []fault.Kind{fault.CorruptFile, fault.LimitExceeded, fault.UnsupportedEncoding, fault.UnsupportedFormat}
	if err != nil && (!slices.Contains(kinds, fault.From(err, "").Kind) || strings.Contains(err.Error(), "panic")) {
		t.Fatal(err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 256<<20 {
		t.Fatalf("%d bytes were allocated", allocated)
	}
}

func TestDamageNeverPanicsOrAllocatesMuch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range fixtures {
		whole := fixture(t, name)
		for range 1000 {
			data := slices.Clone(whole)
			for range 1 + random.IntN(3) {
				data[random.IntN(len(data))] = []byte{0, 1, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(5)]
			}
			checkSurvives(t, data)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range fixtures {
		f.Add(fixture(f, name))
	}
	f.Fuzz(checkSurvives)
}
