package main

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const schema = `### version: 4
### hash: 1
### channel_name: arm

int16 motor/speed
bool ok
uint8[] codes
Point[2] ends
===========================================================
MSG: Point
int8 x
uint8[] tags
`

func snapshot(mask byte, values ...byte) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte{1, 0, 0, 0, mask}, uint32(len(values))), values...)
}

func TestSnapshots(t *testing.T) {
	parsed, err := parse(sdk.Channel{Schema: []byte(schema)}, scan.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	program := parsed.Compile(fieldpath.Selection{})
	table := column.NewTable(program.Schema())
	whole := snapshot(0b1111, 0xfe, 0xff, 1, 2, 0, 0, 0, 7, 8, 0xff, 0, 0, 0, 0, 3, 1, 0, 0, 0, 9)
	for n := range len(whole) - 9 {
		if _, err := program.Decode(table, [][]byte{snapshot(0b1111, whole[9:9+n]...), whole[:n]}); err == nil {
			t.Errorf("a snapshot with %d bytes of values fits", n)
		}
	}
	if _, err := program.Decode(table, [][]byte{whole, snapshot(0b0010, 0)}); err != nil {
		t.Fatal(err)
	}
	rows := table.Finish()
	defer rows.Release()
	got, _ := rows.MarshalJSON()
	const want = `[{"codes":[7,8],"ends":[{"tags":[],"x":-1},{"tags":[9],"x":3}],"motor/speed":-2,"ok":true},` +
		`{"codes":null,"ends":null,"motor/speed":null,"ok":false}]`
	if compact := strings.Join(strings.Fields(string(got)), ""); compact != want {
		t.Errorf("got %s\nwant %s", compact, want)
	}
}

func TestBrokenSchemas(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "no fields",
		"### version: 2\nint8 a":                "version 2",
		"Pose a":                                `define the type "Pose"`,
		"A a\n==\nMSG: A\nA self":               "nests more",
		"int8[x] a":                             "no valid length",
		"int8":                                  "not a type and a name",
		"A[65535] a\n==\nMSG: A\nint8[65535] b": "more than 16777216 values",
	} {
		if _, err := parseSchema(text, scan.Limits{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
