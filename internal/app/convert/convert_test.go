package convert_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/convert"
	"github.com/unspool/unspool/internal/mcapwrite"
	"github.com/unspool/unspool/plugins"
	"github.com/unspool/unspool/registry"
)

const second = 1_000_000_000

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A publisher sends a message at each of its seconds.
type publisher struct {
	topic, encoding, definition string
	metadata                    map[string]string
	seconds                     []int
	payload                     func(second int) []byte
}

func number(topic string, metadata map[string]string, seconds ...int) publisher {
	return publisher{topic, "ros1", "uint8 n", metadata, seconds, func(n int) []byte { return []byte{byte(n)} }}
}

// camera sends a frame in each of the first 40 seconds.
func camera(format string, keyframes ...int) publisher {
	p := publisher{topic: "/camera", encoding: "ros1", definition: "string format\nuint8[] data"}
	for n := range 40 {
		p.seconds = append(p.seconds, n)
	}
	p.payload = func(n int) (payload []byte) {
		data := "\x00\x00\x01\x41\x9a\x00"
		if slices.Contains(keyframes, n) {
			data = "\x00\x00\x01\x67\x42\x00\x00\x01\x68\xce\x00\x00\x01\x65\x88"
		}
		for _, field := range []string{format, data} {
			payload = append(binary.LittleEndian.AppendUint32(payload, uint32(len(field))), field...)
		}
		return payload
	}
	return p
}

// writeLog stores one publisher after another, and so out of time order.
func writeLog(t *testing.T, publishers ...publisher) string {
	t.Helper()
	var out bytes.Buffer
	w := must(mcapwrite.NewWriter(&out, mcapwrite.Options{ChunkSize: 100}))
	errs := []error{
		w.WriteMetadata("robot", map[string]string{"serial": "7"}),
		w.WriteAttachment(mcapwrite.Attachment{Name: "notes.txt", Size: 2, Data: strings.NewReader("hi")}),
	}
	for _, p := range publishers {
		schema := must(w.AddSchema(mcapwrite.Schema{Name: "test/Sample", Encoding: p.encoding + "msg", Data: []byte(p.definition)}))
		id := must(w.AddChannel(mcapwrite.Channel{SchemaID: schema, Topic: p.topic, MessageEncoding: p.encoding, Metadata: p.metadata}))
		for _, n := range p.seconds {
			time := uint64(n) * second
			errs = append(errs, w.WriteMessage(mcapwrite.Message{ChannelID: id, Sequence: uint32(n) + 1, LogTime: time, PublishTime: time + 2, Data: p.payload(n)}))
		}
	}
	path := filepath.Join(t.TempDir(), "log.mcap")
	if err := errors.Join(append(errs, w.Close(), os.WriteFile(path, out.Bytes(), 0o600))...); err != nil {
		t.Fatal(err)
	}
	return path
}

// A result is what an uncompressed file holds. A message is TOPIC@SECOND.
type result struct {
	profile               string
	topics                map[uint16]string
	messages              []string
	metadata, attachments int
	warnings              []fault.Kind
}

func (r *result) parse(t *testing.T, records []byte) {
	t.Helper()
	le := binary.LittleEndian
	text := func(b []byte) string { return string(b[4 : 4+le.Uint32(b)]) }
	for len(records) > 0 {
		op, body := records[0], records[9:9+le.Uint64(records[1:])]
		switch records = records[9+len(body):]; op {
		case 1:
			r.profile = text(body)
		case 4:
			r.topics[le.Uint16(body)] = text(body[4:])
		case 5:
			topic, time := r.topics[le.Uint16(body)], le.Uint64(body[6:])
			n := time / second
			if uint64(le.Uint32(body[2:])) != n+1 || le.Uint64(body[14:]) != time+2 || topic != "/camera" && !bytes.Equal(body[22:], []byte{byte(n)}) {
				t.Errorf("%s at %d has changed: %x", topic, n, body)
			}
			r.messages = append(r.messages, fmt.Sprint(topic, "@", n))
		case 6:
			r.parse(t, body[40:])
		case 9:
			r.attachments++
		case 12:
			r.metadata++
		}
	}
}

