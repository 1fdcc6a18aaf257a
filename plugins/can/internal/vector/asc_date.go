package vector

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// datePattern matches "Tue Nov 14 10:13:20.123 pm 2023". The weekday is in the writer's language.
var datePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\S+)\s+(\d\d?)\s+(\d\d?):(\d\d?):(\d\d?)(?:\.(\d{1,9}))?\s*([ap]m)?\s+(\d{4})$`)
})

// parseDate returns a header's date in nanoseconds. It names no zone, and is taken as UTC.
func parseDate(text string) (int64, bool) {
	// The ä of März is one byte in Windows-1252, and two in UTF-8.
	parts := datePattern().FindStringSubmatch(strings.ToLower(strings.ToValidUTF8(text, "ä")))
	if parts == nil {
		return 0, false
	}
	field := func(digits string) int {
		n, _ := strconv.Atoi(digits) // The pattern has checked them.
		return n
	}
	hour, fraction, half := field(parts[3]), parts[6], parts[7]
	switch {
	case half == "am" && hour == 12:
		hour = 0
	case half == "pm" && hour < 12:
		hour += 12
	}
	nanos := field((fraction + "000000000")[:9])
	if half == "" && len(fraction) < 3 {
		nanos = field(fraction) * 1e6 // python-can writes 50 ms as ".50".
	}
	return unixNanos(field(parts[8]), month(parts[1]), field(parts[2]), hour, field(parts[4]), field(parts[5]), nanos)
}

// month returns the number of a month in English or German, the languages of Vector's tools, or 0.
func month(name string) int {
	for i, spellings := range [...]string{
		"jan", "feb", "mar mär mrz mae", "apr", "may mai", "jun", "jul", "aug", "sep", "oct okt", "nov", "dec dez",
	} {
		for spelling := range strings.FieldsSeq(spellings) {
			if strings.HasPrefix(name, spelling) {
				return i + 1
			}
		}
	}
	return 0
}

// unixNanos converts a date in UTC, if it exists and fits.
func unixNanos(year, month, day, hour, minute, second, nanos int) (int64, bool) {
	t := time.Date(year, time.Month(month), day, hour, minute, second, nanos, time.UTC)
	if year < 1678 || year > 2261 || int(t.Month()) != month || t.Day() != day || t.Minute() != minute {
		return 0, false
	}
	return t.UnixNano(), true
}
