package json

import (
	"time"
	"unsafe"
)

// parseTime reads an RFC 3339 time as nanoseconds. It allows a space for the T, and takes
// a time without a zone as UTC. It refuses what nanoseconds cannot hold exactly.
func parseTime(text []byte) (nanos int64, ok bool) {
	const seconds, maxFraction = len("2006-01-02T15:04:05"), len(".999999999")
	if len(text) < seconds || text[4] != '-' || text[13] != ':' {
		return 0, false
	}
	end := seconds
	if end < len(text) && (text[end] == '.' || text[end] == ',') {
		_, end = readDigits(text, end+1, 0)
	}
	layouts := [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05"}
	if text[10] == ' ' {
		layouts = [...]string{"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07", time.DateTime}
	}
	layout := layouts[0]
	switch len(text) - end {
	case len("+0100"):
		layout = layouts[1]
	case len("+01"): // As DuckDB and PostgreSQL write it.
		layout = layouts[2]
	case 0:
		layout = layouts[3]
	}
	t, err := time.Parse(layout, unsafe.String(&text[0], len(text)))
	return t.UnixNano(), err == nil && end-seconds <= maxFraction && 1678 <= t.Year() && t.Year() <= 2261
}
