package catalog

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
)

type unit struct {
	name      string
	perSecond float64
	spellings []string
}

var units = []unit{
	{"ns", 1e9, []string{"nanoseconds", "nanosecond", "nanosecs", "nanosec", "nanos", "nano", "nsecs", "nsec", "ns"}},
	{"us", 1e6, []string{"microseconds", "microsecond", "microsecs", "microsec", "micros", "micro", "µsec", "μsec", "usecs", "usec", "us", "µs", "μs"}},
	{"ms", 1e3, []string{"milliseconds", "millisecond", "millisecs", "millisec", "millis", "milli", "msecs", "msec", "ms"}},
	{"s", 1, []string{"seconds", "second", "secs", "sec", "s"}},
}

func unitNamed(name string) unit {
	return units[slices.IndexFunc(units, func(u unit) bool { return u.name == name })]
}

// splitUnit takes a unit off a column's name, as in "Time [ns]", "time_us" or
// "TimeMS", and returns the rest in lower case.
func splitUnit(name string) (stem, unitName string) {
	name = strings.ToLower(strings.TrimSpace(name))
	bare := strings.TrimRight(name, " )]}>")
	if strings.Contains(bare, "sec") {
		bare = splitPrefix().ReplaceAllString(bare, "$1$2")
	}
	for _, u := range units {
		for _, spelling := range u.spellings {
			joined, found := strings.CutSuffix(bare, spelling)
			stem := strings.TrimRight(joined, " _-./([{<")
			// Without a separator, "times" and "status" would have units.
			if found && (stem != joined || spelling != "s" && (stem == "" || slices.Contains(usualNames, stem))) {
				return strings.TrimSuffix(stem, " in"), u.name
			}
		}
	}
	return name, ""
}

var (
	splitPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(nano|micro|milli)[ _-](sec)`) })
	camelHump   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\p{Ll})(\p{Lu})`) })
)

// wordsOf returns the words of a name in lower case.
func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(camelHump().ReplaceAllString(name, "$1 $2")), func(r rune) bool { return !unicode.IsLetter(r) })
}

// unitInName also finds a unit that is not at the end, as in "ms since boot", or that only a
// capital sets off, as in "uptimeMs".
func unitInName(name string) string {
	if _, unit := splitUnit(name); unit != "" {
		return unit
	}
	words := wordsOf(name)
	for _, u := range units {
		for i, word := range words {
			// Elsewhere in a name, "us" and "s" are more likely a country and a possessive.
			if slices.Contains(u.spellings, word) && word != "s" && (word != "us" || i == len(words)-1) {
				return u.name
			}
		}
	}
	return ""
}

// The years 2000 to 2100, in seconds.
const firstEpoch, lastEpoch = 946_684_800, 4_102_444_800

func isEpoch(v, perSecond float64) bool { return v/perSecond >= firstEpoch && v/perSecond <= lastEpoch }

// epochUnit returns the unit in which all values are dates of this century.
func epochUnit(sample []float64) (unit, bool) {
	for _, u := range units {
		if len(sample) > 0 && isEpoch(slices.Min(sample), u.perSecond) && isEpoch(slices.Max(sample), u.perSecond) {
			return u, true
		}
	}
	return unit{}, false
}

// usualStep returns the median of the steps forward, or 0 if there is none.
func usualStep(sample []float64) float64 {
	var steps []float64
	for i := 1; i < len(sample); i++ {
		if sample[i] > sample[i-1] {
			steps = append(steps, sample[i]-sample[i-1])
		}
	}
	if slices.Sort(steps); steps == nil {
		return 0
	}
	return steps[len(steps)/2]
}

// mayBeUptime reports whether dates in a unit could as well be the time since boot in a finer
// one: 21 minutes in microseconds are 2009 in seconds. Rows at 8 kHz would then seem to be
// 125 s apart, an interval that no one chooses.
func mayBeUptime(sample []float64, u unit) bool {
	if u.name == "ns" || !allWhole(sample) {
		return false
	}
	const year2015, year2040, minute, hour = 1_420_070_400, 2_208_988_800, 60, 3600
	first, step := sample[0]/u.perSecond, usualStep(sample)/u.perSecond
	isOneOf := func(intervals ...float64) bool {
		return slices.ContainsFunc(intervals, func(interval float64) bool { return math.Abs(step/interval-1) < 0.01 })
	}
	switch {
	case step >= 200:
		return !isOneOf(5*minute, 10*minute, 15*minute, 30*minute, hour, 2*hour, 3*hour, 6*hour, 12*hour, 24*hour, 7*24*hour)
	case first > year2040:
		return true
	case step > 0 && step < 2, isOneOf(minute, 2*minute, 3*minute):
		return false
	case first < year2015:
		return true
	}
	// Events come at any interval, and only a sensor keeps an odd one up.
	return step > 15 && !isOneOf(20, 30, 90) && isSteady(sample, step*u.perSecond)
}

