package jsonl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

// A transcript has a line for each topic, row and warning.
type transcript struct{ lines []string }

func (r *transcript) Write(b scan.Batch) error {
	defer b.Release()
	for i := range b.Len() {
		cells := []string{fmt.Sprint(b.FirstRow + uint64(i))}
		for _, c := range b.Values.Columns() {
			cells = append(cells, strings.Join(strings.Fields(c.ValueStr(i)), ""))
		}
		if b.ExactClock != nil && b.ExactClock.IsValid(i) {
			cells = append(cells, b.ExactClock.Value(i).BigInt().String())
		}
		r.lines = append(r.lines, strings.Join(cells, " "))
	}
	return nil
}

func (r *transcript) Warn(w *fault.Error) error {
	r.lines = append(r.lines, string(w.Kind)+": "+w.Message)
	return nil
}

func (*transcript) Credit() int64 { return 8 << 20 }

func read(text string, config sdk.Config, req sdk.Request) (string, sdk.File, error) {
	ctx, r := context.Background(), &transcript{}
	config.OnWarning = func(w *fault.Error) { _ = r.Warn(w) }
	f, err := New().Open(ctx, sdk.BytesSource("log.jsonl", []byte(text)), config)
	if err != nil {
		return "", nil, err
	}
	topics, err := f.Topics(ctx)
	for _, t := range topics {
		header := []string{t.Name}
		for _, field := range t.Schema.Fields() {
			header = append(header, field.Name+":"+field.Type.Name())
		}
		r.lines, req.Topic = append(r.lines, strings.Join(header, " ")), t.Name
		err = errors.Join(err, f.Read(ctx, &req, r))
	}
	return strings.Join(r.lines, "|"), f, err
}

