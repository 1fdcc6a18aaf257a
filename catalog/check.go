package catalog

import (
	"slices"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/filter"
)

// checkWithoutFiles finds the faults of a query that no file could mend. Where there are
// files, planning finds them, and can say more.
func (q Query) checkWithoutFiles() error {
	if q.Where != "" {
		if _, err := filter.Parse(q.Where); err != nil {
			return err
		}
	}
	if err := q.SchemaMode.check(); err != nil {
		return err
	}
	switch {
	case q.TimeUnit != "" && slices.Contains([]string{"log", "publish", "row"}, q.Time):
		return fault.New(fault.InvalidRequest, "--time-unit is for a clock that is a field, which --time %s is not", q.Time)
	case q.Start != nil && q.End != nil && q.Start.FromStart == q.End.FromStart && q.Start.Nanos > q.End.Nanos:
		return fault.New(fault.InvalidRequest, "the window starts at %d, after its end at %d", q.Start.Nanos, q.End.Nanos)
	}
	return new(columns).addMeta(new(core.Plan), &q)
}

func (m SchemaMode) check() error {
	if m == "" || m == Strict || m == Union {
		return nil
	}
	_, refusals := m.fieldsOf(nil)
	return refusals[0]
}
