package ros1_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/cdr"
	"github.com/unspool/unspool/sdk/codec/internal/rostest"
	"github.com/unspool/unspool/sdk/codec/ros1"
)

const (
	rule  = "\n================================================================================\n"
	empty = rule + "MSG: demo/Empty\n"
)

func parse(t *testing.T, definition string) codec.Type {
	t.Helper()
	parsed, err := ros1.Parse("demo/Root", []byte(definition), scan.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestPayloadsOfAnIndependentWriter(t *testing.T) {
	for _, f := range rostest.Fixtures(t, "ros1msg") {
		t.Run(f.Type, func(t *testing.T) {
			parsed, err := ros1.Parse(f.Type, []byte(f.Definition), scan.Limits{})
			if err != nil {
				t.Fatal(err)
			}
			rostest.WantRows(t, parsed, f.Payloads, f.Rows...)
		})
	}
}

func TestByteIsSignedAndCharIsNot(t *testing.T) {
	rostest.WantRows(t, parse(t, "byte a\nchar b\nbyte[] c\nchar[] d\nchar[1] e"),
		[]string{"ff ff 01000000 ff 01000000 ff ff"}, `{"a":-1,"b":255,"c":[-1],"d":"ff","e":[255]}`)
}

func TestSchemaIsThatOfROS2(t *testing.T) {
	const rest = "\nuint8[] data\nfloat64[9] m\nstring[] names\nEmpty e" + empty
	ros2, err := cdr.ParseMsg("demo/msg/Root", []byte("builtin_interfaces/Time t\nbuiltin_interfaces/Duration[] d"+rest+
		rule+"MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec"+
		rule+"MSG: builtin_interfaces/Duration\nint32 sec\nuint32 nanosec"), scan.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	if got := parse(t, "time t\nduration[] d"+rest).Schema(); got.Fingerprint() != ros2.Schema().Fingerprint() {
		t.Errorf("got %s, want %s", got, ros2.Schema())
	}
}

func TestSecondsAreUnsignedInATimeOnly(t *testing.T) {
	for _, f := range parse(t, "time time\nduration duration").Schema().Fields() {
		marker, _ := f.Type.(*arrow.StructType).Field(0).Metadata.GetValue(column.UnsignedMarker)
		if (marker == "true") != (f.Name == "time") {
			t.Errorf("the seconds of a %s are marked %q", f.Name, marker)
		}
	}
}

func TestATimeAfter2038IsPointedOut(t *testing.T) {
	program := parse(t, "duration d\ntime[] stamps").Compile(fieldpath.Selection{})
	for top, isLate := range map[byte]bool{0x7f: false, 0x80: true} {
		table := column.NewTable(program.Schema())
		_, err := program.Decode(table, [][]byte{{0, 0, 0, 0xff, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, top, 0, 0, 0, 0}})
		if got := table.Warning(); err != nil || (got != nil) != isLate || isLate && !strings.Contains(got.Error(), "stamps.sec is an int32") {
			t.Errorf("%#x: got %v and %v", top, got, err)
		}
	}
}

func TestBareHeaderIsThatOfStdMsgs(t *testing.T) {
	parsed := parse(t, "Header h\ndemo/Header own"+rule+"MSG: demo/Header\nuint8 n"+rule+"MSG: std_msgs/Header\nuint32 seq")
	rostest.WantRows(t, parsed, []string{"01000000 02"}, `{"h":{"seq":1},"own":{"n":2}}`)

	_, err := ros1.Parse("demo/Root", []byte("Header h"), scan.Limits{})
	rostest.WantError(t, err, fault.UnsupportedEncoding, "std_msgs/Header")
}

func TestOddDefinitions(t *testing.T) {
	parsed := parse(t, "string GREETING=it's # not a comment\r\nuint8 [2] spaced\r\nstring[0] none\nuint8 n")
	rostest.WantRows(t, parsed, []string{"0102 03"}, `{"spaced":[1,2],"none":[],"n":3}`)
}

func TestAnEmptyMessageTakesNoBytes(t *testing.T) {
	rostest.WantRows(t, parse(t, ""), []string{"", ""}, "{}", "{}")
	rostest.WantRows(t, parse(t, "Empty e\nEmpty[2] pair\nEmpty[] many\nuint8 n"+empty),
		[]string{"03000000 07"}, `{"e":{},"pair":[{},{}],"many":[{},{},{}],"n":7}`)
}

func TestNothingMayBeLeftOver(t *testing.T) {
	rostest.WantRefusal(t, parse(t, "uint8 n"), "01 00", fault.CorruptFile, "left over")
	rostest.WantRefusal(t, parse(t, ""), "01", fault.CorruptFile, "left over")
}

func TestItemsThatTakeNoBytesAreLimited(t *testing.T) {
	rostest.WantRefusal(t, parse(t, "Empty[] many"+empty), "ffffffff", fault.LimitExceeded, "--max-expansion")
	rostest.WantRefusal(t, parse(t, "Empty[1000000] many"+empty), "", fault.LimitExceeded, "--max-expansion")
	rostest.WantRefusal(t, parse(t, "In[] in"+rule+"MSG: demo/In\nEmpty[] many"+empty),
		"03000000"+strings.Repeat("00100000", 3), fault.LimitExceeded, "in.many")
}

func TestOffsetsNeverOverflow(t *testing.T) {
	parsed, err := ros1.Parse("demo/Root", []byte("Empty[] many"+empty), scan.Limits{Expansion: 1 << 40})
	if err != nil {
		t.Fatal(err)
	}
	program := parsed.Compile(fieldpath.Selection{})
	table := column.NewTable(program.Schema())
	n, err := program.Decode(table, rostest.Hex(t, "01000000", "00000040", "00000040"))
	rostest.WantError(t, err, fault.LimitExceeded, "--exclude")

	batch := table.Finish()
	defer batch.Release()
	if items := itemCount(batch.Column(0)); n != 2 || batch.NumRows() != 2 || items != 1+1<<30 {
		t.Errorf("got %d payloads, %d rows and %d items", n, batch.NumRows(), items)
	}
}

func itemCount(list arrow.Array) int { return list.Data().Children()[0].Len() }

func FuzzParse(f *testing.F)    { rostest.FuzzDefinitions(f, ros1.Parse, rostest.Fixtures(f, "ros1msg")) }
func FuzzPayloads(f *testing.F) { rostest.FuzzPayloads(f, ros1.Parse, rostest.Fixtures(f, "ros1msg")) }
