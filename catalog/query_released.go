package catalog

import (
	"time"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/asof"
	"github.com/unspool/unspool/internal/op/order"
)

// This file keeps the operators' flags that have fields of their own in a Query.

// A Join adds a struct column with another topic's latest row at or before each row; see
// docs/timeline.md.
type Join struct {
	// Name is the column's.
	Name string
	// Topic is a topic of the sources, or the file name of a table among them. If there is
	// none of that name and Fields is nil, it may be TOPIC:FIELD,FIELD.
	Topic string
	// Fields are dotted paths. Nil is every field.
	Fields []string
}

// ParseJoin reads [NAME=]TOPIC[:FIELD,FIELD]. The fields stay in Topic, since only the
// sources can tell whether a colon is part of its name.
func ParseJoin(text string) (Join, error) {
	j, err := asof.Parse(text)
	return Join{Name: j.Column, Topic: j.Topic}, err
}

// typedFlags returns With, Tolerance and Order as the values of their flags.
func (q Query) typedFlags() (op.Values, error) {
	if q.Order != "" && q.Order != core.StoredOrder && q.Order != core.TimeOrder {
		return nil, fault.New(fault.InvalidRequest, "the order is %q; it must be %s or %s", q.Order, core.StoredOrder, core.TimeOrder)
	}
	values := op.Values{order.Flag: {q.Order == core.TimeOrder}}
	for _, j := range q.With {
		values[asof.WithFlag] = append(values[asof.WithFlag], asof.Join{Column: j.Name, Topic: j.Topic, Fields: j.Fields})
	}
	if q.Tolerance != nil {
		values[asof.ToleranceFlag] = []any{*q.Tolerance}
	}
	return values, nil
}

// toleranceInDoubt returns a warning if the tolerance is far below the period of any sensor.
func (q Query) toleranceInDoubt() *fault.Error {
	if q.Tolerance == nil || *q.Tolerance <= 0 || *q.Tolerance >= int64(10*time.Microsecond) {
		return nil
	}
	return fault.New(fault.AssumedClock,
		"--tolerance %d is in nanoseconds, so hardly a row will match; for seconds write %[1]ds, and for milliseconds %[1]dms", *q.Tolerance)
}
