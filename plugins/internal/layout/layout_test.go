package layout_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/unspool/unspool/plugins/internal/layout"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

const header = `#pragma pack(1)
#define SYNC 0x5AA5
struct file { char magic[4]; uint32_t version; };
struct head { uint8_t type; uint16_t length; uint64_t us; };
struct bare { uint8_t type; uint64_t us; };
struct synced { uint16_t sync; uint8_t type; uint16_t length; uint64_t us; };
struct tag { int8_t type; };
struct count { uint32_t n; };
struct timed { uint32_t n; double s; };
struct bad { long n; };
#ifdef VALUES
struct sample { float first, rest[VALUES - 1]; };
#endif
`

const (
	fields = "type: type, length: length, time: us, time_unit: us"
	topics = "topics: {1: {name: /a, struct: count}}\n"
	plain  = topics + "record: {struct: head, " + fields + "}\n"
	synced = topics + "record: {struct: synced, " + fields + ", sync: {field: sync, value: SYNC}}\n"
	summed = topics + "record: {struct: head, " + fields + ", sync: {bytes: A5 5A}, checksum: {kind: crc32, from: header}}\n"
)

func build(tb testing.TB, text string) (sdk.Decoder, error) {
	tb.Helper()
	config, dir := layout.Config{Header: "log.h"}, tb.TempDir()
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "log.h"), []byte(header), 0o600); err != nil {
		tb.Fatal(err)
	}
	types, err := layout.ReadHeader(config, dir)
	if err != nil {
		return nil, err
	}
	return layout.New(sdk.Descriptor{Name: "test", Version: "1", Extensions: []string{".test"}, Magic: []string{"TEST"}}, config, types)
}

func decoderOf(tb testing.TB, text string) sdk.Decoder {
	tb.Helper()
	decoder, err := build(tb, text)
	if err != nil {
		tb.Fatal(err)
	}
	return decoder
}

var le, be = binary.LittleEndian, binary.BigEndian

// Row n has the value n, and the time n+1 µs.
func head(kind byte, length, n int) []byte {
	return le.AppendUint64(le.AppendUint16([]byte{kind}, uint16(length)), uint64(n+1))
}
func count(n int) []byte        { return le.AppendUint32(nil, uint32(n)) }
func plainRecord(n int) []byte  { return append(head(1, 4, n), count(n)...) }
func withSync(b []byte) []byte  { return append([]byte{0xA5, 0x5A}, b...) }
func syncedRecord(n int) []byte { return withSync(plainRecord(n)) }
func summedRecord(n int) []byte {
	return withSync(le.AppendUint32(plainRecord(n), crc32.ChecksumIEEE(plainRecord(n))))
}

func timedRecord(n int) []byte { return le.AppendUint64(count(n), math.Float64bits(float64(n+1)/1e6)) }

func file(start string, n int, record func(int) []byte) []byte {
	data := []byte(start)
	for i := range n {
		data = append(data, record(i)...)
	}
	return data
}

func rows(values ...int) (rows []logtest.Row) {
	for i, n := range values {
		rows = append(rows, logtest.Row{Number: uint64(i), LogTime: int64(n+1) * 1000, Value: fmt.Sprint(n)})
	}
	return rows
}

func checkContract(t *testing.T, decoder sdk.Decoder, data []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sample.test")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	decodertest.Run(t, decoder, path)
}

func TestVariations(t *testing.T) {
	for name, c := range map[string]struct {
		config, start string
		record        func(int) []byte
	}{
		"plain":             {plain, "TEST", plainRecord},
		"file header":       {plain + "file_header: {struct: file}", "TEST1234", plainRecord},
		"header past magic": {plain + "file_header: {bytes: 3, after_magic: true}", "TEST123", plainRecord},
		"sync field":        {synced, "TEST", syncedRecord},
		"checksum":          {summed, "TEST", summedRecord},
		"big-endian": {synced + "byte_order: big", "TEST", func(n int) []byte {
			return be.AppendUint32(be.AppendUint64([]byte{0x5A, 0xA5, 1, 0, 4}, uint64(n+1)), uint32(n))
		}},
		"no length": {topics + "record: {struct: bare, type: type, time: us, time_unit: us}", "TEST", func(n int) []byte {
			return slices.Delete(plainRecord(n), 1, 3)
		}},
		"length of all": {topics + "record: {struct: head, " + fields + ", length_includes: [header]}", "TEST", func(n int) []byte {
			return append(head(1, 15, n), count(n)...)
		}},
		"one struct": {"record: {struct: timed, time: s, time_unit: s}\ntopic: {name: /a}", "TEST", timedRecord},
		"time in the payload": {"record: {struct: tag, type: type}\ntopics: {0xF0: {name: /a, struct: timed, time: s, time_unit: s}}", "TEST", func(n int) []byte {
			return append([]byte{0xF0}, timedRecord(n)...)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			decoder, data := decoderOf(t, c.config), file(c.start, 5, c.record)
			logtest.Open(decoder, data).Read("/a").Want(t, rows(0, 1, 2, 3, 4), "")
			logtest.Open(decoder, data[:len(data)-1]).Read("/a").Want(t, rows(0, 1, 2, 3), "truncated-file")
			logtest.Open(decoder, slices.Concat(data, make([]byte, 9000))).Read("/a").Want(t, rows(0, 1, 2, 3, 4), "truncated-file")
			checkContract(t, decoder, data)
		})
	}
}

