package layout

import (
	"errors"
	"fmt"
	"math"

	"github.com/unspool/unspool/sdk/codec/cstruct"
)

// A clock reads the log time of a record.
type clock struct {
	field    *cstruct.Number
	structAt int
	// unit is in nanoseconds, and limit is the most of them that a time can count.
	unit, limit int64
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
	return clock{field, structAt, unit, math.MaxInt64 / unit}, nil
}

// read returns nanoseconds, and whether they can hold the time.
func (c *clock) read(record []byte) (int64, bool) {
	if !c.field.IsFloat() {
		n := c.field.Int(record[c.structAt:])
		return n * c.unit, -c.limit <= n && n <= c.limit
	}
	// The parts are scaled apart, since a double cannot count nanoseconds since 1970.
	whole, fraction := math.Modf(c.field.Float(record[c.structAt:]))
	return int64(whole)*c.unit + int64(math.Round(fraction*float64(c.unit))), math.Abs(whole) < float64(c.limit)
}
