package layout

import (
	"errors"
	"fmt"
	"math"

	"github.com/unspool/unspool/sdk/codec/cstruct"
)

// A clock reads the log time of a record.
type clock struct {
	field    cstruct.Number
	structAt int
	// unit is in nanoseconds, which can hold from least to limit of it.
	unit, least, limit int64
}

func newClock(s *cstruct.Struct, structAt int, path, unitName string) (clock, error) {
	if path == "" {
		return clock{}, errors.New("name the field that has the time, here or in each topic")
	}
	field, err := s.Number(path)
	if err != nil {
		return clock{}, err
	}
	unit, ok := map[string]int64{"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}[unitName]
	if !ok {
		return clock{}, fmt.Errorf("time_unit must be s, ms, us or ns, not %q", unitName)
	}
	c := clock{*field, structAt, unit, 0, math.MaxInt64 / unit}
	// A uint64_t that is too large reads as negative.
	if field.IsSigned() {
		c.least = -c.limit
	}
	return c, nil
}

// read returns nanoseconds, and whether they can hold the time.
func (c *clock) read(record []byte) (int64, bool) {
	if !c.field.IsFloat() {
		return c.scale(c.field.Int(record[c.structAt:]))
	}
	// The parts are scaled apart, since a double cannot count nanoseconds since 1970.
	whole, fraction := math.Modf(c.field.Float(record[c.structAt:]))
	return int64(whole)*c.unit + int64(math.Round(fraction*float64(c.unit))), math.Abs(whole) < float64(c.limit)
}

func (c *clock) scale(n int64) (int64, bool) { return n * c.unit, c.least <= n && n <= c.limit }
