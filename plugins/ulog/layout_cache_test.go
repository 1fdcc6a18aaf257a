package ulog_test

import "testing"

func TestLogsShareOnlyLayoutsThatAgreeThroughout(t *testing.T) {
	for range 2 {
		for inner, want := range map[string]string{"uint8_t v;": "255", "int8_t v;": "-1"} {
			log := open(format("inner:"+inner), format("outer:inner in;"), subscribe(0, 0, "outer"), data(0, []byte{255}))
			wantLines(t, log, "outer", `{"v":`+want+`}`)
		}
	}
}
