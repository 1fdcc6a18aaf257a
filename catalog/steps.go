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

// Steps returns those that a plan for the query will have. Their inputs have only a TopicID,
// which is the topic as the query names it.
func (q Query) Steps() ([]core.Step, error) {
	all, err := q.operators()
	steps := each.Map(all, stepOf)
	for i, operator := range all {
		steps[i].Inputs = each.Map(operator.Needs().Topics, func(t op.Topic) core.Input { return core.Input{TopicID: t.Name} })
	}
	return steps, err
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

func stepOf(operator op.Operator) core.Step {
	args, _ := json.Marshal(operator) // The conformance check sees to that.
	return core.Step{Op: operator.Name(), Args: args}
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
	// selected is nil unless fields has more than was selected.
	selected []fieldpath.Path
}

// setSteps gives a plan its steps, once each operator has accepted the columns that reach it.
func setSteps(plan *core.Plan, q boundQuery, scanned []arrow.Field, inputs []input) (err error) {
	var steps []core.Step
	schema := op.SchemaOf(scanned)
	for i, operator := range q.operators {
		own := inputs[:len(operator.Needs().Topics)]
		inputs = inputs[len(own):]
		if trimmer, ok := operator.(op.Trimmer); ok {
			operator = trimmer.Trimmed(own[0].selected)
		}
		step := stepOf(operator)
		var topics []*arrow.Schema
		for _, in := range own {
			step.Inputs, topics = append(step.Inputs, in.Input), append(topics, op.SchemaOf(in.fields))
		}
		step.Fields = q.stored[i]
		steps = append(steps, step)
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
