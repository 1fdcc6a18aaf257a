package core

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/unspool/unspool/internal/op/asof"
	"github.com/unspool/unspool/internal/op/order"
)

// This file keeps the two steps that a plan had keys for before it had a list of them.

// An Order says how a read's rows follow one another.
type Order string

const (
	// StoredOrder is partition by partition, as each file has them. It is the default.
	StoredOrder Order = "stored"
	// TimeOrder is by time over all partitions. Rows of equal time keep their stored order.
	TimeOrder Order = "time"
)

// A Join gives each row of a read the latest row of another topic at or before it, or null.
// Of several at that time it is the last in stored order. The plan's window, rows, filter and
// limit do not apply to the other topic.
type Join struct {
	// Name is that of the new column: a struct of the other row's number, its time and Fields.
	Name    string `json:"name"`
	TopicID string `json:"topic_id"`
	// Tolerance, unless it is nil, is how many nanoseconds earlier the other row may be.
	Tolerance *int64 `json:"tolerance_ns,omitempty"`
	// Fields are read as those of [Plan.Union] are.
	Fields []Field `json:"fields"`
	// Partitions hold the other topic. Each serves those of the plan that have its Recording.
	Partitions []Partition `json:"partitions"`
}

func (j *Join) operator() asof.Join { return asof.Join{Column: j.Name, Tolerance: j.Tolerance} }
func (j *Join) input() Input        { return Input{j.TopicID, j.Fields, j.Partitions} }

// sortByTime is the step that gives rows in time order.
func sortByTime() Step { return Step{Op: order.Kind.Name} }

// AllSteps returns With, Steps and Order as one list, in the order in which they apply. The
// list and each step's Inputs are copies, which the caller may change for [Plan.SetSteps].
func (p *Plan) AllSteps() (all []Step) {
	for _, j := range p.With {
		args, _ := json.Marshal(j.operator()) // It has only text and an integer.
		all = append(all, Step{Op: asof.Kind.Name, Args: args, Inputs: []Input{j.input()}})
	}
	for _, s := range p.Steps {
		s.Inputs = slices.Clone(s.Inputs)
		all = append(all, s)
	}
	if p.Order == TimeOrder {
		all = append(all, sortByTime())
	}
	return all
}

// SetSteps replaces all of the plan's steps. Where With and Order can say the same, it sets
// those, so that earlier releases read the plan.
func (p *Plan) SetSteps(steps []Step) {
	if p.With, p.Steps = nil, nil; p.Order == TimeOrder {
		p.Order = ""
	}
	joins, sorts := steps, len(steps) > 0 && steps[len(steps)-1].Op == order.Kind.Name
	if sorts {
		joins = steps[:len(steps)-1]
	}
	for _, s := range joins {
		j, ok := s.asJoin()
		if !ok {
			p.With, p.Steps = nil, steps
			return
		}
		p.With = append(p.With, j)
	}
	if sorts {
		p.Order = TimeOrder
	}
}

func (s Step) asJoin() (j Join, ok bool) {
	args := json.NewDecoder(bytes.NewReader(s.Args))
	if args.DisallowUnknownFields(); s.Op != asof.Kind.Name || len(s.Inputs) != 1 || len(s.Fields) > 0 || args.Decode(&j) != nil {
		return j, false
	}
	j.TopicID, j.Fields, j.Partitions = s.Inputs[0].TopicID, s.Inputs[0].Fields, s.Inputs[0].Partitions
	return j, true
}

// stepsBeforeList returns where Steps starts in [Plan.AllSteps].
func (p *Plan) stepsBeforeList() int { return len(p.With) }

// joinAt returns the join that a step of [Plan.AllSteps] was made of, or nil.
func (p *Plan) joinAt(step int) *Join {
	if step < len(p.With) {
		return &p.With[step]
	}
	return nil
}

// checkReleasedSteps names a fault by the key that the plan has it under.
func (p *Plan) checkReleasedSteps() error {
	if p.Order != "" && p.Order != StoredOrder && p.Order != TimeOrder {
		return fmt.Errorf("order is %q; it must be %s or %s", p.Order, StoredOrder, TimeOrder)
	}
	for i, j := range p.With {
		if err := cmp.Or(j.operator().Check(), j.input().check()); err != nil {
			return fmt.Errorf("with[%d].%w", i, err)
		}
	}
	return nil
}
