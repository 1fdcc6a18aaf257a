package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
)

func TestCleanUpRunsWhatIsRegisteredMeanwhile(t *testing.T) {
	var h host
	var order []string
	h.atExit(func() { order = append(order, "first") })
	h.atExit(func() {
		order = append(order, "second")
		h.atExit(func() { order = append(order, "late") })
	})
	if h.cleanUp(); !slices.Equal(order, []string{"second", "first", "late"}) {
		t.Errorf("got %q", order)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"65536": 65536, "512KiB": 512 << 10, "1.5 gib": 3 << 29, "2M": 2 << 20, "2MB": 2e6, "7b": 7,
		"": 0, "0": 0, "-1": 0, "nan": 0, "inf": 0, "1e30": 0, "MiB": 0, "5 bytes": 0, "5kk": 0,
	} {
		var got int64
		if err := size(&got).Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestOnlyTextLeavesWarningsOut(t *testing.T) {
	for format, want := range map[string]struct {
		lines int
		end   string
	}{
		"text": {22, "warning: corrupt-file: 10 more like these; --log-format json lists them all\nerror: canceled: \\x1b[2J\n"},
		"json": {31, `{"error":{"kind":"canceled","message":"\u001b[2J"}}` + "\n"},
	} {
		var out strings.Builder
		l := newLog(&out, []string{"--log-format", format})
		for i := range 60 {
			l.warn(fault.New(fault.CorruptFile, "chunk %d", i/2))
		}
		l.finish(fault.New(fault.Canceled, "\x1b[2J"))
		l.warn(fault.New(fault.InvalidText, "too late"))
		if strings.Count(out.String(), "\n") != want.lines || !strings.HasSuffix(out.String(), want.end) {
			t.Errorf("%s: got\n%s", format, &out)
		}
	}
}

func TestAFollowerLeavesNoLossUntold(t *testing.T) {
	var out strings.Builder
	l := newLog(&out, nil)
	l.liftLimits()
	for i := range 60 {
		l.warn(fault.New(fault.CorruptFile, "chunk %d", i/2))
		l.warn(fault.New(fault.SourceChanged, "replaced again"))
	}
	if l.finish(nil); strings.Count(out.String(), "\n") != 90 {
		t.Errorf("got\n%s", &out)
	}
}
