package op

import "github.com/unspool/unspool/internal/op/timeline"

// The flags that joins and resampling share. Their values are a [Match] and an int64.
const (
	MatchFlag     = "match"
	ToleranceFlag = "tolerance"
)

// A Match is the mode of one added column or, if Column is empty, of all that have none.
type Match struct {
	Column string
	Mode   timeline.Mode
}

// ModeOf returns the mode that the flags give a column. The main topic's is that of "".
func ModeOf(v Values, column string) timeline.Mode {
	modes := map[string]timeline.Mode{}
	for _, m := range All[Match](v, MatchFlag) {
		modes[m.Column] = m.Mode
	}
	if mode, ok := modes[column]; ok {
		return mode
	}
	return modes[""]
}

// ReachOf returns the rows that a [timeline.Matcher] needs.
func ReachOf(mode timeline.Mode, tolerance uint64) Reach {
	if mode == timeline.Previous {
		return Reach{Before: tolerance, Nearest: true}
	}
	return Reach{Before: tolerance, After: tolerance, Nearest: true}
}
