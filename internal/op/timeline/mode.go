package timeline

import (
	"fmt"
	"slices"
)

// A Mode is how a value is taken at a time. In JSON it is its name.
type Mode int

// The modes. Of rows with the same time, the last is the previous row, and the first the next.
const (
	// Previous takes the last row at or before the time.
	Previous Mode = iota
	// Nearest takes the closer of that row and the next; the earlier if they are as close.
	Nearest
	// Linear takes the previous row, with its floats moved towards those of the next.
	Linear
)

var modeNames = []string{"previous", "nearest", "linear"}

// ParseMode reads the name of a mode.
func ParseMode(text string) (Mode, error) {
	i := slices.Index(modeNames, text)
	if i < 0 {
		return Previous, fmt.Errorf("%q is not previous, nearest or linear", text)
	}
	return Mode(i), nil
}

func (m Mode) String() string { return modeNames[m] }

// MarshalText implements [encoding.TextMarshaler].
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Mode) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMode(string(text))
	return err
}
