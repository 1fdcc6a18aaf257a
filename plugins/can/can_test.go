package can

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

// A table holds each row as the text of its values that are not null.
type table struct {
	schema *arrow.Schema
	rows   []map[string]string
}

func (*table) Credit() int64           { return 1 << 20 }
func (*table) Warn(*fault.Error) error { return nil }

func (t *table) Write(batch scan.Batch) error {
	defer batch.Release()
	t.schema = batch.Values.Schema()
	for i := range batch.Len() {
		row := map[string]string{}
		for c, values := range batch.Values.Columns() {
			if values.IsValid(i) {
				row[t.schema.Field(c).Name] = strings.Clone(values.ValueStr(i))
			}
		}
		t.rows = append(t.rows, row)
	}
	return nil
}

func open(data []byte, options sdk.Options) *logtest.Log {
	return logtest.OpenWith(New(), logtest.NewSource(data), sdk.Config{Options: options})
}

func readTable(t *testing.T, log *logtest.Log, topic string) *table {
	t.Helper()
	if log.Err != nil {
		t.Fatal(log.Err)
	}
	var got table
	if err := log.File.Read(t.Context(), &sdk.Request{Topic: topic}, &got); err != nil {
		t.Fatal(err)
	}
	return &got
}

func writeDBC(t *testing.T, text string) sdk.Options {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.DBC"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return sdk.Options{"dbc": dir}
}

var car = sdk.Options{"dbc": "testdata/car.dbc"}

func TestSignalsEqualThoseOfCantools(t *testing.T) {
	var want map[string][]map[string]string
	if err := json.Unmarshal(logtest.Fixture(t, "car.json"), &want); err != nil {
		t.Fatal(err)
	}
	log := open(logtest.Fixture(t, "car.log"), car)
	for topic, rows := range want {
		for _, row := range rows {
			for name, text := range row {
				if x, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".e") {
					row[name] = fmt.Sprint(x)
				}
			}
		}
		if got := readTable(t, log, topic).rows; fmt.Sprint(got) != fmt.Sprint(rows) {
			t.Errorf("%s is\n%v, want\n%v", topic, got, rows)
		}
	}
	if len(log.Warnings) > 0 {
		t.Error(log.Warnings)
	}
}

func TestConformanceWithADatabase(t *testing.T) {
	decodertest.RunWith(t, New(), decodertest.Config{Options: car}, "testdata/car.log")
}

func TestJ1939MatchesByParameterGroup(t *testing.T) {
	const signal = " SG_ v : 0|8@1+ (1,0) [0|0] \"\" X\n"
	messages := fmt.Sprintf("BO_ %d Engine: 8 X\n%[5]sBO_ %[2]d Retarder: 8 X\n%[5]sBO_ %[3]d Request: 8 X\n%[5]sBO_ %[4]d Plain: 8 X\n%[5]s",
		uint32(0x8CF004FE), uint32(0x8CF0040F), uint32(0x8C00FEFE), uint32(0x98FF00FE), signal)
	plain := fmt.Sprintf("BA_ \"VFrameFormat\" BO_ %d 1;\n", uint32(0x98FF00FE))
	frames := []byte("(1.0) can0 0CF00400#01\n(1.0) can0 18F00401#02\n(1.0) can0 18F0040F#03\n(1.0) can0 0C000321#04\n" +
		"(1.0) can0 0CF00500#05\n(1.0) can0 18FF0000#06\n(1.0) can0 18FF00FE#07\n")
	for _, mark := range []string{`BA_DEF_DEF_ "VFrameFormat" "J1939PG";`, `BA_ "ProtocolType" "J1939";`} {
		log := open(frames, writeDBC(t, messages+plain+mark))
		for topic, want := range map[string]string{
			"Engine":   "[map[source_address:0 v:1] map[source_address:1 v:2]]",
			"Retarder": "[map[v:3]]",
			"Request":  "[map[destination_address:3 source_address:33 v:4]]",
			"Plain":    "[map[v:7]]",
		} {
			if got := fmt.Sprint(readTable(t, log, topic).rows); got != want {
				t.Errorf("with %s, %s is %s, want %s", mark, topic, got, want)
			}
		}
	}
	if topics := open(frames, writeDBC(t, messages)).Topics; len(topics) != 2 {
		t.Errorf("a DBC that is not marked gives %d topics, want frames and Plain", len(topics))
	}
}

