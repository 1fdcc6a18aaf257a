package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/operators"
)

// A Step processes the rows after the scan; docs/read-plans.md lists the operators.
type Step struct {
	Op   string          `json:"op"`
	Args json.RawMessage `json:"args,omitempty"`
	// Fields are the stored ones that the operator reads. Those that are not projected are
	// decoded for it, and left out of the result.
	Fields []fieldpath.Path `json:"fields,omitempty"`
	// Inputs are the other topics that the operator reads.
	Inputs []Input `json:"inputs,omitempty"`
}

// An Input is another topic that a step reads. The plan's window, rows, filter and limit do
// not apply to it.
type Input struct {
	TopicID string `json:"topic_id"`
	// Fields are read as those of [Plan.Union] are.
	Fields []Field `json:"fields"`
	// Each of the Partitions serves those of the plan that have its Recording.
	Partitions []Partition `json:"partitions"`
}

// A loadedStep is a step with its operator.
type loadedStep struct {
	Step
	op.Operator
}

type loadedSteps []loadedStep

// loadSteps also checks them.
func (p *Plan) loadSteps() (loaded loadedSteps, _ error) {
	if err := p.checkReleasedSteps(); err != nil {
		return nil, err
	}
	for i, s := range p.AllSteps() {
		operator, err := s.load(loaded.reorder())
		if err == nil && i > 0 && operator.Needs().Reach != nil {
			err = fmt.Errorf("op is %s, which reads around the window, so it must come before all other steps and joins", s.Op)
		}
		if err != nil {
			return nil, fmt.Errorf("steps[%d].%w", i-p.stepsBeforeList(), err)
		}
		loaded = append(loaded, loadedStep{s, operator})
	}
	return loaded, nil
}

func (s Step) load(reordered bool) (op.Operator, error) {
	operator, err := operators.Load(s.Op, s.Args)
	if err != nil {
		return nil, err
	}
	switch topics := len(operator.Needs().Topics); {
	case slices.ContainsFunc(s.Fields, func(p fieldpath.Path) bool { return len(p) == 0 }):
		return nil, errors.New("fields has an empty path")
	case len(s.Inputs) != topics:
		return nil, fmt.Errorf("inputs has %d topics, and %s reads %d", len(s.Inputs), s.Op, topics)
	case topics > 0 && reordered:
		return nil, errors.New("inputs are read by recording, so the step must come before any that reorders rows")
	}
	for i, input := range s.Inputs {
		if err := input.check(); err != nil {
			return nil, fmt.Errorf("inputs[%d].%w", i, err)
		}
	}
	return operator, nil
}

func (steps loadedSteps) any(has func(op.Traits) bool) bool {
	return slices.ContainsFunc(steps, func(s loadedStep) bool { return has(s.Traits()) })
}

func (steps loadedSteps) reorder() bool {
	return steps.any(func(t op.Traits) bool { return t.Reorders })
}

func (steps loadedSteps) inputCount() (n int) {
	for _, s := range steps {
		n += len(s.Inputs)
	}
	return n
}

func (steps loadedSteps) readOnDemand() bool {
	return slices.ContainsFunc(steps, func(s loadedStep) bool {
		return slices.ContainsFunc(s.Needs().Topics, func(t op.Topic) bool { return t.Reach.OnDemand })
	})
}

// useBounds reports whether the steps rely on the times that files give for their splits.
func (steps loadedSteps) useBounds() bool {
	return steps.inputCount() > 0 || steps.ownReach() != nil || steps.any(func(t op.Traits) bool { return t.Reorders || t.NeedsWatermarks })
}

// schemas returns that of the scan, and then that of each step's output.
func (steps loadedSteps) schemas(scanned *arrow.Schema) ([]*arrow.Schema, error) {
	all := []*arrow.Schema{scanned}
	for i, s := range steps {
		var topics []*arrow.Schema
		for _, input := range s.Inputs {
			topics = append(topics, outputSchema(input.fields()))
		}
		schema, err := s.Schema(all[i], topics)
		if err != nil {
			return nil, planFault(fault.From(err, fault.InvalidPlan))
		}
		all = append(all, schema)
	}
	return all, nil
}

func (in Input) check() error {
	switch {
	case in.Fields == nil:
		return errors.New("fields is missing; an empty list reads only row numbers and times")
	case in.Partitions == nil:
		return errors.New("partitions is missing")
	}
	if _, err := arrowFields(in.Fields, 1); err != nil {
		return fmt.Errorf("fields: %w", err)
	}
	for i, p := range in.Partitions {
		err := p.check(&allTime)
		if p.Window != nil || len(p.Keys) > 0 {
			err = errors.New("window and keys do not apply to a step's input; remove them")
		}
		if err != nil {
			return fmt.Errorf("partitions[%d].%w", i, err)
		}
	}
	return nil
}

// fields returns them as a read has them. The plan has been validated.
func (in Input) fields() []arrow.Field {
	fields, _ := arrowFields(in.Fields, 1)
	slices.SortFunc(fields, func(a, b arrow.Field) int { return strings.Compare(a.Name, b.Name) })
	return fields
}

// plan returns the read of some of the input's partitions, in time order.
func (in Input) plan(partitions []Partition, window scan.Window) *Plan {
	return &Plan{
		Version: PlanVersion, TopicID: in.TopicID, Window: &window, Steps: []Step{sortByTime()}, Union: in.Fields,
		Projection: Projection{Fields: appendLeaves([]FieldRef{}, nil, in.fields())}, Partitions: partitions,
	}
}

func appendLeaves(leaves []FieldRef, parent fieldpath.Path, fields []arrow.Field) []FieldRef {
	for _, f := range fields {
		if children := fieldpath.Children(f.Type); len(children) > 0 {
			leaves = appendLeaves(leaves, parent.Child(f.Name), children)
		} else {
			leaves = append(leaves, FieldRef{Path: parent.Child(f.Name)})
		}
	}
	return leaves
}
