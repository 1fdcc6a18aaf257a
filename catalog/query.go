package catalog

import (
	"cmp"
	"slices"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/expr"
)

// A Query selects rows and fields of one topic. The zero value is all of the only one.
type Query struct {
	Topic string
	// Fields and Exclude are dotted paths. Nil Fields is every field.
	Fields, Exclude []string
	// Start and End are both included, and may be nil.
	Start, End *Instant
	// Time is the clock: "log", "publish", "row", a field, or the sum of two, as in
	// "sec+nsec". By default it is log time, or a table's time column.
	Time string
	// TimeUnit is that of a field: "s", "ms", "us" or "ns". By default it follows from
	// the field's name or the size of its values.
	TimeUnit string
	// TimeOffset is added to every time, in nanoseconds.
	TimeOffset int64
	// Rows are the row numbers to keep of each file.
	Rows scan.Mask
	// Where keeps only the rows of which it is true; see docs/filters.md.
	Where string
	// Limit, if not nil, is the most rows.
	Limit *uint64
	// Tail, if not nil, keeps only that many rows at the end of the result. Limit applies after it.
	Tail *uint64
	// Meta names metadata columns to add after the fields; see [core.MetaFields]. Where may
	// name them too.
	Meta       []string
	SchemaMode SchemaMode
	// Order is [core.StoredOrder] by default. Limit applies after it.
	Order core.Order
	// With adds columns from other topics. Tolerance, if not nil, is how many nanoseconds
	// earlier their rows may be.
	With      []Join
	Tolerance *int64
	// Flags has the text of any other operator's flags, by name without dashes, as
	// `unspool read --help` lists them. A flag that takes no value has "true".
	Flags map[string][]string
	// OmitKeys leaves the columns of key=value folders out unless they are named. It is
	// for an output that keeps those folders, where readers would find each twice.
	OmitKeys bool
}

// Validate finds the faults that a query has whatever the files are. [Catalog.Plan] finds them
// too, and can say more.
func (q Query) Validate() error {
	if _, err := q.operators(); err != nil {
		return err
	}
	if q.Where != "" {
		if err := expr.Check(q.Where); err != nil {
			return err
		}
	}
	if err := cmp.Or(q.SchemaMode.check(), q.checkUnit()); err != nil {
		return err
	}
	switch {
	case q.TimeUnit != "" && slices.Contains([]string{"log", "publish", "row"}, q.Time):
		return fault.New(fault.InvalidRequest, "--time-unit is for a clock that is a field, which --time %s is not", q.Time)
	case q.Start != nil && q.End != nil && q.Start.sameOrigin(*q.End) && q.Start.Nanos > q.End.Nanos:
		return fault.New(fault.InvalidRequest, "the window starts at %d, after its end at %d", q.Start.Nanos, q.End.Nanos)
	}
	return new(columns).addMeta(new(core.Plan), &q)
}

func (q Query) checkUnit() error {
	if q.TimeUnit != "" && !slices.ContainsFunc(units, func(u unit) bool { return u.name == q.TimeUnit }) {
		return fault.New(fault.InvalidRequest, "the time unit is %q; it must be s, ms, us or ns", q.TimeUnit)
	}
	return nil
}

func (m SchemaMode) check() error {
	if m == "" || m == Strict || m == Union {
		return nil
	}
	_, refusals := m.fieldsOf(nil)
	return refusals[0]
}