func TestRead(t *testing.T) {
	const null = "(null)"
	byKind := sdk.Options{"topic": "k"}
	for name, c := range map[string]struct {
		text    string
		options sdk.Options
		want    string
	}{
		"as Windows saves it":   {"\ufeff{\"a\":1}\r\n\r\n  \r\n\ufeff{\"a\":2}\r\n\x1a", nil, "log a:int64|0 1|1 2"},
		"no last newline":       {`{"a":1}`, nil, "log a:int64|0 1"},
		"integers as written":   {`{"a":90,"b":90.0,"c":9e1}`, nil, "log a:int64 b:float64 c:float64|0 90 90 90"},
		"as Python writes it":   {"{\"a\": NaN}\n{\"a\": -Infinity}\n", nil, "log a:float64|0 NaN|1 -Inf"},
		"as unspool writes it":  {"{\"a\":1.5,\"b\":[\"NaN\"]}\n{\"a\":\"-Infinity\",\"b\":[2]}", nil, `log a:float64 b:list|0 1.5 ["NaN"]|1 -Inf [2]`},
		"widened where it fits": {`{"a":1,"b":0.5,"c":[1]}`, sdk.Options{"widen": "a:float64,b:int64,c:utf8"}, "log a:float64 b:float64 c:list|0 1 0.5 [1]"},
		"64 bits": {`{"i":-9007199254740993,"u":18446744073709551615}`, nil,
			"log i:int64 u:uint64|0 -9007199254740993 18446744073709551615"},
		"no number type holds both": {"{\"a\":9007199254740993}\n{\"a\":0.5}", nil, "log a:utf8|0 9007199254740993|1 0.5"},
		"times": {`{"a":"2024-01-02T03:04:05.5+01:00","b":"2024-01-02 03:04:05,123","c":"2024-01-02T03:04:05.1234567891Z"}`, nil,
			"log a:timestamp b:timestamp c:utf8|0 2024-01-02T02:04:05.5Z 2024-01-02T03:04:05.123Z 2024-01-02T03:04:05.1234567891Z"},
		"a zone in hours": {`{"a":"2024-01-02 03:04:05.5-03"}`, nil, "log a:timestamp|0 2024-01-02T06:04:05.5Z"},
		"chosen types":    {"{\"a\":1,\"b\":\"x\"}\n{\"a\":2,\"b\":3}", sdk.Options{"types": "a:int,b:text"}, "log a:int64 b:utf8|0 1 x|1 2 3"},
		"own output":      {`{"_row":7,"_index":5,"a":1}`, nil, "log _row:int64 _index:int64 a:int64|0 7 5 1"},
		"topics": {"{\"k\":\"x\",\"a\":1}\n{\"b\":true,\"k\":7}\n{\"c\":1}\n{\"k\":\"x\"}", byKind,
			"x k:utf8 a:int64|0 x 1|1 x " + null + "|7 b:bool k:int64|0 true 7|log c:int64|0 1"},
		"damage": {"{\"a\":1}\n\n{\"a\":\"x\",\"new\":1,\n42\n{\"a\":2}\n", nil,
			"corrupt-file: line 3 is not valid JSON: it ends where a key should be; it is the first of 2 damaged lines, which are left out|log a:int64|0 1|1 2"},
		"damage among topics": {"{\"k\":\"x\"}\n{\"k\":\"y\"}}\n{\"k\":\"x\"}]\n", byKind,
			"corrupt-file: line 2 is not valid JSON: byte 9 is \"}\" where the end should be; it is the first of 2 damaged lines, which are left out|x k:utf8|0 x"},
		"cut": {"{\"a\":1}\n{\"a\":2", nil,
			"truncated-file: line 2 is unfinished, so the file is cut short and that line is left out|log a:int64|0 1"},
		"zeros": {"{\"a\":1}\n\x00\x00", nil, "truncated-file: its last 2 bytes are zeros, so lines may be missing after line 1|log a:int64|0 1"},
	} {
		if got, _, err := read(c.text, sdk.Config{Options: c.options}, sdk.Request{}); err != nil || got != c.want {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		text    string
		config  sdk.Config
		kind    fault.Kind
		mention string
	}{
		{text: "", kind: fault.CorruptFile, mention: "empty"},
		{text: "\xff\xfe{\x00}\x00\n\x00", kind: fault.UnsupportedFormat, mention: "UTF-16"},
		{text: "{}\r{}\r", kind: fault.UnsupportedFormat, mention: "carriage"},
		{text: "[\n{\"a\":1},\n{\"a\":2}\n]\n", kind: fault.UnsupportedFormat, mention: "array"},
		{text: "{\n \"a\": 1\n}\n", kind: fault.UnsupportedFormat, mention: "indented"},
		{`{"a":1}`, sdk.Config{Options: sdk.Options{"topic": "b"}}, fault.InvalidRequest, `"b"`},
		{`{"a":1}`, sdk.Config{Options: sdk.Options{"types": "b:int64"}}, fault.InvalidRequest, `"b"`},
		{"{\"a\":1}\n{\"a\":1.5}", sdk.Config{Options: sdk.Options{"types": "a:int64"}}, fault.InvalidRequest, "line 2"},
		{"{}\n{\"a\":[[[1]]]}", sdk.Config{Limits: scan.Limits{Nesting: 3}}, fault.LimitExceeded, "line 2"},
		{`{"a":1,"b":2}`, sdk.Config{Limits: scan.Limits{Columns: 1}}, fault.LimitExceeded, "--max-columns"},
		{`{"a":1,"b":2}`, sdk.Config{Limits: scan.Limits{RecordBytes: 8}}, fault.LimitExceeded, "--max-record-size"},
	} {
		if _, _, err := read(c.text, c.config, sdk.Request{}); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%q: %v, want %s that mentions %s", c.text, err, string(c.kind), c.mention)
		}
	}
}

func TestAFloatClockKeepsItsDigits(t *testing.T) {
	req := sdk.Request{Clock: scan.Clock{Kind: scan.FieldTime, Field: []string{"t"}}}
	got, _, err := read("{\"t\":1700000000.123456789}\n{\"t\":-1.5}\n{\"t\":1e3}", sdk.Config{}, req)
	if want := " 1700000000123456789|1 -1.5 -1500000000|2 1000"; err != nil || !strings.HasSuffix(got, want) {
		t.Errorf("got %s, %v", got, err)
	}
}

// longLog has several blocks.
func longLog(rows int) string {
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, `{"t":%d,"k":"%c","pad":"%0200d"}`+"\n", i, 'x'+i%2, i)
	}
	return text.String()
}

