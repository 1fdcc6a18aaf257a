package record_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

type payloadSink struct{ text string }

func (*payloadSink) Warn(w *fault.Error) error { return w }
func (*payloadSink) Credit() int64             { return 0 }

func (s *payloadSink) Write(b scan.Batch) error {
	defer b.Release()
	s.text += fmt.Sprint(b.RowNumbers, b.Values.Columns())
	return nil
}

func TestPayloadsAreLeftToAnEncoding(t *testing.T) {
	format := sdk.Descriptor{Name: "bytes", Options: []sdk.Option{sdk.EncodingOption()}}
	decoder := record.New(format, func(log *record.Log) error {
		topic := log.Payloads("/kv")
		topic.SetChannel(sdk.Channel{MessageEncoding: "kv", Schema: []byte("stored")})
		for log.Next() {
			payload, _ := log.Bytes(1)
			topic.Add(log.Offset(), payload)
		}
		return nil
	})
	config := sdk.Config{Options: sdk.Options{"encoding": "kv:pairs"}}
	for range 2 { // The second time, from the kept index.
		file, err := decoder.Open(t.Context(), sdk.BytesSource("log", []byte("abc")), config)
		if err != nil {
			t.Fatal(err)
		}
		topics, err := file.Topics(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if kv := topics[0]; !errors.Is(kv.Err, fault.UnsupportedEncoding) || kv.Encoding != "pairs" || string(kv.Channels[0].Schema) != "stored" {
			t.Errorf("listed %+v", kv)
		}
		var out payloadSink
		err = file.Read(t.Context(), &sdk.Request{Topic: "/kv", Payloads: true, Rows: scan.MaskOf(scan.Range{Start: 1, End: 3})}, &out)
		if want := `[1 2] [["b" "c"] [0 0] [0 0]]`; err != nil || out.text != want {
			t.Errorf("got %s (%v), want %s", out.text, err, want)
		}
		if config.Index, err = file.(sdk.Indexer).Index(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}
