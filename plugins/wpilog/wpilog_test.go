package wpilog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

const sample = "testdata/sample.wpilog"

func TestConformance(t *testing.T) { decodertest.Run(t, New(), sample) }

func TestACutGivesAPrefix(t *testing.T) {
	data := sampleBytes(t)
	whole, _ := open(t, data, sdk.Options{"raw": "true"})
	wholeText, checked := map[string]string{}, map[string]uint64{}
	for size := len(magic) + 6; size < len(data); size++ {
		file, _ := open(t, data[:size], sdk.Options{"raw": "true"})
		topics, err := file.Topics(t.Context())
		if err != nil && !errors.Is(err, fault.TruncatedFile) && !errors.Is(err, fault.CorruptFile) {
			t.Fatalf("cut at %d: %v", size, err)
		}
		for _, topic := range topics {
			// A byte more changes one topic at most.
			if rows, ok := checked[topic.Name]; ok && rows == *topic.Rows {
				continue
			} else if checked[topic.Name] = *topic.Rows; !ok {
				wholeText[topic.Name], _ = read(t, whole, topic.Name)
			}
			want := wholeText[topic.Name]
			if got, err := read(t, file, topic.Name); err != nil || !strings.HasPrefix(want, got) {
				t.Fatalf("cut at %d, %s gives %s and %v, want a prefix of %s", size, topic.Name, got, err, want)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(logtest.Fixture(f, "sample.wpilog"))
	logtest.Fuzz(f, New())
}

func TestValues(t *testing.T) {
	file, warnings := open(t, sampleBytes(t), nil)
	for topic, want := range map[string]string{
		"boolean":  `10000 {"value":true}`,
		"int64":    `-20000 {"value":-4611686018427387904}`,
		"float":    `30000 {"value":1.5}`,
		"string":   `40000 {"value":"héllo"}`,
		"vendor":   `50000 {"data":"AQI="}`,
		"booleans": `60000 {"value":[true,false]}`,
		"int64s":   `70000 {"value":[1,-2]}`,
		"strings":  `80000 {"value":["a","","bc"]}`,
		"doubles":  `90000 {"value":[0.5,2]} 91000 {"value":[]}`,
		"speed":    `100000 {"value":1} 120000 {"value":2}`,
		"speed#2":  `140000 {"value":"fast"}`,
		"arm":      `200000 {"joints":[-3,4],"label":"ab","mode":"moving","tip":{"x":1,"y":2}}`,
		"path":     `210000 {"value":[{"x":1,"y":2},{"x":3,"y":4}]}`,
	} {
		if got, err := read(t, file, topic); got != want || err != nil {
			t.Errorf("%s: got %s and %v, want %s", topic, got, err, want)
		}
	}
	if _, err := read(t, file, "orphan"); !errors.Is(err, fault.UnsupportedEncoding) || len(*warnings) > 0 {
		t.Errorf("a struct without its schema gives %v, and the file warns of %v", err, *warnings)
	}
	raw, _ := open(t, sampleBytes(t), sdk.Options{"raw": "true"})
	if got, err := read(t, raw, "orphan"); got != `220000 {"data":"AA=="}` {
		t.Errorf("raw gives %s and %v", got, err)
	}
}

func TestDamagedEnds(t *testing.T) {
	for name, c := range map[string]struct {
		tail []byte
		want fault.Kind
	}{
		"cut record":           {[]byte{0, 1, 8, 0, 1}, fault.TruncatedFile},
		"unwritten space":      {make([]byte, 9001), fault.TruncatedFile},
		"zeros before records": {append(make([]byte, 8), 0, 1, 1, 0, 1), fault.CorruptFile},
		"entry not started":    {[]byte{0, 99, 1, 0, 1}, fault.CorruptFile},
		"start without a type": {[]byte{0, 0, 5, 0, startEntry, 99, 0, 0, 0}, fault.CorruptFile},
		"impossible time":      {[]byte{0x70, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0x70, 1}, fault.CorruptFile},
	} {
		whole := sampleBytes(t)
		file, warnings := open(t, append(whole, c.tail...), nil)
		if got, _ := read(t, file, "path"); !strings.HasPrefix(got, "210000 ") {
			t.Errorf("%s: the rows before it are %q", name, got)
		}
		if w := *warnings; len(w) != 1 || w[0].Kind != c.want || *w[0].Offset != int64(len(whole)) {
			t.Errorf("%s: got the warnings %v, want %s at byte %d", name, w, c.want, len(whole))
		}
	}
}

func TestChangedBytesFailWithAKind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		data := sampleBytes(t)
		data[len(magic)+random.IntN(len(data)-len(magic))] = byte(random.Uint32())
		file, _ := open(t, data, nil)
		topics, err := file.Topics(t.Context())
		failures := []error{err}
		for _, topic := range topics {
			failures = append(failures, file.Read(t.Context(), &sdk.Request{Topic: topic.Name}, validSink{&textSink{t: t}}))
		}
		for _, err := range failures {
			if _, hasKind := errors.AsType[*fault.Error](err); err != nil && !hasKind {
				t.Fatal(err)
			}
		}
	}
}

type validSink struct{ sdk.Sink }

func (validSink) Write(batch scan.Batch) error {
	defer batch.Release()
	return array.ValidateRecordFull(batch.Values)
}

func TestStructLayouts(t *testing.T) {
	for _, c := range []struct {
		schema  string
		payload []byte
		want    string
	}{
		{"int8 a:4; int16 b:4", []byte{0xf5, 0x0e, 0xff}, `{"a":5,"b":-2}`},
		{"int16 a:4; uint16 b:5; bool c:1; int16 d:7", []byte{0x13, 0x03, 0x21, 0}, `{"a":3,"b":17,"c":true,"d":33}`},
		{"uint8 a:4; int8 b:2; bool c:1; int16 d:1", []byte{0b0101_1001, 1, 0}, `{"a":9,"b":1,"c":true,"d":-1}`},
		{"bool a:1; bool b:1; int8 c:2", []byte{0b0110}, `{"a":false,"b":true,"c":1}`},
		{"bool a:1; bool b:1; int16 c:2", []byte{1, 1, 0}, `{"a":true,"b":false,"c":1}`},
		{"uint16 a:16; bool b:1", []byte{0xff, 0xff, 1}, `{"a":65535,"b":true}`},
		{"uint8 b:1; Bit s; uint8 c:1", []byte{1, 0, 1}, `{"b":1,"c":1,"s":{"a":0}}`},
		{"enum{a=1,b=-2,}int8 x:2; {a=1} uint8 y [ 2 ];; enum{} int8 z", []byte{2, 1, 200, 7}, `{"x":"b","y":["a","200"],"z":7}`},
		{"char c; Bit größe[2]; float32 f", []byte{'q', 1, 0, 0, 0, 0xc0, 0x3f}, `{"c":"q","f":1.5,"größe":[{"a":1},{"a":0}]}`},
	} {
		got, err := decodeOne(t, "struct:T", c.payload, "struct:T", c.schema, "struct:Bit", "uint8 a:1")
		if got != c.want {
			t.Errorf("%s: got %s and %v, want %s", c.schema, got, err, c.want)
		}
		if got, err := decodeOne(t, "struct:T", c.payload[1:], "struct:T", c.schema, "struct:Bit", "uint8 a:1"); err == nil {
			t.Errorf("%s: a short payload gives %s", c.schema, got)
		}
	}
}

func TestBadSchemas(t *testing.T) {
	for _, schema := range []string{
		"double a:2", "int32 a[2]:2", "bool a:3", "int16 a:17", "int8 a:0", "int8 a[0]", "char a:1", "int8", "int8 a, b",
		"enum{=2} int8 a", "enum{a=1,b} int8 a", "enum{a=1} float a", "int8 a; int8 a", "T inner", "Missing m",
		"double a[999999999]", "Empty a[9]", "Twice t",
	} {
		_, err := decodeOne(t, "struct:T", nil, "struct:T", schema, "struct:Empty", "", "struct:Twice", "int8 a", "struct:Twice", "int8 b")
		if !errors.Is(err, fault.UnsupportedEncoding) {
			t.Errorf("%s: got %v", schema, err)
		}
	}
	doubling := []string{"struct:S0", "int8 a"}
	for i := range 30 {
		doubling = append(doubling, fmt.Sprint("struct:S", i+1), fmt.Sprintf("S%d a; S%[1]d b", i))
	}
	if _, err := decodeOne(t, "struct:S30", nil, doubling...); !errors.Is(err, fault.LimitExceeded) {
		t.Errorf("a billion fields: got %v", err)
	}
}

func TestIntegersUnderTheNameOfNetworkTables(t *testing.T) {
	for typeName, want := range map[string]string{"int": `{"value":7}`, "int[]": `{"value":[7]}`} {
		if got, err := decodeOne(t, typeName, []byte{7, 0, 0, 0, 0, 0, 0, 0}); got != want {
			t.Errorf("%s: got %s and %v", typeName, got, err)
		}
	}
}

func TestProtobuf(t *testing.T) {
	file := protodesc.ToFileDescriptorProto(durationpb.File_google_protobuf_duration_proto)
	file.Name, file.Package = new("span.proto"), new("team")
	descriptor, err := proto.Marshal(file)
	must(t, err)
	if got, err := decodeOne(t, "proto:team.Duration", []byte{0x08, 7}, "proto:span.proto", string(descriptor)); got != `{"nanos":0,"seconds":7}` {
		t.Errorf("got %s and %v", got, err)
	}
}

// decodeOne is given schemas as pairs of a name and a definition.
func decodeOne(t *testing.T, typeName string, payload []byte, definitions ...string) (string, error) {
	t.Helper()
	s := newSchemas(scan.Limits{}.OrDefault())
	for pair := range slices.Chunk(definitions, 2) {
		s.define(pair[0], []byte(pair[1]))
	}
	messages, err := s.codecOf(typeName)
	if err != nil {
		return "", err
	}
	table := column.NewTable(messages.Schema())
	if _, err := messages.Compile(fieldpath.Selection{}).Decode(table, [][]byte{payload}); err != nil {
		return "", err
	}
	return rowsOf(t, table.Finish())[0], nil
}

func sampleBytes(t *testing.T) []byte {
	t.Helper()
	data, err := os.ReadFile(sample)
	must(t, err)
	return data
}

func open(t *testing.T, data []byte, options sdk.Options) (sdk.File, *[]*fault.Error) {
	t.Helper()
	var warnings []*fault.Error
	config := sdk.Config{Options: options, OnWarning: func(w *fault.Error) { warnings = append(warnings, w) }}
	file, err := New().Open(t.Context(), sdk.BytesSource(sample, data), config)
	must(t, err)
	return file, &warnings
}

// read returns each row's time and values.
func read(t *testing.T, file sdk.File, topic string) (string, error) {
	t.Helper()
	out := &textSink{t: t}
	err := file.Read(t.Context(), &sdk.Request{Topic: topic, LogTime: true}, out)
	return strings.Join(out.words, " "), err
}

type textSink struct {
	t     *testing.T
	words []string
}

func (s *textSink) Write(batch scan.Batch) error {
	defer batch.Release()
	for i, row := range rowsOf(s.t, batch.Values) {
		s.words = append(s.words, batch.LogTime.ValueStr(i), row)
	}
	return nil
}
func (*textSink) Warn(warning *fault.Error) error { return warning }
func (*textSink) Credit() int64                   { return 0 }

// rowsOf returns JSON with sorted keys.
func rowsOf(t *testing.T, batch arrow.RecordBatch) (rows []string) {
	t.Helper()
	var lines bytes.Buffer
	must(t, array.RecordToJSON(batch, &lines))
	in := json.NewDecoder(&lines)
	for in.UseNumber(); in.More(); {
		var row any
		must(t, in.Decode(&row))
		sorted, err := json.Marshal(row)
		must(t, err)
		rows = append(rows, string(sorted))
	}
	return rows
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
