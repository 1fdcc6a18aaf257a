package candump

import (
	"reflect"
	"testing"
)

func TestTheShortCutAgreesWithTheFullParser(t *testing.T) {
	const usual = "(1631416514.717133) can0 0D2#0123456789ABCDEF"
	for at := range len(usual) {
		for c := range 256 {
			line := []byte(usual)
			line[at] = byte(c)
			var short, full parser // Without a channel, the second takes no short cut.
			short.frame.Channel = "can0"
			taken := short.parseUsual(line)
			if taken && (!full.parse(line) || !reflect.DeepEqual(short.frame, full.frame)) || !taken && string(line) == usual {
				t.Fatalf("%q gives %+v, want %+v", line, short.frame, full.frame)
			}
		}
	}
}
