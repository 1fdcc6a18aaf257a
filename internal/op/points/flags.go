package points

import (
	"errors"
	"strings"

	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/tf"
)

const frameFlag = "frame"

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: name, Switch: true, Help: "give a row for each point of a point cloud or a laser scan",
		Parse: func(string) (any, error) { return true, nil },
	}, {
		Name: frameFlag, Placeholder: "name", Help: "with --points, give x, y and z in this coordinate frame, such as map",
		Parse: parseFrame,
	}},
	New:       func() op.Operator { return new(Points) },
	FromFlags: fromFlags,
}

func parseFrame(text string) (any, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, errors.New("it must name a frame, such as map")
	}
	return text, nil
}

func fromFlags(v op.Values) ([]op.Operator, error) {
	switch frame := op.Last[string](v, frameFlag); {
	case len(v[name]) == 0 && frame != nil:
		return nil, errors.New("--frame moves points; add --points, or use --pose NAME=PARENT:CHILD for the pose of a frame")
	case len(v[name]) == 0:
		return nil, nil
	case frame != nil:
		return []op.Operator{Points{Frame: &Frame{Name: *frame, Topics: tf.TopicsFrom(v)}}}, nil
	}
	return []op.Operator{Points{}}, nil
}
