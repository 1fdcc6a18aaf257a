package flatbuffer_test

import (
	"bytes"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/flatbuffer"
	"github.com/unspool/unspool/sdk/codec/internal/rostest"
)

var (
	//go:embed testdata/all.bfbs
	allSchema []byte
	//go:embed testdata/fixtures.jsonl
	fixtureLines []byte
)

func parse(tb testing.TB, name string, schema []byte) codec.Type {
	tb.Helper()
	parsed, err := flatbuffer.Parse(name, schema, scan.Limits{})
	if err != nil {
		tb.Fatal(err)
	}
	return parsed
}

// fixtures returns payloads of demo.All, in hex, and the rows that flatc reads in them.
func fixtures(tb testing.TB) (payloads []string, rows []json.RawMessage) {
	tb.Helper()
	for line := range bytes.Lines(fixtureLines) {
		var f struct {
			Payload string
			Row     json.RawMessage
		}
		if err := json.Unmarshal(line, &f); err != nil {
			tb.Fatal(err)
		}
		payloads, rows = append(payloads, f.Payload), append(rows, f.Row)
	}
	return payloads, rows
}

// exactly parses JSON without rounding its numbers.
func exactly(t *testing.T, text []byte) (v any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestAgainstFlatc(t *testing.T) {
	payloads, want := fixtures(t)
	rows, errs := rostest.Decode(t, parse(t, "demo.All", allSchema), fieldpath.Selection{}, rostest.Hex(t, payloads...))
	if len(rows) != len(want) || len(rows) == 0 {
		t.Fatal(errs)
	}
	for i, row := range rows {
		if !reflect.DeepEqual(exactly(t, []byte(row)), exactly(t, want[i])) {
			t.Errorf("row %d:\n got %s\nwant %s", i, row, want[i])
		}
	}
}

func TestSizePrefixedPayloads(t *testing.T) {
	parsed := parse(t, "demo.All", allSchema)
	plain, _ := fixtures(t)
	// The root offset of this empty table is also the length of what follows it.
	plain = append(plain, "08000000 04000400 04000000")
	want, _ := rostest.Decode(t, parsed, fieldpath.Selection{}, rostest.Hex(t, plain...))
	var prefixed []string
	for _, payload := range rostest.Hex(t, plain...) {
		prefixed = append(prefixed, fmt.Sprintf("%x %x", little(len(payload), 4), payload))
	}
	rostest.WantRows(t, parsed, append(prefixed, plain...), slices.Repeat(want, 2)...)
}

func TestTypes(t *testing.T) {
	var columns []string
	for _, f := range parse(t, "demo.All", allSchema).Schema().Fields() {
		columns = append(columns, fmt.Sprint(f.Name, ": ", f.Type))
	}
	got := strings.NewReplacer(", nullable", "", " nullable", "", "item: ", "").Replace(strings.Join(columns, "; "))
	want := strings.NewReplacer("SHAPE", "struct<Note: struct<n: int32, text: utf8>, Vec: struct<x: float32, tag: int8, z: float64>, Label: utf8>",
		"VEC", "struct<x: float32, tag: int8, z: float64>", "NOTE", "struct<n: int32, text: utf8>",
	).Replace("b: bool; i8: int8; u8: uint8; i16: int16; u16: uint16; i32: int32; u32: uint32; i64: int64; u64: uint64; " +
		"f32: float32; f64: float64; maybe: int32; level: utf8; maybe_level: utf8; flags: utf8; name: utf8; data: binary; " +
		"signed: list<int8>; bools: list<bool>; doubles: list<float64>; names: list<utf8>; levels: list<utf8>; " +
		"pose: struct<at: VEC, level: utf8, cov: fixed_size_list<float64>[2], corners: fixed_size_list<VEC>[2], id: fixed_size_list<uint8>[2]>; " +
		"points: list<VEC>; note: NOTE; notes: list<NOTE>; empty: struct<>; " +
		"shape_type: utf8; shape: SHAPE; shapes_type: list<utf8>; shapes: list<SHAPE>")
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTableNames(t *testing.T) {
	sizePrefixed := append(little(len(allSchema), 4), allSchema...)
	for name, first := range map[string]string{"demo.All": "b", "All": "b", "": "b", "demo.Note": "n"} {
		for _, schema := range [][]byte{allSchema, sizePrefixed} {
			if got := parse(t, name, schema).Schema().Field(0).Name; got != first {
				t.Errorf("%q starts with the field %s", name, got)
			}
		}
	}
	for _, name := range []string{"other.All", "ll", "demo.Vec"} {
		_, err := flatbuffer.Parse(name, allSchema, scan.Limits{})
		rostest.WantError(t, err, fault.UnsupportedEncoding, "no table named")
	}
}

func TestRecurringTableIsAPayloadOfItsOwn(t *testing.T) {
	w := newWriter()
	payload := w.finish(w.table(little(1, 4), w.table(little(2, 4), w.table(little(3, 4)))))
	tree := parse(t, "demo.Tree", allSchema)
	for want := 1; want <= 3; want++ {
		rows, errs := rostest.Decode(t, tree, fieldpath.Selection{}, [][]byte{payload})
		if errs[0] != nil {
			t.Fatal(errs[0])
		}
		row := exactly(t, []byte(rows[0])).(map[string]any)
		left, hasLeft := row["left"].(string)
		if fmt.Sprint(row["value"]) != fmt.Sprint(want) || hasLeft != (want < 3) {
			t.Fatalf("level %d is %s", want, rows[0])
		}
		payload = rostest.Hex(t, left)[0]
	}
}

func tableOf(fields ...member) *shape { return &shape{base: tObject, name: "T", fields: fields} }
func vectorOf(item *shape) *shape     { return &shape{base: tVector, item: item} }

func TestBadOffsets(t *testing.T) {
	parsed := parse(t, "T", schemaOf(tableOf(member{name: "s", shape: &shape{base: tString}})))
	const vtable = "0c000000 0600 0800 0400 0000"
	rostest.WantRows(t, parsed, []string{vtable + "08000000 04000000 01000000 6100"}, `{"s":"a"}`)
	for payload, mention := range map[string]string{
		"":                                    "too short",
		"00000000":                            "the root table",
		"ffffffff":                            "the root table",
		vtable + "10000000":                   "the root table",
		vtable + "00000080":                   "the root table",
		"08000000 ff000400 04000000":          "the root table",
		vtable + "08000000 0400":              "s has a bad offset",
		vtable + "08000000 fcffffff":          "s has a bad offset",
		vtable + "08000000 04000000 ffffffff": "s has a bad offset",
	} {
		rostest.WantRefusal(t, parsed, payload, fault.CorruptFile, mention)
	}
}

func TestSharedOffsetsCannotExpandWithoutBound(t *testing.T) {
	w := newWriter()
	s, at := tableOf(member{name: "s", shape: &shape{base: tString}}), w.table(w.CreateString(strings.Repeat("x", 1000)))
	for range 10 {
		s, at = tableOf(member{name: "v", shape: vectorOf(s)}), w.table(w.vector(slices.Repeat([]offset{at}, 20)))
	}
	rostest.WantRefusal(t, parse(t, "T", schemaOf(s)), hex.EncodeToString(w.finish(at)), fault.LimitExceeded, "--max-expansion")
}

func TestBadSchemas(t *testing.T) {
	number := &shape{base: tInt}
	inStruct := func(size int, s *shape) *shape {
		return &shape{base: tObject, isStruct: true, size: size, fields: []member{{name: "x", shape: s}}}
	}
	endless := inStruct(4, nil)
	endless.fields[0].shape = endless
	for mention, s := range map[string]*shape{
		"a has no type":        {base: 99},
		"a.x does not fit":     inStruct(3, number),
		"fit in its struct":    inStruct(4, &shape{base: tString}),
		"a has no size":        inStruct(0, number),
		"no usable size":       inStruct(4, &shape{base: tArray, item: number}),
		"contains itself":      endless,
		"lacks the enum":       {base: tUnion},
		"no place":             {base: tUnion, enum: []string{"NONE"}},
		"not a table":          {base: tUnion, enum: []string{"NONE", "n"}, fields: []member{{shape: number}}},
		"no usable name":       tableOf(member{name: "\xff", shape: number}),
		"fields are named a.x": tableOf(member{name: "x", shape: number}, member{name: "x", shape: number}),
	} {
		_, err := flatbuffer.Parse("T", schemaOf(tableOf(member{name: "a", shape: s})), scan.Limits{})
		rostest.WantError(t, err, fault.UnsupportedEncoding, mention)
	}
	for _, schema := range [][]byte{nil, []byte("table T { a: int; }"), allSchema[:len(allSchema)/2]} {
		_, err := flatbuffer.Parse("demo.All", schema, scan.Limits{})
		rostest.WantError(t, err, fault.UnsupportedEncoding, "flatc --binary --schema")
	}
}

func TestLimits(t *testing.T) {
	doubling := func(levels int) []byte {
		s := tableOf(member{name: "v", shape: vectorOf(&shape{base: tBool})})
		for range levels {
			s = tableOf(member{name: "a", shape: s}, member{name: "b", shape: s})
		}
		return schemaOf(s)
	}
	_, err := flatbuffer.Parse("T", doubling(40), scan.Limits{})
	rostest.WantError(t, err, fault.LimitExceeded, "--max-columns")
	for flag, limits := range map[string]scan.Limits{
		"--max-columns": {Columns: 3}, "--max-nesting": {Nesting: 2}, "--max-record-size": {RecordBytes: 100},
	} {
		_, err := flatbuffer.Parse("T", doubling(1), limits)
		rostest.WantError(t, err, fault.LimitExceeded, flag)
	}
	if _, err := flatbuffer.Parse("T", doubling(1), scan.Limits{Columns: 4, Nesting: 3}); err != nil {
		t.Error(err)
	}
}

// decoding returns a function that decodes the payloads into one table, again and again.
func decoding(tb testing.TB, parsed codec.Type, payloads [][]byte) func() {
	tb.Helper()
	program := parsed.Compile(fieldpath.Selection{})
	table := column.NewTable(program.Schema())
	return func() {
		table.Root().Truncate(0)
		if _, err := program.Decode(table, payloads); err != nil {
			tb.Fatal(err)
		}
	}
}

func TestNothingIsAllocatedPerMessage(t *testing.T) {
	const each = 100
	payloads, _ := fixtures(t)
	decode := decoding(t, parse(t, "demo.All", allSchema), slices.Repeat(rostest.Hex(t, payloads...), each))
	if n := testing.AllocsPerRun(3, decode); n >= each/2 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkDecodeImu(b *testing.B) {
	const messages = 256
	w := newWriter()
	imu, values := tableOf(member{name: "frame_id", shape: &shape{base: tString}}), []any{w.CreateString("imu_link")}
	for i, axes := range []int{2, 4, 3, 3} { // the time, and three measurements with a covariance
		vector := tableOf()
		for axis := range axes {
			vector.fields = append(vector.fields, member{name: "xyzw"[axis : axis+1], shape: &shape{base: tDouble}})
		}
		imu.fields = append(imu.fields, member{name: fmt.Sprint("v", i), shape: vector})
		if values = append(values, w.table(slices.Repeat([]any{little(1, 8)}, axes)...)); i > 0 {
			imu.fields = append(imu.fields, member{name: fmt.Sprint("c", i), shape: vectorOf(&shape{base: tDouble})})
			w.StartVector(8, 9, 8)
			w.place(make([]byte, 8*9))
			values = append(values, w.EndVector(9))
		}
	}
	payload := w.finish(w.table(values...))
	decode := decoding(b, parse(b, "T", schemaOf(imu)), slices.Collect(slices.Chunk(slices.Repeat(payload, messages), len(payload))))
	b.SetBytes(int64(messages * len(payload)))
	for b.Loop() {
		decode()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*messages), "ns/message")
}

func seeds(f *testing.F) []rostest.Fixture {
	f.Helper()
	payloads, _ := fixtures(f)
	w := newWriter()
	tree := hex.EncodeToString(w.finish(w.table(little(1, 4), w.table(), w.vector([]offset{w.table()}))))
	return []rostest.Fixture{
		{Type: "demo.All", Definition: string(allSchema), Payloads: payloads},
		{Type: "demo.All", Definition: string(allSchema), Payloads: payloads[len(payloads)-1:]},
		{Type: "demo.Tree", Definition: string(allSchema), Payloads: []string{tree}},
		{Type: "T", Definition: string(schemaOf(tableOf(member{name: "n", shape: &shape{base: tInt}}))), Payloads: []string{tree}},
	}
}

func FuzzSchema(f *testing.F)  { rostest.FuzzDefinitions(f, flatbuffer.Parse, seeds(f)) }
func FuzzPayload(f *testing.F) { rostest.FuzzPayloads(f, flatbuffer.Parse, seeds(f)) }