func run(t *testing.T, q catalog.Query, sources ...string) *result {
	t.Helper()
	got := &result{topics: map[uint16]string{}}
	warn := func(warning *fault.Error) { got.warnings = append(got.warnings, warning.Kind) }
	r := must(registry.New(registry.Config{InProcess: plugins.All()}))
	defer func() { _ = r.Close() }()
	files := must(catalog.Open(t.Context(), r, sources, catalog.Config{OnWarning: warn}))
	var out bytes.Buffer
	must(convert.Write(t.Context(), &out, convert.Request{Registry: r, Files: files, Query: q, Options: core.Options{OnWarning: warn}}))
	got.parse(t, out.Bytes()[8:out.Len()-8])
	return got
}

func (r *result) want(t *testing.T, messages string, warnings ...fault.Kind) {
	t.Helper()
	if got := strings.Join(r.messages, " "); got != messages || !slices.Equal(r.warnings, warnings) {
		t.Errorf("got %s %v\nwant %s %v", got, r.warnings, messages, warnings)
	}
}

func between(start, end int64) catalog.Query {
	return catalog.Query{Start: &catalog.Instant{Nanos: start * second}, End: &catalog.Instant{Nanos: end * second}}
}

func TestMergeKeepsWhatCannotBeDecoded(t *testing.T) {
	unknown, other := number("/unknown", nil, 2), number("/a", nil, 5)
	unknown.encoding, other.definition = "acme", "int8 other"
	got := run(t, catalog.Query{}, writeLog(t, number("/a", nil, 4, 1), unknown, other), writeLog(t, number("/a", nil, 3, 6)))
	got.want(t, "/a@1 /unknown@2 /a@3 /a@4 /a@5 /a@6")
	if len(got.topics) != 3 || got.profile != "" || got.metadata != 1 || got.attachments != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestAWholeLogKeepsItsOrderAtEqualTimes(t *testing.T) {
	log := writeLog(t, number("/z", nil, 1, 2), number("/a", nil, 1, 2))
	run(t, catalog.Query{}, log).want(t, "/z@1 /a@1 /z@2 /a@2")
	run(t, between(2, 2), log).want(t, "/z@2 /a@2")
}

func TestAClipKeepsLatchedMessages(t *testing.T) {
	latched := func(node string) map[string]string { return map[string]string{"latching": "1", "callerid": node} }
	qos := func(durability string) map[string]string {
		return map[string]string{"offered_qos_profiles": "- history: 3\n  durability: " + durability + "\n"}
	}
	got := run(t, between(30, 31),
		writeLog(t, number("/map", latched("a"), 1, 2), number("/map", latched("b"), 3, 4), number("/tf_static", nil, 5, 6)),
		writeLog(t, number("/map", latched("a"), 20, 29, 31, 33), number("/tf_static", nil, 35), number("/plain", nil, 28, 30, 32),
			number("/named", qos("transient_local"), 7, 8), number("/numbered", qos("1"), 9, 10), number("/volatile", qos("2"), 11)))
	got.want(t, "/map@4 /tf_static@5 /tf_static@6 /named@8 /numbered@10 /map@29 /plain@30 /map@31 /tf_static@35")
	if len(got.topics) != 7 || got.profile != "ros1" {
		t.Errorf("got %+v", got)
	}
}

func TestVideoReachesBackToAKeyframe(t *testing.T) {
	log := writeLog(t, camera("h264", 3, 10, 20))
	run(t, between(13, 14), log).want(t, "/camera@10 /camera@11 /camera@12 /camera@13 /camera@14")
	run(t, between(20, 21), log).want(t, "/camera@20 /camera@21")
	run(t, between(2, 3), log).want(t, "/camera@2 /camera@3", fault.MissingKeyframe)
	run(t, between(13, 14), writeLog(t, camera("jpeg"))).want(t, "/camera@13 /camera@14")
}

func TestAnEmptyWindowKeepsTheChannels(t *testing.T) {
	got := run(t, between(8, 9), writeLog(t, number("/a", nil, 1), number("/tf_static", nil, 20)))
	if got.want(t, "/tf_static@20", fault.EmptyWindow); len(got.topics) != 2 {
		t.Errorf("got %+v", got)
	}
}
