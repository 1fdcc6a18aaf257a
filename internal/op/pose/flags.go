package pose

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/tf"
)

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: name, Placeholder: "NAME=PARENT:CHILD", Repeatable: true,
		Help:  "add a column NAME with the pose of the frame CHILD in PARENT at each row's stamp; repeatable",
		Parse: parse,
	}, tf.TopicsFlag},
	New:       func() op.Operator { return new(Poses) },
	FromFlags: fromFlags,
}

// A frame's name may have a double colon, as Gazebo's do.
var syntax = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^=]+)=((?:[^:]|::)+):((?:[^:]|::)+)$`) })

func parse(text string) (any, error) {
	var c Column
	if parts := syntax().FindStringSubmatch(text); parts != nil {
		c = Column{strings.TrimSpace(parts[1]), strings.TrimSpace(parts[2]), strings.TrimSpace(parts[3])}
	}
	if !c.isWhole() {
		return nil, errors.New("it must be NAME=PARENT:CHILD, as in lidar=map:lidar_link")
	}
	return c, nil
}

func fromFlags(v op.Values) ([]op.Operator, error) {
	columns, topics := op.All[Column](v, name), tf.TopicsFrom(v)
	switch {
	case len(columns) > 0:
		return []op.Operator{Poses{Columns: columns, Topics: topics}}, nil
	case len(topics) > 0 && len(v["frame"]) == 0:
		return nil, errors.New("--tf-topics is for a pose; add --pose NAME=PARENT:CHILD, or --points with --frame")
	}
	return nil, nil
}
