package mcap_test

import (
	"fmt"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/sdk"
)

type printingSink struct{ text string }

func (*printingSink) Warn(warning *fault.Error) error { return warning }
func (*printingSink) Credit() int64                   { return 0 }

func (s *printingSink) Write(b scan.Batch) error {
	defer b.Release()
	s.text += fmt.Sprint(b.Values.Columns(), b.LogTime, b.PublishTime)
	return nil
}

func TestPayloadsKeepTheirChannelSequenceAndTimes(t *testing.T) {
	const pad = "\x00\x00\x00\x00\x00\x00\x00" // of a small number in 8 bytes
	text := func(s string) string { return string([]byte{byte(len(s)), 0, 0, 0}) + s }
	record := func(op byte, body string) string { return string([]byte{op, byte(len(body))}) + pad + body }
	log := "\x89MCAP0\r\n" + record(1, text("")+text("")) +
		record(4, "\x01\x00\x00\x00"+text("/a")+text("json")+text(text("latching")+text("1"))) +
		record(4, "\x02\x00\x00\x00"+text("/a")+text("json")+text("")) +
		record(5, "\x02\x00\x07\x00\x00\x00\x03"+pad+"\x04"+pad+`{"x": 1}`) +
		record(5, "\x01\x00\x09\x00\x00\x00\x05"+pad+"\x06"+pad+`{"x":2}`)
	file, err := mcap.New().Open(t.Context(), sdk.BytesSource("log", []byte(log)), sdk.Config{AllChannels: true})
	if err != nil {
		t.Fatal(err)
	}
	topics, err := file.Topics(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(topics[0].Channels), "[{1 /a json   [] map[latching:1]} {2 /a json   [] map[]}]"; got != want {
		t.Errorf("got the channels %s, want %s", got, want)
	}
	var out printingSink
	err = file.Read(t.Context(), &sdk.Request{Topic: "/a", Payloads: true, LogTime: true, PublishTime: true}, &out)
	if want := `[["{\"x\": 1}" "{\"x\":2}"] [2 1] [7 9]] [3 5] [4 6]`; err != nil || out.text != want {
		t.Errorf("got %s (%v), want %s", out.text, err, want)
	}
}
