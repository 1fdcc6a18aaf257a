// Package timeofday reads a time of day from text, as a table has it beside a date.
package timeofday

import (
	"strings"
	"time"
)

// [time.Parse] takes a fraction after the seconds of any of them.
var layouts = [...]string{
	"15:4:5", "3:4:5 PM", "3:4:5 pm", "3:4:5PM", "3:4:5pm", "15:04", "3:04 PM", "3:04 pm", "3:04PM", "3:04pm",
	"15:04:05Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04:05 Z07:00", "15:04:05 Z0700", "15:04:05 UTC", "15:04:05 GMT",
	"15.04.05", "15-04-05",
}

var plainSpelling = strings.NewReplacer("\u202f", " ", "\u00a0", " ", "a.m.", "am", "p.m.", "pm", "A.M.", "AM", "P.M.", "PM")

// A Parser is fastest on text of one spelling. It is not safe for concurrent use.
type Parser struct{ layout int }

// Parse returns the time since midnight in UTC. A zone may make that negative, or more than a day.
func (p *Parser) Parse(text string) (time.Duration, bool) {
	if text = strings.TrimSpace(text); strings.HasSuffix(text, ".") || strings.ContainsAny(text, "\u202f\u00a0") {
		text = plainSpelling.Replace(text)
	}
	for range layouts {
		if t, err := time.Parse(layouts[p.layout], text); err == nil {
			return t.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)), true
		}
		p.layout = (p.layout + 1) % len(layouts)
	}
	return 0, false
}
