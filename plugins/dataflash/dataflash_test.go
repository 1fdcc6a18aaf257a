package dataflash_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/plugins/dataflash"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

// In flight.bin, seven definitions are followed by 20 rows of ATT.
const firstATT, attSize = 7 * 89, 31

func open(data []byte) *logtest.Log { return logtest.Open(dataflash.New(), data) }

func define(id, length byte, name, letters, columns string) []byte {
	message := append([]byte{0xa3, 0x95, 0x80, id, length}, make([]byte, 84)...)
	copy(message[5:], name)
	copy(message[9:], letters)
	copy(message[25:], columns)
	return message
}

func TestConformance(t *testing.T) {
	decodertest.Run(t, dataflash.New(), "testdata/flight.bin", "testdata/old.bin")
}

func TestValues(t *testing.T) {
	log := open(logtest.Fixture(t, "flight.bin"))
	for _, c := range [][3]string{
		{"ATT", "Roll", "-23.75"}, {"ATT", "Yaw", "359.99"}, {"ATT", "Alt", "-0.07"}, {"ATT", "Lat", "-35.3632621"},
		{"MISC", "n", "four"}, {"MISC", "N", "café"}, {"MISC", "q", "-3"},
	} {
		rows := log.ReadWith(sdk.Request{Topic: c[0], Fields: fieldpath.Select(fieldpath.Path{c[1]})}).Rows
		if len(rows) == 0 || rows[len(rows)-1].Value != c[2] {
			t.Errorf("got %v, want %v last", rows, c)
		}
	}
}

func TestTimesOfAnOldLog(t *testing.T) {
	log := open(logtest.Fixture(t, "old.bin"))
	for topic, want := range map[string]int64{"ATT": 210e6, "GPS": 220e6, "MODE": 220e6} {
		if rows := log.Read(topic).Rows; len(rows) != 3 || rows[2].LogTime != want {
			t.Errorf("%s has %v, want %d last", topic, rows, want)
		}
	}
}

func TestCutsGivePrefixes(t *testing.T) {
	data := logtest.Fixture(t, "flight.bin")
	whole := open(data).Read("ATT").Rows
	for size := range data {
		log, want := open(data[:size]), whole[:min(max(size-firstATT, 0)/attSize, len(whole))]
		if got := log.Read("ATT"); !slices.Equal(got.Rows, want) || (got.Err == nil) != (len(want) > 0) {
			t.Fatalf("%d bytes give %d rows and %v, want %d", size, len(got.Rows), got.Err, len(want))
		}
		if inRows := size > firstATT && len(want) < len(whole); inRows && (len(log.Warnings) == 0) != ((size-firstATT)%attSize == 0) {
			t.Fatalf("%d bytes give the warnings %v", size, log.Warnings)
		}
	}
}

func TestDamage(t *testing.T) {
	data := logtest.Fixture(t, "flight.bin")
	whole, at := open(data).Read("ATT").Rows, firstATT+5*attSize
	open(slices.Concat(data[:at], []byte("\x00\xa3\x95\x84junk"), data[at:])).Read("ATT").Want(t, whole, "corrupt-file", "8 bytes")
	open(slices.Concat(data, bytes.Repeat([]byte{0xff}, 600))).Read("ATT").Want(t, whole, "truncated-file", "600 bytes")
	open(slices.Concat(data, define(1, 0, "BAD", "", ""))).Read("ATT").Want(t, whole, "corrupt-file", "length 0")

	torn := slices.Delete(slices.Clone(whole), 5, 6)
	for i := range torn {
		torn[i].Number = uint64(i)
	}
	open(slices.Concat(data[:at+9], data[at+attSize:])).Read("ATT").Want(t, torn, "corrupt-file", "9 bytes")
}

func TestOddDefinitions(t *testing.T) {
	log := open(slices.Concat(
		define(1, 4, "A", "B", "x"), []byte("\xa3\x95\x01\x07"),
		define(2, 4, "NEW", "?", "x"), []byte("\xa3\x95\x02\x00"),
		define(1, 6, "A", "BBB", "y,y"), []byte("\xa3\x95\x01\x08\x09\x0a"),
	))
	if a := log.Topic("A"); log.Topic("NEW").Err == nil || a.HasLogTime || *a.Rows != 1 {
		t.Errorf("got %v", log.Topics)
	}
	if s := log.Topic("A/1").Schema; s.Field(1).Name != "y_2" || s.Field(2).Name != "field_3" {
		t.Errorf("got %v", s)
	}
}

func TestProbeDeclinesOtherFiles(t *testing.T) {
	for head, want := range map[string]sdk.Verdict{"": sdk.NotMine, "\x7fELF": sdk.NotMine, "\xa3\x95\x80\x80": sdk.Unsure} {
		if got := dataflash.New().Descriptor().Probe("a.bin", []byte(head)); got != want {
			t.Errorf("%q is %v, want %v", head, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(logtest.Fixture(f, "flight.bin"))
	f.Add(logtest.Fixture(f, "old.bin"))
	logtest.Fuzz(f, dataflash.New())
}

func BenchmarkRead(b *testing.B) {
	data := logtest.Fixture(b, "flight.bin")
	logtest.Benchmark(b, dataflash.New(), append(data, bytes.Repeat(data[firstATT:][:20*attSize], 50_000)...), "ATT")
}