func TestDamage(t *testing.T) {
	flipped := summedRecord(2)
	flipped[14]++
	for name, c := range map[string]struct {
		config string
		record func(int) []byte
		// between stands in place of row 2.
		between      []byte
		want         []int
		kind, phrase string
	}{
		"unlisted type":   {plain, plainRecord, append(head(9, 2, 0), 1, 1), nil, "unread-fields", "type 9"},
		"damaged length":  {plain, plainRecord, append(head(1, 900, 2), count(2)...), nil, "corrupt-file", "length 900, where count makes it 4"},
		"changed struct":  {plain, plainRecord, append(head(1, 6, 2), "123456"...), nil, "corrupt-file", "17 bytes are passed over"},
		"ambiguous":       {plain, plainRecord, append(head(1, 7, 2), "1234567890123"...), []int{0, 1}, "corrupt-file", "nothing after it"},
		"noise":           {synced, syncedRecord, []byte(strings.Repeat("x\xa5\x5a\x01", 3000)), nil, "corrupt-file", "12000 bytes"},
		"lost bytes":      {synced, syncedRecord, syncedRecord(2)[:14], nil, "corrupt-file", "cut short by the next"},
		"false long type": {synced, syncedRecord, withSync(head(9, 60000, 0)), nil, "corrupt-file", "length 60000"},
		"wrong checksum":  {summed, summedRecord, flipped, nil, "corrupt-file", "wrong checksum"},
		"erased time":     {plain, plainRecord, append(head(1, 4, -2), count(2)...), nil, "corrupt-file", "no clock can hold"},
		"impossible time": {plain, plainRecord, append(head(1, 4, 1<<62), count(2)...), nil, "corrupt-file", "no clock can hold"},
	} {
		t.Run(name, func(t *testing.T) {
			before := file("TEST", 2, c.record)
			decoder, data := decoderOf(t, c.config), slices.Concat(before, c.between, c.record(3), c.record(4))
			log := logtest.Open(decoder, data)
			if c.want == nil {
				c.want = []int{0, 1, 3, 4}
			}
			if got := log.Read("/a"); got.Err != nil || !slices.Equal(got.Rows, rows(c.want...)) {
				t.Errorf("got %v and %v", got.Rows, got.Err)
			}
			if w := log.Warnings; len(w) != 1 || string(w[0].Kind) != c.kind || !strings.Contains(w[0].Message, c.phrase) || *w[0].Offset != int64(len(before)) {
				t.Errorf("the warnings are %v", w)
			}
		})
	}
}

func TestWithAChecksumADamagedByteCostsOneRecord(t *testing.T) {
	decoder, data := decoderOf(t, summed), file("TEST", 4, summedRecord)
	for at := 4; at < len(data); at++ {
		damaged := slices.Clone(data)
		damaged[at] ^= 0x10
		lost := (at - 4) / len(summedRecord(0))
		got := logtest.Open(decoder, damaged).Read("/a")
		if !slices.Equal(got.Rows, rows(slices.Delete([]int{0, 1, 2, 3}, lost, lost+1)...)) || len(got.Warnings) == 0 {
			t.Errorf("byte %d: got %v, %s", at, got.Rows, got.Kinds())
		}
	}
}

func TestAWrongLayoutNamesItsKey(t *testing.T) {
	change := func(config, old, to string) string { return strings.Replace(config, old, to, 1) }
	for config, want := range map[string]string{
		change(plain, "count", "bad"):          "layout.topics.1.struct: bad cannot be decoded: log.h:10:",
		change(plain, "time: us", "time: t"):   `layout.record.time: head has no field "t"; it has type, length, us`,
		change(plain, "unit: us", "unit: sec"): "time_unit must be",
		change(plain, "{1:", "{256:"):          "type cannot hold 256",
		change(plain, "{1:", "{ONE:"):          `"ONE" is neither a number`,
		change(plain, "{1:", "{0x1: {}, 1:"):   "listed twice",
		change(plain, "type: type, ", ""):      "layout.record.type",
		change(synced, "SYNC", "0x12345"):      "whole bytes that can hold",
		change(summed, "A5 5A", "0xA55A"):      "in the order of the file",
		change(summed, "crc32", "crc16"):       "crc16-modbus",
		plain + "header: gone.h":               "gone.h",
		plain + "byte_order: network":          "layout.byte_order",
		plain + "file_header: {bytes: 2}":      "after_magic",
	} {
		if _, err := build(t, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %q", config, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(file("TEST", 4, syncedRecord))
	logtest.Fuzz(f, decoderOf(f, synced))
}
