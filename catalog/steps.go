package catalog

import (
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/operators"
	"github.com/unspool/unspool/internal/util/each"
)

// Steps returns those that a plan for the query will have, without their inputs.
func (q Query) Steps() ([]core.Step, error) {
	all, err := q.operators()
	return stepsOf(all), err
}

func (q Query) operators() ([]op.Operator, error) {
	values, err := q.typedFlags()
	if err != nil {
		return nil, err
	}
	if q.Where != "" {
		values["where"] = []any{q.Where}
	}
	return operators.FromFlags(q.Flags, values)
}

func stepsOf(all []op.Operator) []core.Step {
	return each.Map(all, func(operator op.Operator) core.Step {
		args, _ := json.Marshal(operator) // The conformance check sees to that.
		return core.Step{Op: operator.Name(), Args: args}
	})
}

// needsOf returns what all of the operators need, in order.
func needsOf(all []op.Operator) (needs op.Needs) {
	for _, operator := range all {
		own := operator.Needs()
		needs.Fields, needs.Topics = append(needs.Fields, own.Fields...), append(needs.Topics, own.Topics...)
	}
	return needs
}

// An input is a planned topic of a step, and its fields.
type input struct {
	core.Input
	fields []arrow.Field
}

// setSteps gives a plan its steps, once each operator has accepted the columns that reach it.
func setSteps(plan *core.Plan, q boundQuery, scanned []arrow.Field, inputs []input) (err error) {
	steps, schema := stepsOf(q.operators), op.SchemaOf(scanned)
	for i, operator := range q.operators {
		steps[i].Fields = q.stored[i]
		var topics []*arrow.Schema
		for range operator.Needs().Topics {
			steps[i].Inputs, topics = append(steps[i].Inputs, inputs[0].Input), append(topics, op.SchemaOf(inputs[0].fields))
			inputs = inputs[1:]
		}
		if schema, err = operator.Schema(schema, topics); err != nil {
			return fault.From(err, fault.InvalidRequest)
		}
	}
	plan.SetSteps(steps)
	return nil
}

// scanned returns the columns that reach the first step, given the paths that are decoded.
func (c columns) scanned(paths []fieldpath.Path) []arrow.Field {
	return slices.Concat(fieldpath.Select(paths...).Apply(slices.Concat(c.stored, c.keys)), c.meta)
}
