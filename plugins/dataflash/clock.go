package dataflash

import (
	"encoding/binary"
	"math"
	"strings"
	"time"
)

// A stamp is where a message has the time since boot. Without one, unit is zero.
type stamp struct {
	offset int
	wide   bool
	unit   time.Duration
	// foreign is set if the time may be a sensor's own.
	foreign bool
}

func stampOf(name string, fields []field) stamp {
	at, unit := 0, time.Microsecond
	switch {
	case len(fields) == 0:
		return stamp{}
	case fields[0].name == "TimeUS", name == "TIME" && fields[0].name == "StartTime": // PX4's sdlog2 has the latter.
	case name == "GPS" || name == "GPS2": // Their TimeMS is the time of the GPS week.
		at, unit = indexOf(fields, "T"), time.Millisecond
	case fields[0].name == "TimeMS":
		unit = time.Millisecond
	default:
		return stamp{}
	}
	if at < 0 || strings.IndexByte("IiQq", fields[at].letter) < 0 {
		return stamp{}
	}
	return stamp{fields[at].offset, fields[at].size == 8, unit, strings.HasPrefix(name, "ACC") || strings.HasPrefix(name, "GYR")}
}

// A clock has the time of the latest message. One without a stamp takes that of the one before.
type clock struct {
	Now int64
	// Micros is set once a message has had microseconds.
	Micros bool
}

func (c *clock) advance(l *layout, body []byte) {
	s := &l.stamp
	if s.unit == 0 {
		return
	}
	ticks := uint64(binary.LittleEndian.Uint32(body[s.offset:]))
	if s.wide {
		ticks = binary.LittleEndian.Uint64(body[s.offset:])
	}
	switch now := int64(ticks) * int64(s.unit); {
	case ticks > math.MaxInt64/uint64(s.unit): // It is no time.
	case s.unit == time.Microsecond:
		c.Now, c.Micros = now, true
	case !c.Micros || !s.foreign && now >= c.Now:
		c.Now = now
	}
}
