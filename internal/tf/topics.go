// Package tf finds the pose of one coordinate frame in another, from the transforms of a
// recording and by tf2's rules; see docs/transforms.md.
//
// An operator keeps [Topics] among its arguments, and asks a [Lookup] for its rows' poses.
// A [Survey] describes the tree of frames.
package tf

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
)

// TopicsFlag names the transform topics. The kind of --pose declares it, for all operators.
var TopicsFlag = op.Flag{
	Name: "tf-topics", Placeholder: "TOPIC,TOPIC", Repeatable: true,
	Help: `the topics with transforms; one named like tf_static holds for all time (default /tf,/tf_static)`,
	Parse: func(text string) (any, error) {
		names := strings.Split(text, ",")
		for i, name := range names {
			if names[i] = strings.TrimSpace(name); names[i] == "" {
				return nil, errors.New("it must be a list of topics, such as /robot/tf,/robot/tf_static")
			}
		}
		return Topics(names), nil
	},
}

// Topics are the names of the transform topics. None stands for the usual ones, until Bind.
type Topics []string

var usualTopics = Topics{"/tf", "/tf_static", "tf", "tf_static"}

// TopicsFrom returns those that [TopicsFlag] names.
func TopicsFrom(v op.Values) (topics Topics) {
	for _, name := range slices.Concat(op.All[Topics](v, TopicsFlag.Name)...) {
		if !slices.Contains(topics, name) {
			topics = append(topics, name)
		}
	}
	return topics
}

// Bind returns the topics to read, given those that the sources have.
func (t Topics) Bind(available []string) (Topics, error) {
	if len(t) > 0 {
		return t, nil
	}
	found := slices.DeleteFunc(slices.Clone(usualTopics), func(name string) bool { return !slices.Contains(available, name) })
	if len(found) == 0 {
		return nil, fault.New(fault.TopicNotInFile,
			"the sources have no /tf or /tf_static; name the topics with transforms in --tf-topics, which `unspool topics` helps to find")
	}
	return found, nil
}

// Needs returns an operator's [op.Needs.Topics]. The reach has no limit, since a static
// transform may be logged anywhere, and so may the neighbours of a slow edge.
func (t Topics) Needs() (needs []op.Topic) {
	optional := len(t) == 0
	if optional {
		t = usualTopics
	}
	for _, name := range t {
		needs = append(needs, op.Topic{
			Flag: "--" + TopicsFlag.Name, Column: name, Name: name, Optional: optional, Clock: op.OwnClock,
			Reach: op.Reach{Before: op.Unbounded, After: op.Unbounded, OnDemand: true},
		})
	}
	return needs
}

// Check refuses topics whose fields are not those of transforms. It is for an operator's Schema.
func (t Topics) Check(schemas []*arrow.Schema) error {
	for i, schema := range schemas[:min(len(t), len(schemas))] {
		if err := checkShape(t[i], schema); err != nil {
			return err
		}
	}
	return nil
}

// isStatic leaves out the namespace: /static_camera/tf moves.
func isStatic(topic string) bool {
	return strings.Contains(strings.ToLower(path.Base(topic)), "static")
}

// frameName drops the slash that ROS 1 once put first.
func frameName(name string) string { return strings.TrimPrefix(name, "/") }
