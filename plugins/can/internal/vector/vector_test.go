package vector

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/can/internal/bus"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
	"github.com/unspool/unspool/sdk/record"
)

var fixtures = map[string]bus.Reader{"frames.asc": ReadASC, "stored.blf": ReadBLF, "zlib.blf": ReadBLF}

func describe(f *bus.Frame) string {
	var letters []rune
	for i, letter := range "xrefbst" {
		if f.Flags&(1<<i) != 0 {
			letters = append(letters, letter)
		}
	}
	return fmt.Sprintf("%d.%09d %s %x [%s] %d [%x]\n", f.Time/1e9, f.Time%1e9, f.Channel, f.ID, string(letters), f.Length, f.Data)
}

func decoder(loop func(*record.Log) error) sdk.Decoder {
	return record.New(sdk.Descriptor{
		Name: "vector", Version: "1.0.0", Summary: "frames as text",
		Extensions: []string{".asc", ".blf"}, Capabilities: []sdk.Capability{sdk.CanResume},
	}, loop)
}

// read returns a file's frames, and its warnings and error.
func read(t *testing.T, reader bus.Reader, data []byte, limits scan.Limits) (string, error) {
	t.Helper()
	var frames strings.Builder
	var problems []error
	file, err := decoder(func(log *record.Log) error {
		return reader(log, func(f *bus.Frame) { frames.WriteString(describe(f)) })
	}).Open(t.Context(), sdk.BytesSource("log", data), sdk.Config{Limits: limits, OnWarning: func(w *fault.Error) { problems = append(problems, w) }})
	if err == nil {
		_, err = file.Topics(t.Context())
		err = errors.Join(err, file.Close())
	}
	return frames.String(), errors.Join(append(problems, err)...)
}

