package csv

import (
	"bytes"
	"time"
)

// timeOfDay returns the time since midnight.
func (p *dateParser) timeOfDay(d *date) (time.Duration, bool) {
	var hour, minute, second, digits int
	between := byte(':')
	if countDigits(p.rest) == 6 {
		v, _ := p.number(6)
		hour, minute, second = v/10000, v/100%100, v%100
	} else {
		if hour, digits = p.number(2); digits == 0 {
			return 0, false
		}
		if between = p.take(":-._"); between == 0 {
			return 0, false
		}
		if minute, digits = p.number(2); digits == 0 {
			return 0, false
		}
		if len(p.rest) == 0 || p.rest[0] != between {
			t, ok := p.halfOfDay(hour, time.Duration(minute)*time.Minute)
			return t, ok && between == ':' && minute < 60
		}
		p.rest = p.rest[1:]
		if second, digits = p.number(2); digits == 0 {
			return 0, false
		}
	}
	d.mayBeName = d.mayBeName || between != ':'
	fraction, ok := p.fraction(between)
	t, valid := p.halfOfDay(hour, time.Duration(minute*60+second)*time.Second+fraction)
	return t, ok && valid && minute < 60 && second <= 60
}

// fraction also takes milliseconds or finer as a fourth part, as in 14:30:00:327. They must be
// padded, since :27 may be 27 ms or a frame's number.
func (p *dateParser) fraction(between byte) (time.Duration, bool) {
	if len(p.rest) > 0 && (p.rest[0] == ':' || p.rest[0] == '_' || p.rest[0] == '-' && between == '-') {
		if n := countDigits(p.rest[1:]); n != 3 && n != 6 && n != 9 {
			return 0, true
		}
		p.rest = p.rest[1:]
	} else if !p.skip(".,") {
		return 0, true
	}
	v, digits := p.number(9)
	if digits == 0 {
		return 0, false
	}
	if extra := countDigits(p.rest); extra > 0 {
		v, p.rest = v+int(p.rest[0]-'0')/5, p.rest[extra:]
	}
	return time.Duration(v) * time.Duration(smallPowers[9-digits]), true
}

// halfOfDay reads AM or PM, if one follows, and adds up the time.
func (p *dateParser) halfOfDay(hour int, sinceHour time.Duration) (time.Duration, bool) {
	p.skipBlanks()
	ok := hour < 24 && sinceHour < time.Hour+time.Second
	if p.skipWord("am") || p.skipText("a.m.") {
		hour, ok = hour%12, ok && hour <= 12
	} else if p.skipWord("pm") || p.skipText("p.m.") {
		hour, ok = hour%12+12, ok && hour <= 12
	}
	return time.Duration(hour)*time.Hour + sinceHour, ok
}

// zone takes no names but those of UTC: the others mean several zones each.
func (p *dateParser) zone() (offset time.Duration, ok bool) {
	p.skipBlanks()
	if len(p.rest) == 0 || p.skipText("z[utc]") || p.skipWord("z") {
		return 0, true
	}
	if (p.skipWord("utc") || p.skipWord("gmt")) && len(p.rest) == 0 {
		return 0, true
	}
	sign := time.Duration(1)
	if p.skip("-") {
		sign = -1
	} else if !p.skip("+") {
		return 0, false
	}
	hours, digits := p.number(2)
	p.skip(":")
	minutes, _ := p.number(2)
	p.skipZoneName()
	return sign * time.Duration(hours*60+minutes) * time.Minute, digits > 0 && hours < 24 && minutes < 60
}

// skipZoneName passes what Go, JavaScript and Java print after an offset: CEST, (Central
// European Summer Time) or [Europe/Berlin].
func (p *dateParser) skipZoneName() {
	p.skipBlanks()
	if name := p.letters(); len(name) >= 3 {
		p.rest = p.rest[len(name):]
	} else if p.skipText("(") && bytes.HasSuffix(p.rest, []byte(")")) || p.skipText("[") && bytes.HasSuffix(p.rest, []byte("]")) {
		p.rest = nil
	}
}
