package cdr_test

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk/codec/cdr"
	"github.com/unspool/unspool/sdk/codec/internal/rostest"
)

//go:embed testdata/xtypes.jsonl
var xtypesFixtures []byte

func cycloneFixtures(tb testing.TB) (all []rostest.Fixture) {
	tb.Helper()
	for line := range bytes.Lines(xtypesFixtures) {
		var f rostest.Fixture
		if err := json.Unmarshal(line, &f); err != nil {
			tb.Fatal(err)
		}
		all = append(all, f)
	}
	return all
}

func TestXTypesOfCycloneDDS(t *testing.T) {
	for _, f := range cycloneFixtures(t) {
		t.Run(f.Type, func(t *testing.T) {
			parsed := mustParse(t, cdr.ParseIDL, f.Type, f.Definition)
			rostest.WantRows(t, parsed, f.Payloads, f.Rows...)
			if f.Type == "Appended" {
				return // Cut between members, it is an older version.
			}
			for _, payload := range rostest.Hex(t, f.Payloads...) {
				// Less four bytes, it may be whole for a vendor that aligns otherwise.
				for n := range len(payload) - 4 {
					if _, errs := rostest.Decode(t, parsed, fieldpath.Selection{}, [][]byte{payload[:n]}); errs[0] == nil {
						t.Errorf("%x is read when cut to %d bytes", payload, n)
					}
				}
			}
		})
	}
}

func FuzzXTypes(f *testing.F) { rostest.FuzzDefinitions(f, cdr.ParseIDL, cycloneFixtures(f)) }

func TestMutableMembersComeInAnyOrder(t *testing.T) {
	parsed := idl(t, "@mutable struct Base { @id(5) long a; }; struct Root : Base { short b; string c; };")
	unknown := "10000000 01000000 11000010 01000000 12000030 0100000000000000 13000040 01000000 01000000" +
		"14000050 01000000 01000000 15000060 01000000 01000000 16000070 01000000 0100000000000000"
	rostest.WantRows(t, parsed, []string{
		"000b0000 5e000000" + unknown + "05000020 01000000 06000010 0200",
		"000b0000 0e000000 06000010 0200 0000 10000000 0100",
		"00030000 0600 0200 0200 0000 0900 0400 ffffffff 0580 0400 ffffffff 017f 0800 05000000 04000000 01000000 027f 0000",
		"000b0000 00000000",
	}, `{"a":1,"b":2,"c":null}`, `{"a":null,"b":2,"c":null}`, `{"a":1,"b":2,"c":null}`, `{"a":null,"b":null,"c":null}`)
	rostest.WantRefusal(t, parsed, "000b0000 10000000 05000020 01000000 05000020 01000000", fault.CorruptFile, "a twice")
	rostest.WantRefusal(t, parsed, "000b0000 08000000 090000a0 01000000", fault.UnsupportedEncoding, "the id 9")
	rostest.WantRefusal(t, parsed, "000b0000 08000000 07000070 ffffffff", fault.CorruptFile, "has a length")
}

func TestUnionLabels(t *testing.T) {
	parsed := idl(t, `module m { enum E { A, @value(5) B }; const E LAST = B; };
		union ByEnum switch (m::E) { case m::A: octet a; case m::LAST: octet b; };
		union ByChar switch (char) { case ':': octet discriminator; };
		union ByBool switch (boolean) { case TRUE: octet a; };
		struct Root { ByEnum e; ByChar c; ByBool b; };`)
	rostest.WantRows(t, parsed, []string{little + "05000000 01 3a 02 00"},
		`{"e":{"discriminator":5,"a":null,"b":1},"c":{"_discriminator":58,"discriminator":2},"b":{"discriminator":false,"a":null}}`)
}

func TestUnionsThatEvolve(t *testing.T) {
	const rest = " union U switch (long) { case 1: short a; }; @final struct Root { U u; octet z; };"
	known, unknown := `{"u":{"discriminator":1,"a":2},"z":3}`, `{"u":{"discriminator":9,"a":null},"z":3}`
	rostest.WantRows(t, idl(t, "@appendable"+rest), []string{
		"00070000 06000000 01000000 0200 03", "00070000 08000000 09000000 ffffffff 03",
	}, known, unknown)
	rostest.WantRows(t, idl(t, "@mutable"+rest), []string{
		"00070000 0e000000 000000a0 01000000 01000010 0200 03",
		"00070000 10000000 000000a0 09000000 02000020 ffffffff 03",
		little + "0000 0400 01000000 0100 0200 0200 0000 023f 0000 03",
	}, known, unknown, known)
}

func TestAlignmentAfterAnOptionalInXCDR1(t *testing.T) {
	const row = `{"a":1,"z":1.5}`
	rostest.WantRows(t, idl(t, "struct Root { @optional long a; double z; };"), []string{
		little + "0000 0400 01000000" + oneHalf,
		little + "0000 0400 01000000 00000000" + oneHalf,
	}, row, row)
}
