package output

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/encode"
)

func TestTextOfEachType(t *testing.T) {
	w := arrow.FixedWidthTypes
	for _, c := range []struct {
		t             arrow.DataType
		in, json, csv string
	}{
		{arrow.Null, `null`, `null`, ``},
		{w.Boolean, `true`, `true`, `true`},
		{i64, `-9223372036854775808`, `-9223372036854775808`, `-9223372036854775808`},
		{arrow.PrimitiveTypes.Uint64, `"18446744073709551615"`, `18446744073709551615`, `18446744073709551615`},
		{w.Float16, `-1.5`, `-1.5`, `-1.5`},
		{arrow.PrimitiveTypes.Float32, `0.1`, `0.1`, `0.1`},
		{f64, `-2`, `-2.0`, `-2.0`},
		{f64, `1e300`, `1e+300`, `1e+300`},
		{f64, `"NaN"`, `"NaN"`, `NaN`},
		{f64, `"-Inf"`, `"-Infinity"`, `-Infinity`},
		{&arrow.Decimal128Type{Precision: 9, Scale: 4}, `"-0.05"`, `-0.0500`, `-0.0500`},
		{str, `""`, `""`, `""`},
		{str, `null`, `null`, ``},
		{str, `"é,\"\n"`, `"é,\"\n"`, "\"é,\"\"\n\""},
		{str, `"a\u001b\u009b\u202e"`, `"a\u001b\u009b\u202e"`, "a\x1b\u009b\u202e"},
		{str, `" =1+1"`, `" =1+1"`, `"' =1+1"`},
		{str, `"a;=b"`, `"a;=b"`, `"a;=b"`},
		{arrow.BinaryTypes.Binary, `"+AA="`, `"+AA="`, `"'+AA="`},
		{w.Date32, `"1969-12-31"`, `"1969-12-31"`, `1969-12-31`},
		{w.Time32ms, `3723004`, `"01:02:03.004"`, `01:02:03.004`},
		{&arrow.TimestampType{Unit: arrow.Microsecond}, `-1`, `"1969-12-31T23:59:59.999999"`, `1969-12-31T23:59:59.999999`},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "Asia/Tokyo"}, `60`, `"1970-01-01T00:01:00Z"`, `1970-01-01T00:01:00Z`},
		{w.Duration_ms, `-20`, `-0.020`, `-0.020`},
		{arrow.StructOf(), `{}`, `{}`, `{}`},
		{arrow.ListOf(str), `["a", null]`, `["a",null]`, `"[""a"",null]"`},
		{arrow.MapOf(str, i64), `[{"key": "a", "value": 1}]`, `{"a":1}`, `"{""a"":1}"`},
		{arrow.MapOf(i64, i64), `[{"key": 1, "value": 2}]`, `[{"key":1,"value":2}]`, `"[{""key"":1,""value"":2}]"`},
	} {
		batch := batchOf(t, `[{"v": `+c.in+`}]`, field("v", c.t))
		expect(t, encoded(t, JSONL, encode.Options{}, batch), `{"v":`+c.json+"}\n")
		expect(t, encoded(t, CSV, encode.Options{}, batch), "v\n"+c.csv+"\n")
	}
}

func TestCSVOptions(t *testing.T) {
	batch := batchOf(t, `[{"@s": {"a": "=1\u001b", "b": -1}}, {"@s": null}]`,
		field("@s", arrow.StructOf(field("a", str), field("b", i64))))
	expect(t, encoded(t, CSV, encode.Options{}, batch), "\"'@s.a\",\"'@s.b\"\n\"'=1\x1b\",-1\n,\n")
	expect(t, encoded(t, CSV, encode.Options{NoCSVGuard: true, Terminal: true}, batch), "@s.a,@s.b\n=1\\x1b,-1\n,\n")
}

func TestTextParses(t *testing.T) {
	for _, leaf := range leafTypes() {
		batch := nestedBatch(leaf, 60)
		for line := range strings.Lines(encoded(t, JSONL, encode.Options{}, batch)) {
			if !json.Valid([]byte(line)) {
				t.Fatalf("%s: %s", leaf, line)
			}
		}
		rows, err := csv.NewReader(strings.NewReader(encoded(t, CSV, encode.Options{}, batch))).ReadAll()
		check(t, err)
		for i, row := range rows[1:] {
			if batch.Column(1).IsNull(i) && row[1]+row[2] != "" {
				t.Fatalf("%s: row %d shows what lies under a null struct: %q", leaf, i, row)
			}
		}
	}
}

func TestRowsCostNoAllocation(t *testing.T) {
	// A row has about ten values. The bound allows for the buffers that a pool has dropped.
	const rows = 500
	for _, leaf := range leafTypes() {
		if strings.Contains(leaf.Name(), "interval") {
			continue
		}
		batch := nestedBatch(leaf, rows)
		for _, f := range []Format{CSV, JSONL} {
			w, err := New(io.Discard, f, batch.Schema())
			check(t, err)
			if n := testing.AllocsPerRun(2, func() { check(t, w.Write(batch)) }); n > rows/2 {
				t.Errorf("%s of %s: %v allocations for %d rows", f, leaf, n, rows)
			}
		}
	}
}

func TestRepeatedListsKeepTheirText(t *testing.T) {
	lists := strings.Fields(`[9.0] [] [] [0.0,1.5] [0.0,1.5] [0.0,1.5] [-0.0,1.5] [-0.0,1.5] null [-0.0,1.5] [0.0] [0.0] []`)
	var rows []string
	for _, list := range lists {
		rows = append(rows, `{"v":`+list+`}`)
	}
	batch := batchOf(t, "["+strings.Join(rows, ",")+"]", field("v", arrow.ListOf(f64))).NewSlice(1, int64(len(rows)))
	defer batch.Release()
	expect(t, encoded(t, JSONL, encode.Options{}, batch), strings.Join(rows[1:], "\n")+"\n")
}
