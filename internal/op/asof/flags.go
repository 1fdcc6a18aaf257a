package asof

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/timeline"
)

// The names of the flags. Their values are a [Join] and an int64.
const (
	WithFlag      = "with"
	ToleranceFlag = op.ToleranceFlag
)

const (
	timeFlag   = "with-time"
	offsetFlag = "with-offset"
	// everyFlag resamples the main topic, to which --match and --tolerance then apply too.
	everyFlag = "every"
)

// A setting is a flag's value for the join that makes a column.
type setting[T any] struct {
	column string
	value  T
}

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: WithFlag, Placeholder: "[NAME=]TOPIC[:FIELDS]", Repeatable: true,
		Help:  "add a column with that topic's latest row at or before each row; repeatable",
		Parse: func(text string) (any, error) { return Parse(text) },
	}, {
		Name: ToleranceFlag, Placeholder: "duration", Help: "how far in time a matched row may be, as 50ms (default any)",
		Parse: parseTolerance,
	}, {
		Name: op.MatchFlag, Placeholder: "[NAME=]MODE", Repeatable: true, Parse: parseMatch,
		Help: "how a value is taken at a time: previous (default), nearest or linear; repeatable",
	}, {
		Name: timeFlag, Placeholder: "NAME=CLOCK", Repeatable: true, Parse: parseClock,
		Help: "a join's own clock, as for --time; repeatable",
	}, {
		Name: offsetFlag, Placeholder: "NAME=OFFSET", Repeatable: true, Parse: parseOffset,
		Help: "add this to a join's times, as imu=-30ms; repeatable",
	}},
	New:       func() op.Operator { return new(Join) },
	FromFlags: fromFlags,
}

// Parse reads [NAME=]TOPIC[:FIELD,FIELD]. The fields stay in Topic, since only the
// sources can tell whether a colon is part of its name.
func Parse(text string) (Join, error) {
	column, topic, ok := cutName(text)
	if !strings.Contains(text, "=") {
		column, topic = columnFor(text), text
		ok = column != ""
	}
	j := Join{Column: column, Topic: topic}
	if !ok {
		return j, fault.New(fault.InvalidRequest, "%q is not TOPIC, NAME=TOPIC or NAME=TOPIC:FIELDS, as in fix=/gps:latitude,longitude", text)
	}
	return j, nil
}

// columnFor names a join after its topic, so that a filter needs no quotes: /gps/fix gives gps_fix.
func columnFor(topic string) string {
	topic, _, _ = strings.Cut(topic, ":")
	return strings.Join(strings.FieldsFunc(topic, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "_")
}

func parseNanos(text string) (int64, error) {
	if nanos, err := strconv.ParseInt(text, 10, 64); err == nil {
		return nanos, nil
	}
	d, err := time.ParseDuration(text)
	return int64(d), err
}

func parseTolerance(text string) (any, error) {
	nanos, err := parseNanos(text)
	if err != nil || nanos < 0 {
		return nil, errors.New("it must be integer nanoseconds or a duration such as 50ms, and not negative")
	}
	return nanos, nil
}

// cutName splits NAME=VALUE, and reports whether both are there.
func cutName(text string) (column, value string, ok bool) {
	column, value, _ = strings.Cut(text, "=")
	column, value = strings.TrimSpace(column), strings.TrimSpace(value)
	return column, value, column != "" && value != ""
}

func parseMatch(text string) (any, error) {
	column, value, ok := cutName(text)
	if !ok {
		column, value = "", strings.TrimSpace(text)
	}
	mode, err := timeline.ParseMode(value)
	return op.Match{Column: column, Mode: mode}, err
}

func parseClock(text string) (any, error) {
	column, clock, ok := cutName(text)
	if !ok {
		return nil, errors.New("it must be a join's name and a clock, as in imu=header.stamp")
	}
	return setting[string]{column, clock}, nil
}

func parseOffset(text string) (any, error) {
	column, value, ok := cutName(text)
	nanos, err := parseNanos(value)
	if !ok || err != nil {
		return nil, errors.New("it must be a join's name and integer nanoseconds or a duration, as in imu=-30ms")
	}
	return setting[int64]{column, nanos}, nil
}

func fromFlags(v op.Values) (all []op.Operator, _ error) {
	joins, tolerance := op.All[Join](v, WithFlag), op.Last[int64](v, ToleranceFlag)
	if err := checkFlags(v, joins); err != nil {
		return nil, err
	}
	if tolerance != nil && *tolerance < 0 {
		return nil, errors.New("the tolerance is negative; it is how far in time a matched row may be")
	}
	for _, j := range joins {
		if j.Column == "" || j.Topic == "" {
			return nil, errors.New("a join needs a name and a topic")
		}
		j.Tolerance, j.Match = tolerance, op.ModeOf(v, j.Column)
		j.Clock, j.Offset = settingOf[string](v, timeFlag, j.Column), settingOf[int64](v, offsetFlag, j.Column)
		all = append(all, j)
	}
	return all, nil
}

// settingOf returns the last value that a flag gives a column.
func settingOf[T any](v op.Values, flag, column string) (value T) {
	for _, s := range op.All[setting[T]](v, flag) {
		if s.column == column {
			value = s.value
		}
	}
	return value
}

// checkFlags refuses a flag that would apply to nothing.
func checkFlags(v op.Values, joins []Join) error {
	for _, flag := range []string{ToleranceFlag, op.MatchFlag} {
		if len(v[flag]) > 0 && len(joins) == 0 && len(v[everyFlag]) == 0 {
			return fmt.Errorf("--%s is for a join; add --with NAME=TOPIC, or resample with --every", flag)
		}
	}
	for _, flag := range []string{op.MatchFlag, timeFlag, offsetFlag} {
		for _, value := range v[flag] {
			var column string
			switch value := value.(type) {
			case op.Match:
				column = value.Column
			case setting[string]:
				column = value.column
			case setting[int64]:
				column = value.column
			}
			if column != "" && !slices.ContainsFunc(joins, func(j Join) bool { return j.Column == column }) {
				return fmt.Errorf("--%s: no join is named %q; use the NAME of a --with NAME=TOPIC", flag, column)
			}
		}
	}
	return nil
}
