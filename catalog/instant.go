package catalog

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/unspool/unspool/core/fault"
)

// An Instant is one end of a query's window.
type Instant struct {
	Nanos int64
	// FromStart counts Nanos from the start of the recording, not from the epoch.
	FromStart bool
	// FromEnd counts Nanos, which then is not positive, from the end of the recording.
	FromEnd bool `json:",omitempty"` // Sync stores an Instant as JSON.
}

func (i Instant) isRelative() bool { return i.FromStart || i.FromEnd }

func (i Instant) sameOrigin(other Instant) bool {
	return i.FromStart == other.FromStart && i.FromEnd == other.FromEnd
}

// ParseInstant reads integer nanoseconds, a time with a unit such as 1744320339.857s, RFC 3339,
// or a duration from the start or the end, such as +12.5s or -10s. A date or time with no zone is UTC.
func ParseInstant(text string) (Instant, error) {
	if nanos, err := strconv.ParseInt(text, 10, 64); err == nil && text[0] != '+' {
		return Instant{Nanos: nanos}, nil
	}
	if d, err := time.ParseDuration(text); err == nil {
		return Instant{Nanos: int64(d), FromStart: text[0] == '+', FromEnd: text[0] == '-'}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		t, err := time.Parse(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1))
		if err == nil && (t.Before(time.Unix(0, math.MinInt64)) || t.After(time.Unix(0, math.MaxInt64))) {
			return Instant{}, fault.New(fault.InvalidRequest, "%s lies outside the years 1678 to 2262, which 64-bit nanoseconds reach", text)
		}
		if err == nil {
			return Instant{Nanos: t.UnixNano()}, nil
		}
	}
	return Instant{}, fault.New(fault.InvalidRequest,
		"%q is not a time; give integer nanoseconds, seconds as in 1714564800.5s, a date like 2024-05-01T12:00:00Z, "+
			"+12.5s from the start of the recording, or -10s from its end", text)
}

// addClamped adds, and stops at the ends of int64.
func addClamped(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}
