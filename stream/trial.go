package stream

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op/operators"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/registry"
)

// checkQuery refuses a query that is wrong whatever files come, or that has a step which
// cannot take the rows a few at a time.
func (s *Stream) checkQuery() error {
	if err := s.config.Query.Validate(); err != nil {
		return err
	}
	steps, _ := s.config.Query.Steps() // It is valid.
	for _, step := range steps {
		operator, err := operators.Load(step.Op, step.Args)
		if err != nil {
			return fault.From(err, fault.InvalidRequest)
		}
		if !operator.Traits().Stateless || len(operator.Needs().Topics) > 0 {
			return fault.New(fault.InvalidRequest,
				"a follower cannot use %s, since its result depends on rows that may still be written; use `unspool read` once the recording has ended", operators.GivenFlags(operator, s.config.Query.Flags))
		}
	}
	return nil
}

// tryQuery refuses a query that does not fit the files whose rows are passed over. It settles
// nothing, and those files need not agree: it is enough that the query fits the newest, or
// their union.
func (s *Stream) tryQuery(ctx context.Context, polled []*candidate) error {
	if len(polled) == 0 {
		return nil
	}
	newest := slices.MaxFunc(polled, func(a, b *candidate) int { return a.fingerprint.Modified.Compare(b.fingerprint.Modified) })
	q := s.config.Query
	err := s.tryOn(ctx, q, []*candidate{newest})
	if !slices.ContainsFunc([]error{fault.InvalidRequest, fault.FieldNotInFile, fault.UnsupportedTimestamp, fault.UnsupportedCapability},
		func(kind error) bool { return errors.Is(err, kind) }) {
		return ctx.Err()
	}
	if q.SchemaMode = catalog.Union; len(polled) > 1 && s.tryOn(ctx, q, polled) == nil {
		return nil
	}
	return err
}

func (s *Stream) tryOn(ctx context.Context, q catalog.Query, polled []*candidate) error {
	view := s.registry.Through(each.Map(polled, func(c *candidate) *registry.Stretch { return c.stretch })...)
	files, err := s.openCatalog(ctx, view, polled, func(*fault.Error) {})
	if err != nil {
		return err
	}
	plan, err := files.Plan(ctx, q)
	if err == nil {
		_, err = schemaOf(ctx, plan, view)
	}
	return err
}

// schemaOf executes a plan for no rows.
func schemaOf(ctx context.Context, plan *core.Plan, view *registry.Registry) (*arrow.Schema, error) {
	trial := *plan
	trial.Partitions, trial.Limit = plan.Partitions[:min(1, len(plan.Partitions))], new(uint64)
	result, err := core.Execute(ctx, &trial, view, core.Options{Workers: 1, OnDamage: core.SkipDamage, OnWarning: func(*fault.Error) {}})
	if err != nil {
		return nil, err
	}
	result.Close()
	return result.Schema(), nil
}
