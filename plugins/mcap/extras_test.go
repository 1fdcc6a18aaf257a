package mcap_test

import (
	"bytes"
	"hash/crc32"
	"os"
	"reflect"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/mcapwrite"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/sdk"
)

func TestExtrasAndTrafficOfEveryLayout(t *testing.T) {
	for _, name := range []string{"zstd", "lz4", "none", "unchunked", "no-summary", "no-statistics", "no-message-indexes"} {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile("testdata/" + name + ".mcap")
			if err != nil {
				t.Fatal(err)
			}
			file, err := mcap.New().Open(t.Context(), sdk.BytesSource(name, data), sdk.Config{})
			if err != nil {
				t.Fatal(err)
			}
			extras, err := file.(sdk.ExtrasLister).Extras(t.Context())
			robot := []sdk.Metadata{{Name: "robot", Values: map[string]string{"name": "r1"}}}
			if err != nil || !reflect.DeepEqual(extras.Metadata, robot) || len(extras.Attachments) != 1 {
				t.Fatalf("got %+v, %v", extras, err)
			}
			a := extras.Attachments[0]
			if end := a.Offset + a.Size; string(data[a.Offset:end]) != "between the messages" || a.Checksum != crc32.ChecksumIEEE(data[a.ChecksumStart:end]) {
				t.Errorf("got %+v", a)
			}
			traffic, err := file.(sdk.TrafficMeter).Traffic(t.Context())
			want := sdk.TopicTraffic{Topic: "/a", Rows: 18, Bytes: 144, Span: &scan.Window{Start: 1000, End: 1170}, LargestGap: &scan.Window{Start: 1000, End: 1010}}
			if err != nil || !reflect.DeepEqual(traffic.Topics[0], want) {
				t.Errorf("got %+v, %v", traffic, err)
			}
		})
	}
}

func TestTrafficCountsMessagesDecompressed(t *testing.T) {
	const messages, size = 20, 1000
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var log bytes.Buffer
	w, err := mcapwrite.NewWriter(&log, mcapwrite.Options{ChunkSize: 1})
	check(err)
	channel, err := w.AddChannel(mcapwrite.Channel{Topic: "/a", MessageEncoding: "cdr"})
	check(err)
	for time := range uint64(messages) {
		check(w.WriteMessage(mcapwrite.Message{ChannelID: channel, LogTime: time, Data: zstd.EncodeTo(nil, make([]byte, size))}))
	}
	check(w.Close())
	file, err := mcap.New().Open(t.Context(), sdk.BytesSource("log", log.Bytes()), sdk.Config{})
	check(err)
	traffic, err := file.(sdk.TrafficMeter).Traffic(t.Context())
	check(err)
	if got := traffic.Topics[0]; got.Rows != messages || got.Bytes != messages*size {
		t.Errorf("got %+v", got)
	}
}
