package query

import (
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/util/flagvalue"
)

// typedSetting returns the setting of an operator's flag that has a field of its own in
// [catalog.Query], as these three had before there were operators.
func typedSetting(q *catalog.Query, flag op.Flag) (s Setting, ok bool) {
	switch flag.Name {
	case "order":
		orders := map[string]core.Order{"stored": core.StoredOrder, "time": core.TimeOrder}
		s = Setting{syncKey: "Order", target: &q.Order, Value: flagvalue.Choice(&q.Order, orders)}
		s.followValue = func() (any, bool) { return q.Order, q.Order != "" && q.Order != core.StoredOrder }
	case "with":
		s = Setting{syncKey: "With", target: &q.With, Value: flagvalue.Value{Parse: func(text string) error {
			j, err := catalog.ParseJoin(text)
			q.With = append(q.With, j)
			return err
		}}}
		s.followValue = func() (any, bool) { return q.With, len(q.With) > 0 }
	case "tolerance":
		s = Setting{syncKey: "Tolerance", target: &q.Tolerance, Value: flagvalue.Value{Parse: func(text string) error {
			if _, err := flag.Parse(text); err != nil {
				return err
			}
			q.Tolerance = new(int64)
			return offset(q.Tolerance).Set(text)
		}}}
		s.followValue = func() (any, bool) {
			if q.Tolerance == nil {
				return nil, false
			}
			return time.Duration(*q.Tolerance), true
		}
	}
	return s, s.target != nil
}
