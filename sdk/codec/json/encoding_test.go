package json_test

import (
	"errors"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/cbor"
	"github.com/unspool/unspool/sdk/codec/msgpack"
)

var inferrers = map[string]func(iter.Seq[[]byte], scan.Limits) (codec.Type, error){"cbor": cbor.InferSeq, "msgpack": msgpack.InferSeq}

// transcoded decodes payload with the type of sample, and prints its columns.
func transcoded(encoding, sample, payload string) (string, error) {
	messages, err := inferrers[encoding](slices.Values([][]byte{[]byte(sample)}), scan.Limits{})
	if err != nil {
		return "", err
	}
	table := column.NewTable(messages.Schema())
	if _, err := messages.Compile(fieldpath.Selection{}).Decode(table, [][]byte{[]byte(payload)}); err != nil {
		return "", err
	}
	var columns []string
	for _, c := range table.Finish().Columns() {
		columns = append(columns, c.ValueStr(0))
	}
	return strings.Join(columns, " "), nil
}

// The payloads come from plugins/mcap/testdata/make_binary_json.py.
func TestEncodingsKeepPythonsValues(t *testing.T) {
	const common = "a\"\n AP8= 18446744073709551615 -9223372036854775808 " +
		`["NaN","+Inf","-Inf",0.1,1.5] 2024-01-02T03:04:05.000006Z {"/w==":false,"1":true,"[1,\"a\"]":true} `
	for encoding, other := range map[string]string{"cbor": `{"tag":99,"value":"x"}`, "msgpack": `{"data":"eA==","type":5}`} {
		data, err := os.ReadFile("testdata/values." + encoding)
		if err != nil {
			t.Fatal(err)
		}
		whole := string(data)
		if got, err := transcoded(encoding, whole, whole); got != common+other {
			t.Errorf("%s gives %s, %v", encoding, got, err)
		}
		for n := range len(whole) {
			if _, err := transcoded(encoding, whole, whole[:n]); err == nil || !strings.HasPrefix(err.Error(), "not valid") {
				t.Errorf("%s cut at %d: %v", encoding, n, err)
			}
		}
	}
}

func TestEncodingsRareForms(t *testing.T) {
	for _, c := range [][3]string{
		{"cbor", "\xbf\x61a\x7f\x61x\x61y\xff\x61b\x9f\x01\xff\xff", "xy [1]"},
		{"cbor", "\xd9\xd9\xf7\xc1\x01", "1970-01-01T00:00:01Z"},
		{"cbor", "\xc2\x49\x01\x00\x00\x00\x00\x00\x00\x00\x00", "18446744073709551616"},
		{"cbor", "\x3b\xff\xff\xff\xff\xff\xff\xff\xff", "-18446744073709551616"},
		{"cbor", "\xc1\x1b\x00\x00\x00\x10\x00\x00\x00\x00", "1 6.8719476736e+10"},
		{"cbor", "\xf0", "16"},
		{"cbor", "\xa2\x01\x05\x61a\xa1\x611\x06", `5 {"1":6}`},
		{"msgpack", "\xd6\xff\x00\x00\x00\x01", "1970-01-01T00:00:01Z"},
		{"msgpack", "\xc7\x00\x03", "3 "},
	} {
		if got, err := transcoded(c[0], c[1], c[1]); got != c[2] {
			t.Errorf("%s %x gives %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestEncodingsRefuse(t *testing.T) {
	for _, c := range []struct {
		encoding, sample, payload string
		want                      fault.Kind
	}{
		{"cbor", "\x61a", "\x41a", fault.InvalidRequest},
		{"cbor", "\x41a", "\x64abcd", fault.InvalidRequest},
		{"cbor", "\x01", strings.Repeat("\x81", 1000) + "\x01", fault.LimitExceeded},
		{"cbor", "\x01", "\xa1\xa1\x80\x01\x01", fault.LimitExceeded},
		{"msgpack", "\x01", strings.Repeat("\x91", 1000) + "\x01", fault.LimitExceeded},
		{"msgpack", "\xdd\xff\xff\xff\xff", "", fault.UnsupportedEncoding},
		{"msgpack", "\x01\x01", "", fault.UnsupportedEncoding},
	} {
		if _, err := transcoded(c.encoding, c.sample, c.payload); !errors.Is(err, c.want) {
			t.Errorf("%s %.20x: %v, want %s", c.encoding, c.payload, err, c.want)
		}
	}
}

func TestKeysOfDifferentTypesDoNotMerge(t *testing.T) {
	for _, c := range [][3]string{
		{"cbor", "\xa1\x01\x05", "\xa2\x01\x05\x611\x06"},
		{"cbor", "\xa1\x41\xff\x05", "\xa2\x41\xff\x05\x64/w==\x06"},
		{"msgpack", "\x81\x01\x05", "\x82\xa11\x05\x01\x06"},
	} {
		for _, sample := range c[1:] {
			if got, err := transcoded(c[0], sample, c[2]); err == nil || !strings.Contains(err.Error(), "two keys") {
				t.Errorf("%s %x gives %s, %v", c[0], c[2], got, err)
			}
		}
	}
}

func FuzzEncodings(f *testing.F) {
	f.Add("\xbf\x61a\xc1\x01\x01\x41b\xff")
	f.Add("\x82\xa1a\xd4\x01\x02\x01\xc4\x01b")
	f.Fuzz(func(t *testing.T, payload string) {
		for encoding := range inferrers {
			if _, err := transcoded(encoding, payload, payload); errors.Is(err, fault.InvalidRequest) {
				t.Errorf("%s does not fit its own type: %v", encoding, err)
			}
		}
	})
}
