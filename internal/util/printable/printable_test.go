package printable

import "testing"

func TestString(t *testing.T) {
	if got, want := String("größe 温度 \\ \ufffd"), "größe 温度 \\ \ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := String("\x1b[2J\n\x00\x7f\u009b\u202e\u2066\u2028\xff"), `\x1b[2J\n\x00\x7f\u009b\u202e\u2066\u2028\xff`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
