package catalog

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
)

// withFraction looks for the column that has the fraction of a clock's whole seconds. If
// there is no clock yet, it looks for both.
func (c *Catalog) withFraction(ctx context.Context, p *topicFile, clock tableClock) (tableClock, error) {
	fields := p.topic.Schema.Fields()
	for i, f := range fields {
		if clock.Field != nil && !slices.Equal(clock.Field, []string{f.Name}) || !isNumber(f.Type) {
			continue
		}
		if i == 0 && len(fields) > 1 && arrow.IsInteger(f.Type.ID()) && arrow.IsInteger(fields[1].Type.ID()) && unnamed().MatchString(fields[1].Name) {
			return c.withUnnamedFraction(ctx, p, clock)
		}
		stem, unit := splitUnit(f.Name)
		if clock.Field == nil && (unit != "s" || !isStampName(stem)) || unit != "s" && unit != "" {
			continue
		}
		for _, other := range fields {
			otherStem, otherUnit := splitUnit(other.Name)
			switch {
			case otherUnit == "" || otherUnit == "s" || otherStem != stem && (otherStem != "" || clock.Field == nil):
			case isNumber(other.Type):
				return c.withNamedFraction(ctx, p, clock, sumOf(f.Name, other.Name, otherUnit))
			case other.Type.ID() == arrow.STRING && clock.Field != nil:
				clock.doubt = fault.New(fault.AssumedClock, "%s holds text, so it is not added to %s as a fraction; mend the column, or silence this with --time-unit s",
					other.Name, f.Name).AtField(fieldpath.Path{other.Name})
			}
		}
	}
	return clock, nil
}

// flattenedStamp finds the columns that an export made of a struct, as "header.stamp.sec"
// and "header.stamp.nanosec" are of header.stamp.
func flattenedStamp(fields []arrow.Field, name string) (tableClock, bool) {
	var seconds, fraction, fractionUnit string
	for _, f := range fields {
		switch stem, unit := splitUnit(f.Name); {
		case !strings.EqualFold(stem, name) || !isNumber(f.Type) || !strings.HasPrefix(f.Name, name+"."):
		case unit == "s":
			seconds = f.Name
		default:
			fraction, fractionUnit = f.Name, unit
		}
	}
	return sumOf(seconds, fraction, fractionUnit), seconds != "" && fractionUnit != ""
}

// unnamed matches what readers of tables call a column without a header.
var unnamed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(column|_c|f)?\d+$`) })

// isStampName reports whether a name without its unit is that of a point in time.
func isStampName(stem string) bool {
	words := wordsOf(stem)
	return len(words) == 0 || slices.Contains(usualNames, words[len(words)-1]) || slices.Contains([]string{"tv", "ts", "clock", "epoch", "unix"}, words[len(words)-1])
}

// withNamedFraction returns the sum unless the values show that the second column is no
// fraction, as when it is the same time in another unit.
func (c *Catalog) withNamedFraction(ctx context.Context, p *topicFile, alone, sum tableClock) (tableClock, error) {
	s, err := c.sampleStamps(ctx, p, sum)
	_, unit := splitUnit(sum.Field[0])
	switch {
	case err != nil || !s.fits || unit == "" && !isEpoch(s.seconds, 1):
		return alone, err
	case s.rows > 0 && s.seconds == 0 && alone.Field != nil:
		sum.doubt = doubtOfSum(sum)
	}
	return sum, nil
}

// withUnnamedFraction has only the values of the first two columns to go by. Nanoseconds
// are large, rise within a second and fall at the next. In a ROS header, text follows them.
func (c *Catalog) withUnnamedFraction(ctx context.Context, p *topicFile, alone tableClock) (tableClock, error) {
	fields := p.topic.Schema.Fields()
	sum := sumOf(fields[0].Name, fields[1].Name, "ns")
	s, err := c.sampleStamps(ctx, p, sum)
	if err != nil || !s.fits || s.rows == 0 || s.seconds > lastEpoch {
		return alone, err
	}
	// Stamps of several sources come a little out of order.
	ordered := 10*s.backwards <= s.rows
	large, wraps := s.largest >= 1e6, s.rises > 0 && s.wraps > 0 && ordered
	likeHeader := len(fields) > 2 && fields[2].Type.ID() == arrow.STRING
	switch {
	case large && (wraps || likeHeader && ordered && s.rises+s.wraps > 0):
		return sum, nil
	case alone.Field == nil:
	case large && likeHeader:
		sum.doubt = doubtOfSum(sum)
		return sum, nil
	case wraps || large && ordered || likeHeader && s.largest == 0:
		alone.doubt = fault.New(fault.AssumedClock, "%s is taken as whole seconds, but %s may be their fraction; --time %q adds it as nanoseconds, and --time-unit s silences this",
			fields[0].Name, sum.plus, sum).AtField(alone.Field)
	}
	return alone, nil
}

func doubtOfSum(sum tableClock) *fault.Error {
	return fault.New(fault.AssumedClock, "%s is taken as the fraction of the seconds in %s; --time %q silences this, and --time FIELD names another clock",
		sum.plus, sum.Field[0], sum).AtField(sum.plus)
}

// stamps summarizes the first rows of a column of seconds and one of their fraction.
type stamps struct {
	// fits is set if all seconds are whole, and all fractions less than a second.
	fits bool
	rows int
	// seconds and fraction are the last row's, and largest is the largest fraction.
	seconds, fraction, largest float64
	// These count steps: forward within a second, into a later one with a smaller fraction, and back.
	rises, wraps, backwards int
}

func (c *Catalog) sampleStamps(ctx context.Context, p *topicFile, sum tableClock) (stamps, error) {
	const enough = 1024
	s, perSecond := stamps{fits: true}, unitNamed(sum.plusUnit).perSecond
	err := c.sampleRows(ctx, p, []fieldpath.Path{sum.Field, sum.plus}, func(row []string) bool {
		seconds, hasSeconds := finiteNumber(row[0])
		if fraction, hasFraction := finiteNumber(row[1]); hasSeconds && hasFraction {
			s.fits = isWhole(seconds) && fraction >= 0 && fraction < perSecond
			s.add(seconds, fraction)
		}
		return !s.fits || s.rows == enough || s.wraps > 2
	})
	return s, err
}

func (s *stamps) add(seconds, fraction float64) {
	switch {
	case s.rows == 0:
	case seconds < s.seconds || seconds == s.seconds && fraction < s.fraction:
		s.backwards++
	case fraction < s.fraction:
		s.wraps++
	case seconds == s.seconds && fraction > s.fraction:
		s.rises++
	}
	s.rows, s.seconds, s.fraction, s.largest = s.rows+1, seconds, fraction, max(s.largest, fraction)
}

func isWhole(v float64) bool { return v == math.Trunc(v) }
