package timeofday

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	var p Parser
	for text, want := range map[string]string{
		"15:09:07": "15h9m7s", " 3:09:07.10 PM": "15h9m7.1s", "12:00:01 am": "1s", "12:30\u202fPM": "12h30m", "3:09:07 p.m.": "15h9m7s",
		"15:09:07,123456789": "15h9m7.123456789s", "9:5:3": "9h5m3s", "00:30:00+01:00": "-30m", "15.09.07": "15h9m7s",
	} {
		wanted, _ := time.ParseDuration(want)
		if got, ok := p.Parse(text); !ok || got != wanted {
			t.Errorf("%q is %v, %v; want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "noon", "24:00:01", "13:00 PM", "09:07.1", "15:09:07 CET", "150907"} {
		if got, ok := p.Parse(text); ok {
			t.Errorf("%q is %v; want no time", text, got)
		}
	}
}
