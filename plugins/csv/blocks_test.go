package csv

import (
	"runtime"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

func TestOpenQuoteDoesNotBufferTheFile(t *testing.T) {
	row := "3," + strings.Repeat("x", 1000) + `""` + "\n"
	src := sdk.BytesSource("log.csv", []byte("t,note\n"+strings.Repeat("1,a\n", 300)+"2,\"oops\n"+strings.Repeat(row, 100_000)))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := readSource(src, configOf(), sdk.Request{})
	runtime.ReadMemStats(&after)
	if r.err != nil || len(r.rows) != 300 || len(r.warnings) != 1 {
		t.Fatalf("got %d rows, %v, %v", len(r.rows), r.warnings, r.err)
	}
	wantFault(t, r.warnings[0], fault.CorruptFile, "line 302", "never closed")
	if allocated := int64(after.TotalAlloc - before.TotalAlloc); allocated > 2*src.Size() {
		t.Errorf("%d bytes were allocated for a file of %d", allocated, src.Size())
	}
}

func TestLongQuotedCellIsRead(t *testing.T) {
	cell := strings.Repeat("a \"\"line\"\"\n", 3*longRecord/11)
	r := readWith("t,note\n"+strings.Repeat("1,a\n", 300)+"2,\""+cell+"\"\n3,b\n", configOf(), sdk.Request{})
	if r.err != nil || len(r.rows) != 302 || len(r.warnings) != 0 {
		t.Errorf("got %d rows, %v, %v", len(r.rows), r.warnings, r.err)
	}
}
