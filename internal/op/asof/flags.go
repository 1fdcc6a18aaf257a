package asof

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
)

// The names of the flags. Their values are a [Join] and an int64.
const (
	WithFlag      = "with"
	ToleranceFlag = "tolerance"
)

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: WithFlag, Placeholder: "NAME=TOPIC[:FIELDS]", Repeatable: true,
		Help:  "add a column NAME with that topic's latest row at or before each row; repeatable",
		Parse: func(text string) (any, error) { return Parse(text) },
	}, {
		Name: ToleranceFlag, Placeholder: "duration", Help: "how much earlier a joined row may be, as 50ms (default any)",
		Parse: parseTolerance,
	}},
	New:       func() op.Operator { return new(Join) },
	FromFlags: fromFlags,
}

// Parse reads NAME=TOPIC or NAME=TOPIC:FIELD,FIELD. The fields stay in Topic, since only the
// sources can tell whether a colon is part of its name.
func Parse(text string) (Join, error) {
	column, topic, _ := strings.Cut(text, "=")
	j := Join{Column: strings.TrimSpace(column), Topic: strings.TrimSpace(topic)}
	if j.Column == "" || j.Topic == "" {
		return j, fault.New(fault.InvalidRequest, "%q is not NAME=TOPIC or NAME=TOPIC:FIELDS, as in fix=/gps:latitude,longitude", text)
	}
	return j, nil
}

func parseTolerance(text string) (any, error) {
	nanos, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		var d time.Duration
		d, err = time.ParseDuration(text)
		nanos = int64(d)
	}
	if err != nil || nanos < 0 {
		return nil, errors.New("it must be integer nanoseconds or a duration such as 50ms, and not negative")
	}
	return nanos, nil
}

func fromFlags(v op.Values) (all []op.Operator, _ error) {
	joins, tolerance := op.All[Join](v, WithFlag), op.Last[int64](v, ToleranceFlag)
	switch {
	case tolerance != nil && len(joins) == 0:
		return nil, errors.New("--tolerance is for a join; add --with NAME=TOPIC")
	case tolerance != nil && *tolerance < 0:
		return nil, errors.New("the tolerance is negative; it is how much earlier the joined row may be")
	}
	for _, j := range joins {
		if j.Column == "" || j.Topic == "" {
			return nil, errors.New("a join needs a name and a topic")
		}
		j.Tolerance = tolerance
		all = append(all, j)
	}
	return all, nil
}