func TestTheLastLineCountsForTheColumns(t *testing.T) {
	text := longLog(10_000) + "oops\n" + `{"t":0.5,"late":true}`
	req := sdk.Request{Rows: scan.MaskOf(scan.Range{Start: 10_000, End: 10_001}), Fields: fieldpath.Select(fieldpath.Path{"t"}, fieldpath.Path{"late"})}
	got, f, err := read(text, sdk.Config{}, req)
	if err != nil || !strings.Contains(got, "line 10001 ") || !strings.HasSuffix(got, "late:bool|10000 0.5 true") {
		t.Fatalf("got %s, %v", got, err)
	}
	splits, err := f.(sdk.Splitter).Splits(t.Context(), &sdk.SplitRequest{Topic: "log", Columns: []fieldpath.Path{{"t"}}})
	if err != nil || len(splits) != 3 || splits[1].Columns[0].Min.(float64) < 4000 {
		t.Errorf("the splits are %v, %v", splits, err)
	}

	index, err := f.(sdk.Indexer).Index(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// With the index, only the wanted block is read, so it does not matter what the first holds.
	if again, _, err := read("????"+text[4:], sdk.Config{Index: index}, req); err != nil || again != got {
		t.Errorf("with the index: %s, %v", again, err)
	}
	if again, _, err := read(text, sdk.Config{Index: index[:len(index)/2]}, req); err != nil || again != got {
		t.Errorf("with half an index: %s, %v", again, err)
	}
}

func TestAStreamTellsOfWhatItsColumnsCannotHold(t *testing.T) {
	text := "{\"a\":1,\"b\":null}\n"
	_, f, err := read(text+`{"a`, sdk.Config{Growing: true}, sdk.Request{})
	if err != nil {
		t.Fatal(err)
	}
	position, err := f.(sdk.Resumer).Position(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	config := sdk.Config{Growing: true, From: position.State}
	got, _, err := read(text+"{\"a\":0.5,\"b\":\"x\",\"c\":1}\n", config, sdk.Request{})
	if err != nil || !strings.Contains(got, "unread-fields: new keys, such as c,") || !strings.HasSuffix(got, "|1 0.5 x") {
		t.Errorf("got %s, %v", got, err)
	}
	if _, _, err := read(text+"{\"a\":true}\n", config, sdk.Request{}); !errors.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a value of another type: %v", err)
	}
}

func TestProbe(t *testing.T) {
	long := (`{"a":"` + strings.Repeat("x", sdk.ProbeBytes))[:sdk.ProbeBytes]
	for head, want := range map[string]sdk.Verdict{
		"{\"a\":1}\n{\"a": sdk.Mine, long: sdk.Mine, "": sdk.Unsure, "a,b\n1,2\n": sdk.Unsure, "[INFO] up\n{}\n[INFO] down\n": sdk.Unsure,
	} {
		if got := probe("run.log", []byte(head)); got != want {
			t.Errorf("%.40q is %d, want %d", head, got, want)
		}
	}
}

func TestConformance(t *testing.T) {
	long := filepath.Join(t.TempDir(), "long.ndjson")
	if err := os.WriteFile(long, []byte(longLog(5000)), 0o600); err != nil {
		t.Fatal(err)
	}
	rover := filepath.Join("testdata", "rover.jsonl")
	decodertest.Run(t, New(), rover)
	decodertest.RunWith(t, New(), decodertest.Config{Options: sdk.Options{"topic": "channel"}}, rover)
	decodertest.RunWith(t, New(), decodertest.Config{Options: sdk.Options{"topic": "k"}}, long)
}

// FuzzRead checks that the columns of a file that opens hold all of its rows.
func FuzzRead(f *testing.F) {
	f.Add("{\"k\":\"x\",\"a\":[1,{\"b\":null}]}\n{\"k\":2,\"a\":1e400}\n{\"t\":\"2024-01-02T03:04:05Z\"}\n{\"k\"", true)
	f.Add("{\"t\":1.5,\"a\":{\"b\":[]}}\r\n{\"t\":NaN,\"t\":9007199254740993}\n\x00", false)
	f.Fuzz(func(t *testing.T, text string, byTopic bool) {
		config := sdk.Config{}
		if byTopic {
			config.Options = sdk.Options{"topic": "k"}
		}
		req := sdk.Request{Clock: scan.Clock{Kind: scan.FieldTime, Field: []string{"t"}}}
		if _, opened, err := read(text, config, req); opened != nil && err != nil && !errors.Is(err, fault.LimitExceeded) {
			t.Fatal(err)
		}
	})
}

func BenchmarkOpenAndRead(b *testing.B) {
	var text []byte
	for i := range 100_000 {
		text = fmt.Appendf(text, `{"t": %d, "k": "imu", "accel": {"x": %.6f, "y": -0.25, "z": 9.81}, "ok": true}`+"\n", 1700000000000000000+i, float64(i)/7)
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		f, err := New().Open(b.Context(), sdk.BytesSource("log.jsonl", text), sdk.Config{})
		if err == nil {
			err = f.Read(b.Context(), &sdk.Request{Topic: "log"}, &discard{})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

type discard struct{ transcript }

func (*discard) Write(b scan.Batch) error {
	b.Release()
	return nil
}