func load(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestFramesEqualThoseOfPythonCAN(t *testing.T) {
	for name, reader := range fixtures {
		data, want := load(t, name), string(load(t, name+".want"))
		if got, err := read(t, reader, data, scan.Limits{}); got != want || err != nil {
			t.Errorf("%s: %v\n%s\nwant\n%s", name, err, got, want)
		}
		if isASC := name == "frames.asc"; IsASC(data) != isASC || IsBLF(data) == isASC {
			t.Errorf("%s is not told by its head", name)
		}
	}
}

func TestACutGivesAPrefix(t *testing.T) {
	for name, reader := range fixtures {
		data, want := load(t, name), string(load(t, name+".want"))
		for size := range data {
			got, err := read(t, reader, data[:size], scan.Limits{})
			if !strings.HasPrefix(want, got) || name != "frames.asc" && got != want && err == nil {
				t.Fatalf("%s cut at %d: %v\n%s", name, size, err, got)
			}
		}
	}
}

func TestReadersKeepTheHostsRules(t *testing.T) {
	for name, reader := range fixtures {
		decodertest.Run(t, decoder(func(log *record.Log) error {
			frames := record.Structs[string](log, "frames")
			return reader(log, func(f *bus.Frame) { frames.Add(f.Time, describe(f)) })
		}), "testdata/"+name)
	}
}

func TestOtherFilesAreDeclined(t *testing.T) {
	for _, head := range []string{"", "-----BEGIN PGP SIGNATURE-----\n", "ncols 4\n", "1.5 2 3 4\n", "date of birth\nname\n", "LOGGING on\n"} {
		if IsASC([]byte(head)) || IsBLF([]byte(head)) {
			t.Errorf("%q is claimed", head)
		}
	}
}

func TestASCSpellings(t *testing.T) {
	for _, c := range []struct {
		text, want string
		problem    error
	}{
		{"base dec timestamps relative\r\n 0.5 1 100x Rx d 2 255 7\r\n 0.25 1 Statistic: D 0\r\n 0.25 2 9 Tx r\r\n",
			"0.500000000 1 64 [x] 2 [ff07]\n1.000000000 2 9 [rt] 0 []\n", nil},
		{"1.0 1 ACC Rx d 1 0a  Length = 1 BitCount = 2 ID = 499x\n", "1.000000000 1 1f3 [x] 1 [0a]\n", nil},
		{"1.0 1 7 Rx d F 1 2 3 4 5 6 7 08", "1.000000000 1 7 [] 8 [0102030405060708]\n", nil},
		{"1.0 CANFD 2 Rx 7 Brake 0 0 1 1 0a 9 9 200000 0\n", "1.000000000 2 7 [] 1 [0a]\n", nil},
		{"1.0 CANFD 2 Rx 7 0 0 5 0 9 9 200010 0\n", "1.000000000 2 7 [r] 5 []\n", nil},
		{"1.0 CANFD 2 Rx 7 1 0 0 0 9 9 3000 0\n", "1.000000000 2 7 [fb] 0 []\n", nil},
		{"1.0 CANFD 2 Tx ErrorFrame Stuff Error\n", "1.000000000 2 0 [eft] 0 []\n", nil},
		{byteOrderMark + "// a Rx b\n1.0 L1 7 Rx 1 00\n1.0 CAN 1 Status:chip status\n1.0 CANFD Start of measurement\n", "", nil},
		{"1.0 1 7 Rx d 2 0a\n2.0 1 7 Rx d 0\n", "2.000000000 1 7 [] 0 []\n", fault.CorruptFile},
		{"1.0 1\u00a07 Rx d 0\n", "1.000000000 1 7 [] 0 []\n", nil},
		{"1.0 1 Brake Rx d 0\n", "", fault.CorruptFile},
		{"1.x 1 7 Rx d 0\n", "", fault.CorruptFile},
		{"date yesterday\n1.0 1 7 Rx d 0\n", "1.000000000 1 7 [] 0 []\n", fault.AssumedClock},
	} {
		if got, err := read(t, ReadASC, []byte(c.text), scan.Limits{}); got != c.want || !errors.Is(err, c.problem) {
			t.Errorf("%q gives %q, %v", c.text, got, err)
		}
	}
}

func TestDates(t *testing.T) {
	for text, millis := range map[string]int64{
		"Tue Nov 14 10:13:20.123 pm 2023": 1700000000123,
		"Tue Nov 14 10:13:20.5 PM 2023":   1700000000500,
		"Tue Nov 14 22:13:20.50 2023":     1700000000050,
		"Thu Jan  1 12:00:01 am 1970":     1000,
		"Thu Jan 1 12:00:00 pm 1970":      43200000,
		"Son M\xe4r 1 00:00:00 1970":      59 * 86400000,
		"So Mär 1 00:00:00 1970":          59 * 86400000,
		"Mon Feb 30 00:00:00 1970":        0,
		"Mon Foo 1 00:00:00 1971":         0,
	} {
		if got, ok := parseDate(text); got != millis*1e6 || ok != (millis != 0) {
			t.Errorf("%q gives %d, %t", text, got, ok)
		}
	}
}

// object makes one at 20 µs, with a header of version 2 and a body of zeros but for the given bytes.
func object(objectType uint32, size int, body map[int]byte) []byte {
	b := append([]byte(objectMagic), make([]byte, 36+size)...)
	b[4], b[6], b[16], b[24] = 40, 2, tenMicroseconds, 2
	le.PutUint32(b[8:], uint32(len(b)))
	le.PutUint32(b[12:], objectType)
	for at, value := range body {
		b[40+at] = value
	}
	return append(b, make([]byte, size%4)...)
}

func TestObjectTypesInContainersOfAnySize(t *testing.T) {
	stream := slices.Concat(
		object(canError, 4, map[int]byte{0: 3}),
		object(65, 51, nil),
		object(canMessage2, 24, map[int]byte{0: 1, 2: 1, 3: 1, 4: 7, 8: 0xaa}),
		object(canFDMessage64, 52, map[int]byte{0: 2, 1: 9, 2: 6, 4: 7, 7: 0x80, 13: 0x30, 35: 84, 40: 0xbb, 44: 0xff}),
		object(canFDError64, 48, map[int]byte{0: 2, 2: 1, 12: 7, 44: 0xcc}))
	const want = "0.000020000 3 0 [e] 0 []\n0.000020000 1 7 [t] 1 [aa]\n" +
		"0.000020000 2 7 [xfb] 6 [bb0000000000]\n0.000020000 2 7 [ef] 1 [cc]\n"
	for size := 1; size <= len(stream); size++ {
		var got strings.Builder
		objects := objectStream{emit: func(f *bus.Frame) { got.WriteString(describe(f)) }, warn: func(err error) { t.Error(err) }}
		for content := range slices.Chunk(stream, size) {
			objects.write(content)
		}
		if got.String() != want || objects.unfinished() {
			t.Fatalf("in containers of %d bytes:\n%s", size, &got)
		}
	}
	bare := append([]byte(fileMagic), make([]byte, 140)...)
	bare[4], bare[16] = 144, 255
	if got, err := read(t, ReadBLF, append(bare, stream...), scan.Limits{}); got != want || err != nil {
		t.Errorf("without containers: %v\n%s", err, got)
	}
}

func TestADamagedContainerLosesOnlyItsFrames(t *testing.T) {
	data, want := load(t, "zlib.blf"), load(t, "zlib.blf.want")
	data[144+60] ^= 0xff
	got, err := read(t, ReadBLF, data, scan.Limits{})
	if !errors.Is(err, fault.CorruptFile) || !bytes.HasSuffix(want, []byte(got)) || strings.Count(got, "\n") < 30 {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestALargeContainerIsRefused(t *testing.T) {
	if _, err := read(t, ReadBLF, load(t, "zlib.blf"), scan.Limits{ChunkBytes: 300}); !errors.Is(err, fault.LimitExceeded) {
		t.Errorf("got %v", err)
	}
}

func FuzzASC(f *testing.F) { fuzz(f, ReadASC, "frames.asc") }
func FuzzBLF(f *testing.F) { fuzz(f, ReadBLF, "stored.blf", "zlib.blf") }

func fuzz(f *testing.F, reader bus.Reader, seeds ...string) {
	f.Helper()
	for _, name := range seeds {
		f.Add(load(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := read(t, func(log *record.Log, _ func(*bus.Frame)) error {
			return reader(log, func(frame *bus.Frame) {
				if frame.ID > idMask || frame.Flags&bus.Remote == 0 && len(frame.Data) != int(frame.Length) {
					t.Errorf("an impossible frame: %s", describe(frame))
				}
			})
		}, data, scan.Limits{})
		if errors.Is(err, fault.PluginCrashed) || errors.Is(err, fault.PluginProtocol) {
			t.Error(err)
		}
	})
}
