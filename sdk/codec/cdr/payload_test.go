package cdr_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/cdr"
	"github.com/unspool/unspool/sdk/codec/internal/rostest"
)

const (
	little  = "00010000 "
	oneHalf = "000000000000f83f" // 1.5
	rule    = "\n================================================================================\n"
)

func mustParse(t *testing.T, parse rostest.Parser, name, definition string) codec.Type {
	t.Helper()
	parsed, err := parse(name, []byte(definition), scan.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func msg(t *testing.T, definition string) codec.Type {
	t.Helper()
	return mustParse(t, cdr.ParseMsg, "demo/msg/Root", definition)
}

func idl(t *testing.T, definition string) codec.Type {
	t.Helper()
	return mustParse(t, cdr.ParseIDL, "Root", definition)
}

func TestPayloadsOfIndependentWriters(t *testing.T) {
	for encoding, parse := range map[string]rostest.Parser{"ros2msg": cdr.ParseMsg, "omgidl": cdr.ParseIDL} {
		for _, f := range rostest.Fixtures(t, encoding) {
			t.Run(f.Type, func(t *testing.T) {
				rostest.WantRows(t, mustParse(t, parse, f.Type, f.Definition), f.Payloads, f.Rows...)
			})
		}
	}
}

func TestAlignmentBehindStringsOfEveryLength(t *testing.T) {
	var payloads, rows []string
	for n := range 17 {
		padding := strings.Repeat("ee", (8-(4+n+1)%8)%8)
		payloads = append(payloads, fmt.Sprintf("%s %02x000000 %s00 %s %s", little, n+1, strings.Repeat("61", n), padding, oneHalf))
		rows = append(rows, fmt.Sprintf(`{"s":%q,"x":1.5}`, strings.Repeat("a", n)))
	}
	rostest.WantRows(t, msg(t, "string s\nfloat64 x"), payloads, rows...)
}

func TestNoPaddingAfterAnEmptySequence(t *testing.T) {
	rostest.WantRows(t, msg(t, "float64[] v\nuint32 n"),
		[]string{little + "00000000 07000000", little + "01000000 eeeeeeee" + oneHalf + "08000000"},
		`{"v":[],"n":7}`, `{"v":[1.5],"n":8}`)
}

func TestTrailingPadding(t *testing.T) {
	parsed := msg(t, "uint8 n")
	rostest.WantRows(t, parsed, []string{little + "01", little + "02 00", "00010002 03 0000", little + "04 eeeeee"},
		`{"n":1}`, `{"n":2}`, `{"n":3}`, `{"n":4}`)
	rostest.WantRefusal(t, parsed, little+"05 00000000", fault.CorruptFile, "4 of its 9 bytes are left over")
}

func TestZerosUpToEightBytes(t *testing.T) {
	parsed := msg(t, "uint8 n")
	rostest.WantRows(t, parsed, []string{little + "01 00000000000000"}, `{"n":1}`)
	for _, tail := range []string{"00000000000001", "00000000000000 00000000", "00000000000000 0000000000000000"} {
		rostest.WantRefusal(t, parsed, little+"01"+tail, fault.CorruptFile, "left over")
	}
}

func TestEstimatedLengthOfFastDDS(t *testing.T) {
	const written = little + "01000000 eeeeeeee" + oneHalf + "00000000 00000000"
	parsed := msg(t, "float64[] position\nfloat64[] velocity\nfloat64[] effort")
	rostest.WantRows(t, parsed, []string{written, written + "a1a2a3a4 a5a6a7a8"},
		slices.Repeat([]string{`{"position":[1.5],"velocity":[],"effort":[]}`}, 2)...)
	for _, tail := range []string{"a1a2a3a4", "a1a2a3a4 a5a6a7a8 a9aaabac"} {
		rostest.WantRefusal(t, parsed, written+tail, fault.CorruptFile, "left over")
	}
	rostest.WantRefusal(t, msg(t, "float64[] position\nfloat32[] velocity\nfloat32[] effort"),
		written+"a1a2a3a4 a5a6a7a8", fault.CorruptFile, "left over")
}

func TestAppendableOfAnotherVersion(t *testing.T) {
	rostest.WantRows(t, idl(t, "@appendable struct Root { octet a; octet b; string s; };"), []string{
		"00090000 0a000000 01 02 0000 02000000 6100",
		"00090003 01000000 01 000000",
		"00090000 10000000 01 02 0000 02000000 6100 0000 07000000",
		"00010003 01 000000",
		"00010002 01 02 0000",
		little + "01 02 0000 02000000 6100 0000 07000000",
	}, `{"a":1,"b":2,"s":"a"}`, `{"a":1,"b":null,"s":null}`, `{"a":1,"b":2,"s":"a"}`,
		`{"a":1,"b":null,"s":null}`, `{"a":1,"b":2,"s":null}`, `{"a":1,"b":2,"s":"a"}`)

	nested := idl(t, "@appendable struct In { long a; long b[2]; }; @final struct Root { In in; long n; };")
	rostest.WantRows(t, nested, []string{
		"00070000 04000000 01000000 09000000",
		"00070000 10000000 01000000 02000000 03000000 04000000 09000000",
	}, `{"in":{"a":1,"b":null},"n":9}`, `{"in":{"a":1,"b":[2,3]},"n":9}`)
	rostest.WantRefusal(t, nested, "00070000 08000000 01000000 02000000 09000000", fault.CorruptFile, "in.b")
	// XCDR1 does not say where the inner struct ends.
	rostest.WantRefusal(t, nested, little+"01000000 02000000 03000000 04000000 09000000", fault.CorruptFile, "left over")
	rostest.WantRefusal(t, idl(t, "@appendable struct Root { long n; double big[10000000]; };"),
		"00090000 04000000 01000000", fault.LimitExceeded, "--max-expansion")
}

func TestEachPayloadsHeaderDecidesItsLayout(t *testing.T) {
	payloads := []string{
		"00000000 00000007 eeeeeeee 3ff8000000000000",
		"00010000 07000000 eeeeeeee" + oneHalf,
		"00060000 00000007 3ff8000000000000",
		"00070000 07000000" + oneHalf,
		"00110000 07000000" + oneHalf,
		"00080000 0000000c 00000007 3ff8000000000000",
		"00090000 0c000000 07000000" + oneHalf,
		"00150000 0c000000 07000000" + oneHalf,
	}
	rostest.WantRows(t, msg(t, "uint32 n\nfloat64 x"), payloads, slices.Repeat([]string{`{"n":7,"x":1.5}`}, len(payloads))...)
}

func TestAppendableInXCDR1HasNoLength(t *testing.T) {
	parsed := idl(t, "@extensibility(APPENDABLE) struct Root { unsigned long n; char c[2]; sequence<octet> data; };")
	rostest.WantRows(t, parsed, []string{"00010002 01000000 4142 0000 02000000 aabb 0000"}, `{"n":1,"c":[65,66],"data":"aabb"}`)
}

func TestUncertainLayoutsAreRefused(t *testing.T) {
	for _, c := range []struct{ definition, payload, mention string }{
		{"struct Root { long n; };", "00030000 0000 0400 01000000 023f 0000", "mutable"},
		{"struct Root { long n; };", "000b0000 08000000 00000020 01000000", "mutable"},
		{"struct Root { wstring w; };", little + "02000000 4100 4200", "w is a wstring"},
		{"struct Root { wstring w; long n; };", little + "02000000 4100 4200 07000000", "w is a wstring"},
		{"struct Root { wstring w; };", "00070000 02000000 4100 0000", "w is a wstring"},
		{"struct In { long n; }; @final struct Root { In in; };", "00070000 01000000", "In is marked neither"},
		{"enum E { A }; struct Root { sequence<E> e; };", "00070000 00000000", "list of enums"},
		{"@bit_bound(8) enum E { A }; struct Root { E e; };", little + "00000000", "under 32 bits"},
	} {
		rostest.WantRefusal(t, idl(t, c.definition), c.payload, fault.UnsupportedEncoding, c.mention)
	}
}

func TestWideStrings(t *testing.T) {
	rostest.WantRows(t, msg(t, "wstring w\nuint8 n"), []string{
		little + "02000000 68000000 fc000000 01",
		"00000000 00000002 00000068 000000fc 02",
		little + "02000000 3dd80000 00de0000 03", // a surrogate pair
		little + "01000000 00f60100 04",
		little + "02000000 3dd80000 61000000 05",
		little + "01000000 61000000 06 eeeeeeee", // Fast DDS counts a closing zero.
	}, `{"w":"hü","n":1}`, `{"w":"hü","n":2}`, `{"w":"😀","n":3}`, `{"w":"😀","n":4}`, "{\"w\":\"\ufffda\",\"n\":5}", `{"w":"a","n":6}`)
	rostest.WantRows(t, msg(t, "wstring a\nwstring<=4[] b"), []string{little + "00000000 01000000 00000000"}, `{"a":"","b":[""]}`)
}

func TestAnEmptyMessageTakesOneByte(t *testing.T) {
	for _, definition := range []string{"", "# nothing\nint32 ONLY=1\n", "uint8 structure_needs_at_least_one_member"} {
		rostest.WantRows(t, msg(t, definition), []string{little + "00", little + "00000000"}, "{}", "{}")
		rostest.WantRefusal(t, msg(t, definition), little, fault.CorruptFile, "ends within")
		rostest.WantRows(t, msg(t, "Empty e\nuint8 n\nEmpty[2] pair\nEmpty[] many\nuint8 m"+rule+"MSG: demo/Empty\n"+definition),
			[]string{little + "00 07 0000 03000000 000000 08"}, `{"e":{},"n":7,"pair":[{},{}],"many":[{},{},{}],"m":8}`)
	}
}

func TestPayloadsThatDoNotFit(t *testing.T) {
	for _, c := range []struct{ definition, payload, mention string }{
		{"struct Root { long n; };", "0001", "too few for a CDR header"},
		{"struct Root { long n; };", "28b52ffd 00000000", "28b5, which is not a CDR header"},
		{"struct Root { long n; };", little + "0100", "from n on"},
		{"struct In { string s; }; struct Root { In in; };", little + "ffffffff 00", "in.s has a length of 4294967295"},
		{"struct Root { string s; };", little + "02000000 6162", "does not end with a zero byte"},
		{"struct Root { sequence<double> v; };", little + "00000020 00000000", "v has a length of 536870912"},
		{"struct Root { sequence<double> v; };", little + "01000000" + oneHalf, "ends within v"},
		{"struct Root { sequence<string> v; };", little + "ffffffff 00000000", "v has a length"},
		{"@final struct Root { long n; };", "00090000 04000000 01000000", "disagree"},
		{"@final struct Root { sequence<string> v; };", "00070000 08000000 00000000 02000000", "4 bytes are left over"},
		{"@appendable struct Root { long n; };", "00090000 02000000 01000000", "from n on"},
		{"@appendable struct Root { long n; };", "00090000 09000000 01000000", "has a length of 9"},
	} {
		rostest.WantRefusal(t, idl(t, c.definition), c.payload, fault.CorruptFile, c.mention)
	}
}

func TestAMessageCutAnywhereLeavesNoHalfRow(t *testing.T) {
	for _, f := range rostest.Fixtures(t, "ros2msg") {
		whole := rostest.Hex(t, f.Payloads[0])[0]
		var payloads [][]byte
		for size := range whole {
			payloads = append(payloads, whole, whole[:size])
		}
		rows, _ := rostest.Decode(t, mustParse(t, cdr.ParseMsg, f.Type, f.Definition), fieldpath.Selection{}, payloads)
		if !slices.Equal(rows, slices.Repeat(f.Rows[:1], len(whole))) {
			t.Errorf("%s: got %d rows, want %d that are alike", f.Type, len(rows), len(whole))
		}
	}
}

func TestInvalidTextIsRepairedAndCounted(t *testing.T) {
	// The first two strings would be valid if they were joined.
	parsed := msg(t, "string s")
	payloads := []string{little + "03000000 61c3 00", little + "02000000 bc 00", little + "03000000 c3bc 00", little + "00000000"}
	rostest.WantRows(t, parsed, payloads, "{\"s\":\"a\ufffd\"}", "{\"s\":\"\ufffd\"}", `{"s":"ü"}`, `{"s":""}`)

	program := parsed.Compile(fieldpath.Selection{})
	table := column.NewTable(program.Schema())
	if _, err := program.Decode(table, rostest.Hex(t, payloads...)); err != nil || table.Repaired() != 2 {
		t.Errorf("got %d repairs and the error %v, want 2 repairs", table.Repaired(), err)
	}
}

func FuzzMsgPayloads(f *testing.F) {
	rostest.FuzzPayloads(f, cdr.ParseMsg, rostest.Fixtures(f, "ros2msg"))
}
func FuzzIDLPayloads(f *testing.F) {
	rostest.FuzzPayloads(f, cdr.ParseIDL, rostest.Fixtures(f, "omgidl"))
}
