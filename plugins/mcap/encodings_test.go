package mcap_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/sdk"
)

func TestEncodings(t *testing.T) {
	const inferred = "n float64, unit utf8"
	data := logtest.Fixture(t, "encodings.mcap")
	file := logtest.Open(mcap.New(), data)
	for topic, want := range map[string]string{
		"/protobuf":                "seconds int64, nanos int32",
		"/flatbuffer":              "n int16, unit utf8",
		"/json":                    "n int64, unit utf8",
		"/json/no-schema":          inferred,
		"/json/empty-schema":       inferred,
		"/json/empty-other-schema": inferred,
		"/json/any-object":         inferred,
	} {
		t.Run(topic, func(t *testing.T) {
			described := file.Topic(topic)
			if described.Schema == nil {
				t.Fatal(file.Err, described.Err)
			}
			if got := columnsOf(described); got != want {
				t.Errorf("got the columns %s, want %s", got, want)
			}
			logtest.CheckSound(t, mcap.New(), data, topic, logtest.Rows("/a")[:3])
		})
	}
}

func TestCBORAndMessagePack(t *testing.T) {
	data := logtest.Fixture(t, "binary_json.mcap")
	for _, topic := range []string{"/cbor", "/msgpack"} {
		if got := columnsOf(logtest.Open(mcap.New(), data).Topic(topic)); !strings.HasPrefix(got, "text utf8, blob binary, high uint64, low int64") {
			t.Errorf("%s has %s", topic, got)
		}
		for infer, want := range map[string]string{"false": "n int64, blob binary", "true": "blob binary, n float64"} {
			file := openWith(data, sdk.Config{Options: sdk.Options{"infer": infer}})
			got := file.Read(topic + "/schema")
			if columns := columnsOf(file.Topic(topic + "/schema")); columns != want || got.Err != nil || len(got.Rows) != 1 {
				t.Errorf("%s with infer=%s has %s and %d rows: %v", topic, infer, columns, len(got.Rows), got.Err)
			}
		}
	}
}

func TestUnusableEncodingConcernsOneTopic(t *testing.T) {
	data := logtest.Fixture(t, "encodings.mcap")
	for topic, cause := range map[string]string{
		"/bad/protobuf":   `lacks the type "demo.Missing"`,
		"/bad/flatbuffer": "flatc --binary --schema",
		"/bad/json":       "JSON Schema",
		"/bad/bson":       `"bson" messages without a schema`,
	} {
		logtest.Open(mcap.New(), data).Read(topic).Want(t, nil, "error:unsupported-encoding", cause, "--option raw=true")
		if got := openWith(data, raw).Read(topic); got.Err != nil || len(got.Rows) != 3 {
			t.Errorf("raw, %s has %d rows: %v", topic, len(got.Rows), got.Err)
		}
	}
}

func TestJSONThatOutgrowsItsSample(t *testing.T) {
	file := func(last string) []byte {
		messages := make([]message, 1201)
		for i := range messages {
			messages[i] = message{channel: 2, data: []byte(`{"n":1}`)}
		}
		messages[1200].data = []byte(last)
		return newBuilder().channel(2, "/j", "", "jsonschema", "").chunks(500, messages).close()
	}
	read := func(last string, options sdk.Options) *logtest.Result {
		return openWith(file(last), sdk.Config{Options: options}).Read("/j")
	}
	for _, last := range []string{`{"n":1,"late":true}`, `{"n":"one"}`} {
		for _, options := range []sdk.Options{nil, {"sample": "1200"}} {
			got := read(last, options)
			if got.Kinds() != "error:invalid-request" || len(got.Rows) != 1200 || !strings.Contains(got.Err.Error(), "--option sample=all") {
				t.Errorf("%s with %v: %d rows, %v", last, options, len(got.Rows), got.Err)
			}
		}
		for _, size := range []string{"1201", "ALL"} {
			if got := read(last, sdk.Options{"sample": size}); got.Kinds() != "" || len(got.Rows) != 1201 {
				t.Errorf("%s with a sample of %s: %d rows, %v", last, size, len(got.Rows), got.Err)
			}
		}
	}
	if got := read(`{"m":1,`, nil); got.Kinds() != "corrupt-file" {
		t.Errorf("a new key in broken JSON is %q", got.Kinds())
	}
	for _, size := range []string{"", "0", "-1", "many"} {
		read("{}", sdk.Options{"sample": size}).Want(t, nil, "error:invalid-request", "option sample")
	}
}

func TestJSONThatOutgrowsItsSchema(t *testing.T) {
	const schema = `{"properties":{"n":{"type":"integer"}}}`
	for last, want := range map[string]struct{ stored, inferred string }{
		`{"n":2,"leak":true}`:        {"unread-fields", "n float64, leak bool"},
		`{"n":0.25}`:                 {"corrupt-file", "n float64"},
		`{"n":18446744073709551615}`: {"error:invalid-request", "n uint64"},
	} {
		messages := []message{{channel: 2, data: []byte(`{"n":1}`)}, {channel: 2, data: []byte(last)}}
		data := newBuilder().channel(2, "/j", "State", "jsonschema", schema).chunks(2, messages).close()
		if got := logtest.Open(mcap.New(), data).Read("/j"); got.Kinds() != want.stored || !strings.Contains(fmt.Sprint(got.Warnings, got.Err), "--option infer=true") {
			t.Errorf("%s: got %v and %v, want %s", last, got.Warnings, got.Err, want.stored)
		}
		file := openWith(data, sdk.Config{Options: sdk.Options{"infer": "true"}})
		if got := file.Read("/j"); got.Kinds() != "" || len(got.Rows) != 2 || columnsOf(file.Topic("/j")) != want.inferred {
			t.Errorf("%s, inferred: %d rows of %s, %s", last, len(got.Rows), columnsOf(file.Topic("/j")), got.Kinds())
		}
	}
}

func TestInferJoinsChannelsWhoseSchemasDisagree(t *testing.T) {
	data := newBuilder().
		channel(2, "/j", "State", "jsonschema", `{"properties":{"n":{"type":"integer"}}}`).
		channel(3, "/j", "State", "jsonschema", `{"properties":{"n":{"type":"number"},"leak":{"type":"boolean"}}}`).
		chunks(2, []message{{channel: 2, data: []byte(`{"n":1}`)}, {channel: 3, data: []byte(`{"n":0.5,"leak":true}`)}}).close()
	if got := openWith(data, sdk.Config{Options: sdk.Options{"infer": "true"}}).Read("/j"); got.Kinds() != "" || len(got.Rows) != 2 {
		t.Errorf("got %d rows and %v", len(got.Rows), got.Err)
	}
}

func columnsOf(topic sdk.Topic) string {
	var columns []string
	for _, f := range topic.Schema.Fields() {
		columns = append(columns, fmt.Sprint(f.Name, " ", f.Type))
	}
	return strings.Join(columns, ", ")
}
