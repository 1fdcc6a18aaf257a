package core

import (
	"context"
	"math"
	"reflect"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// A surveyedInput has the partitions of a step's input, pinned and bounded, by recording.
type surveyedInput struct {
	reach      op.Reach
	recordings map[string][]piece
	// mayLoseRows is set if a partition that has rows might give none.
	mayLoseRows bool
}

// surveyInputs returns those of all steps, in order.
func (e *execution) surveyInputs(ctx context.Context) (all []surveyedInput, _ error) {
	for _, s := range e.steps {
		for i, topic := range s.Needs().Topics {
			recordings, err := e.surveyInput(ctx, s.Inputs[i])
			if err != nil {
				return nil, err
			}
			all = append(all, surveyedInput{topic.Reach, recordings, e.options.OnDamage == SkipDamage})
		}
	}
	return all, nil
}

func (e *execution) surveyInput(ctx context.Context, in Input) (map[string][]piece, error) {
	// A table that serves many recordings is opened once.
	var distinct []Partition
	places := make([]int, len(in.Partitions))
	for i, p := range in.Partitions {
		if p.Recording = ""; i == 0 || !reflect.DeepEqual(p, distinct[len(distinct)-1]) {
			distinct = append(distinct, p)
		}
		places[i] = len(distinct) - 1
	}
	other, err := newExecution(ctx, in.plan(distinct, allTime), e.opener, e.options)
	if err != nil {
		return nil, err
	}
	surveys, recordings := other.survey(ctx, math.MaxInt64), map[string][]piece{}
	for i, p := range in.Partitions {
		found := surveys[places[i]]
		if found.err != nil {
			return nil, found.err
		}
		whole := found.pieces[0]
		whole.Recording = p.Recording
		recordings[p.Recording] = append(recordings[p.Recording], whole)
	}
	return recordings, nil
}

// stepsFor returns the plan's steps with only those partitions of their inputs that the pieces
// can reach. Otherwise each slice of a long recording would name and open all of its files.
func (p *Plan) stepsFor(main []piece, inputs []surveyedInput) []Step {
	var recordings []string
	spans := map[string]scan.Window{}
	for _, piece := range main {
		span, seen := spans[piece.Recording]
		if !seen {
			span, recordings = noTime, append(recordings, piece.Recording)
		}
		spans[piece.Recording] = span.Hull(piece.span)
	}
	steps := p.AllSteps()
	for _, s := range steps {
		for i := range s.Inputs {
			s.Inputs[i].Partitions = []Partition{}
			for _, recording := range recordings {
				s.Inputs[i].Partitions = append(s.Inputs[i].Partitions, inputs[0].reachedFrom(recording, spans[recording])...)
			}
			inputs = inputs[1:]
		}
	}
	return steps
}

func (s surveyedInput) reachedFrom(recording string, span scan.Window) (reached []Partition) {
	window, others := s.reach.Around(span), s.recordings[recording]
	for _, p := range others {
		if p.timed && !s.mayLoseRows {
			window = s.reach.Narrow(window, span, p.span)
		}
	}
	for i, p := range others {
		// The last may grow, which its pin allows. One that is passed over has a warning to give.
		if i == len(others)-1 || p.passedOver || p.span != noTime && p.span.Overlaps(window) {
			reached = append(reached, p.Partition)
		}
	}
	return reached
}
