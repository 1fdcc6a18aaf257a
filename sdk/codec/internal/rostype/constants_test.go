package rostype_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/internal/idl"
	"github.com/unspool/unspool/sdk/codec/internal/msgdef"
	"github.com/unspool/unspool/sdk/codec/internal/packed"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// constantsByField returns the constants of the top-level fields that have any.
func constantsByField(t *rostype.Type) map[string]string {
	found := map[string]string{}
	for _, f := range t.Arrow.(*arrow.StructType).Fields() {
		if text, ok := f.Metadata.GetValue(column.ConstantsKey); ok {
			found[f.Name] = text
		}
	}
	return found
}

func TestConstantsOfAMessage(t *testing.T) {
	root, err := msgdef.Parse(msgdef.ROS2, "p/M", []byte(`
uint8 DEBUG=010 # ten
uint8 WARN = 0x1e
uint8 MODE_AUTO=2
uint16 MAX=300
uint8 BROKEN=yes
string NAME="a # b" # comment
bool ON=True
uint8 level
uint8[2] mode
uint32 line
string text
bool flag`), scan.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"level": `{"DEBUG":10,"WARN":30,"MAX":300}`, "mode": `{"MODE_AUTO":2}`, "line": `{"MAX":300}`, "text": `{"NAME":"a # b"}`, "flag": `{"ON":true}`,
	}
	if got := constantsByField(root); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestConstantsOfIDL(t *testing.T) {
	root, err := idl.Parse("p/msg/M", []byte(`module p { module msg {
		enum Gear { PARK, @value(5) DRIVE, REVERSE };
		bitmask Flags { A, @position(3) B };
		module M_Constants { const uint8 WARN = 1 << 2; const uint8 DEBUG = WARN - 1; const uint8 BAD = NONE; const double G = -9.8e-1; const string S = "x"; };
		struct M { uint8 level; sequence<Gear> gears; Flags flags; double g; string s; };
	}; };`), scan.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"level": `{"WARN":4,"DEBUG":3}`, "gears": `{"PARK":0,"DRIVE":5,"REVERSE":6}`, "flags": `{"A":1,"B":8}`, "g": `{"G":-0.98}`, "s": `{"S":"x"}`,
	}
	if got := constantsByField(root); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestConstantsKeepAWideSchemaSmall(t *testing.T) {
	var outer, inner strings.Builder
	for i := range 90 {
		fmt.Fprintf(&outer, "Inner m%d\n", i)
		fmt.Fprintf(&inner, "uint8 f%d\nuint8 A_CONSTANT_WITH_A_LONG_NAME_%d=%d\n", i, i, i)
	}
	root, err := msgdef.Parse(msgdef.ROS2, "p/M", []byte(outer.String()+strings.Repeat("=", 80)+"\nMSG: p/Inner\n"+inner.String()), scan.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	size := 0
	for _, message := range packed.CDR(root, scan.Limits{}).Schema().Fields() {
		for _, f := range message.Type.(*arrow.StructType).Fields() {
			text, _ := f.Metadata.GetValue(column.ConstantsKey)
			size += len(text)
		}
	}
	if size == 0 || size > 300<<10 {
		t.Errorf("the constants take %d bytes", size)
	}
}