func TestKindsOfLines(t *testing.T) {
	for line, want := range map[string]string{
		"\ufeff(1.5) can0 123#00ff\r":          "291 2 AP8= []",
		"(1.5)   can0 00000123# T":             "291 0  [extended transmitted]",
		"(1.5) can0 123#R4 R":                  "291 4  [remote]",
		"(1.5) can0 123##300":                  "291 1 AA== [bitrate_switch error_state fd]",
		"(1.5) can0 20000080#00":               "128 1 AA== [error]",
		"(1.5) can0 123#0000000000000000_E":    "291 8 AAAAAAAAAAA= []",
		" (1.5)  can0  123   [2]  00 FF  '..'": "291 2 AP8= []",
		" (1.5)  can0  TX B -  123  [01]  00":  "291 1 AA== [bitrate_switch fd transmitted]",
	} {
		log := open([]byte(line+"\n"), nil)
		row := readTable(t, log, "frames").rows[0]
		var flags []string
		for name, value := range row {
			if value == "true" {
				flags = append(flags, name)
			}
		}
		slices.Sort(flags)
		got := fmt.Sprintf("%s %s %s %v", row["id"], row["length"], row["data"], flags)
		if got != want || row["channel"] != "can0" || log.Read("frames").Rows[0].LogTime != 1.5e9 {
			t.Errorf("%q gives %s, want %s", line, got, want)
		}
	}
}

func TestBareCarriageReturnsAreNamed(t *testing.T) {
	for _, text := range []string{"(1.0) can0 1#\r(2.0) can0 1#\r", "date Tue Nov 14 22:13:20.000 2023\rbase hex timestamps absolute\r"} {
		err := open([]byte(text), nil).Err
		if probe("a.log", []byte(text)) != sdk.Mine || err == nil || !strings.Contains(err.Error(), "carriage return") {
			t.Errorf("%q gives %v", text, err)
		}
	}
	if probe("a.log", []byte("10%\r20%\r")) != sdk.NotMine {
		t.Error("the probe takes a progress bar")
	}
}

func TestOtherLinesAreDamage(t *testing.T) {
	for _, line := range []string{"(1.5) can0 123#0", "(1.5) can0 123#000000000000000000", "[INFO] started", "(99999999999.0) can0 1#"} {
		log := open([]byte("(1.0) can0 1#\n"+line+"\n(2.0) can0 1#\n"), nil)
		if len(readTable(t, log, "frames").rows) != 2 || len(log.Warnings) != 1 || log.Warnings[0].Kind != fault.CorruptFile {
			t.Errorf("%q gives the warnings %v", line, log.Warnings)
		}
		if probe("a.log", []byte(line+"\n")) != sdk.NotMine {
			t.Errorf("the probe takes %q", line)
		}
	}
}