// isSteady reports whether at least two steps, and three in four, are within a fifth of the usual one.
func isSteady(sample []float64, usual float64) bool {
	near := 0
	for i := 1; i < len(sample); i++ {
		if math.Abs((sample[i]-sample[i-1])/usual-1) <= 0.2 {
			near++
		}
	}
	return near >= 2 && 4*near >= 3*(len(sample)-1)
}

func allWhole(sample []float64) bool {
	return !slices.ContainsFunc(sample, func(v float64) bool { return !isWhole(v) })
}

// guessUnit sets a field clock's unit from the size of its first values.
func (c *Catalog) guessUnit(ctx context.Context, p *topicFile, levels []arrow.Field) error {
	if slices.ContainsFunc(levels[:len(levels)-1], func(f arrow.Field) bool { return f.Type.ID() != arrow.STRUCT }) {
		return nil
	}
	path := p.timestamp.Field.Path
	sample, err := c.sampleNumbers(ctx, p, path)
	if err != nil {
		return err
	}
	if u, ok := epochUnit(sample); ok {
		if p.timestamp.Unit = u.name; mayBeUptime(sample, u) {
			p.assumed = fault.New(fault.AssumedClock, "%s is taken as a date in the unit %s, but may be the time since boot in a finer one; --time-unit s, ms, us or ns sets it",
				path, u.name).AtField(path)
		}
		return nil
	}
	isSmall := !slices.ContainsFunc(sample, func(v float64) bool { return math.Abs(v) > lastEpoch })
	if p.timestamp.Unit = "s"; arrow.IsInteger(levels[len(levels)-1].Type.ID()) || !isSmall {
		p.timestamp.Unit = "ns"
		if p.topic.Rows == nil || *p.topic.Rows > 0 {
			p.assumed = fault.New(fault.AssumedClock, "the unit of %s is unknown, and is taken as nanoseconds; --time-unit s, ms, us or ns sets it", path).AtField(path)
		}
	} else if namesLongUnit(levels[len(levels)-1].Name) {
		p.assumed = fault.New(fault.AssumedClock, "%s is taken as seconds, since no longer unit can be a clock's; --time-unit s silences this", path).AtField(path)
	} else if areSerialDates(levels[len(levels)-1].Name, sample) {
		p.assumed = fault.New(fault.AssumedClock, "%s is taken as seconds, but looks like a spreadsheet's dates, which count days; export it as dates, or silence this with --time-unit s", path).AtField(path)
	} else if step := usualStep(sample); step >= 10 && allWhole(sample) {
		p.assumed = fault.New(fault.AssumedClock, "%s is taken as seconds, but moves in whole steps of %.0f, as a finer unit would; --time-unit s, ms, us or ns sets it", path, step).AtField(path)
	}
	return nil
}

// areSerialDates reports whether values look like days since 1900. Seconds of the day
// have the same size, so it also takes "date" in the name, or steps that as seconds would
// be well under a millisecond, or recent years in steps that no sample rate has.
func areSerialDates(name string, sample []float64) bool {
	const year1954, year2000, year2050, year2119, oneMinute, threeHours = 20_000, 36_526, 54_789, 80_000, 0.0007, 0.125
	if len(sample) == 0 || slices.Min(sample) < year1954 || slices.Max(sample) > year2119 {
		return false
	}
	first, last := slices.Min(sample), slices.Max(sample)
	step := (last - first) / float64(max(len(sample)-1, 1))
	words := wordsOf(name)
	if slices.Contains(words, "date") || slices.Contains(words, "datetime") || step > 0 && step < oneMinute {
		return true
	}
	wholeMillis := !slices.ContainsFunc(sample, func(v float64) bool { return math.Abs(v*1e3-math.Round(v*1e3)) > 1e-4 })
	return first >= year2000 && last <= year2050 && (!wholeMillis || step == 0 || step >= threeHours)
}

// namesLongUnit reports whether a name ends in a unit above seconds, as "Time [min]" does.
func namesLongUnit(name string) bool {
	words := wordsOf(name)
	return len(words) > 0 && slices.Contains([]string{"min", "mins", "minute", "minutes", "h", "hr", "hrs", "hour", "hours", "day", "days"}, words[len(words)-1])
}