func TestFaultsOfADatabaseCostOnlyTheirSignal(t *testing.T) {
	log := open([]byte("(1.0) can0 00001000#FF01\n"), writeDBC(t, strings.Join([]string{
		"BO_ 4096 frames : 8 N",
		" SG_ Heat: 0|8@1- (2, 1) [0|0] \"\xb0C\" N",
		` SG_ Heat : 0|4@1+ (1,0) [0|0] "" N`,
		` SG_ Beyond : 8|16@1+ (1,0) [0|0] "" N`,
		` SG_ Empty : 8|0@1+ (1,0) [0|0] "" N`,
		` SG_ Loop m1M : 8|1@1+ (1,0) [0|0] "" N`,
		` SG_ Garbled : 8|`,
		` SG_ Mode : 8|2@1- (10,0) [0|0] "" N`,
		`CM_ SG_ 4096 Mode "Two`, `lines";`,
		`CM_ SG_ 4096 Gone "Left open`,
		`VAL_ 4096 Mode 1 "On" 3 "Fault"`,
		`SG_MUL_VAL_ 4096 Loop Loop 1-1;`,
	}, "\r\n")))
	got := readTable(t, log, "frames_2")
	if text := fmt.Sprint(got.rows); text != "[map[Heat:-1 Heat_2:15 Mode:10]]" {
		t.Error(text)
	}
	heat, mode := column.AnnotationOf(got.schema.Field(0)), column.AnnotationOf(got.schema.Field(5))
	if heat.Unit != "°C" || mode.Description != "Two\nlines" || fmt.Sprint(mode.Constants) != "[{On 10} {Fault -10}]" {
		t.Error(heat, mode)
	}
	for _, name := range []string{"Heat_2", "Beyond", "Empty", "Loop", "Garbled", "frames_2"} {
		if !strings.Contains(fmt.Sprint(log.Warnings), name) {
			t.Errorf("no warning names %s: %v", name, log.Warnings)
		}
	}
}

func TestChannels(t *testing.T) {
	data := []byte("(1.0) can0 101#0001\n(2.0) can1 101#0002\n(3.0) can1 101#R\n")
	if log := open(data, car); len(readTable(t, log, "Simple").rows) != 2 || len(log.Warnings) != 1 {
		t.Errorf("two channels give the warnings %v", log.Warnings)
	}
	log := open(data, sdk.Options{"dbc": car["dbc"], "channel": "can1"})
	if got := fmt.Sprint(readTable(t, log, "Simple").rows, log.Warnings); got != "[map[A:2 Page:0]] []" {
		t.Error(got)
	}
}

func TestNoDatabase(t *testing.T) {
	for _, path := range []string{"testdata/missing.dbc", "testdata/car.log", t.TempDir()} {
		if err := open([]byte("(1.0) can0 1#\n"), sdk.Options{"dbc": path}).Err; !errors.Is(err, fault.InvalidRequest) {
			t.Errorf("%s gives %v", path, err)
		}
	}
}

func TestACutGivesTheWholeLines(t *testing.T) {
	data := logtest.Fixture(t, "car.log")[:600]
	all := readTable(t, open(data, nil), "frames").rows
	for cut := 1; cut < len(data); cut++ {
		log := open(data[:cut], nil)
		got, want := readTable(t, log, "frames").rows, all[:bytes.Count(data[:cut], []byte("\n"))]
		if fmt.Sprint(got) != fmt.Sprint(want) || (len(log.Warnings) == 0) != (data[cut-1] == '\n') {
			t.Fatalf("a cut at %d gives %d rows and %v", cut, len(got), log.Warnings)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(logtest.Fixture(f, "car.log"))
	logtest.Fuzz(f, New())
}

func FuzzDatabase(f *testing.F) {
	data := logtest.Fixture(f, "car.log")
	f.Add(string(logtest.Fixture(f, "car.dbc")))
	f.Fuzz(func(t *testing.T, text string) {
		log := open(data, writeDBC(t, text))
		for _, topic := range log.Topics {
			if err := log.Read(topic.Name).Err; errors.Is(err, fault.PluginProtocol) {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkOpenAndRead(b *testing.B) {
	data := bytes.Repeat([]byte("(1700000000.000001) can0 100#0011223344556677\n(1700000000.000002) can0 200#0011223344556677\n"), 100_000)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if err := open(data, car).File.Read(b.Context(), &sdk.Request{Topic: "Drive"}, &discard{}); err != nil {
			b.Fatal(err)
		}
	}
}

type discard struct{ table }

func (*discard) Write(batch scan.Batch) error {
	batch.Release()
	return nil
}
