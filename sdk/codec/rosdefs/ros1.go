package rosdefs

import (
	"cmp"
	"encoding/hex"
	"iter"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk/codec/internal/msgdef"
)

// The sums that tell nothing: a writer's filler, and that of an empty text.
const (
	zeroSum  = "00000000000000000000000000000000"
	emptySum = "d41d8cd98f00b204e9800998ecf8427e"
)

// sum returns nothing for "*", and for what else a writer puts in place of an md5 sum.
func (s Stored) sum() string {
	sum := strings.ToLower(s.MD5)
	if _, err := hex.DecodeString(sum); err == nil && len(sum) == len(zeroSum) && sum != zeroSum && sum != emptySum {
		return sum
	}
	return ""
}

// confirm completes a ROS 1 definition so that it has the md5 sum that the log states.
func (f *Finder) confirm(stored Stored, sample iter.Seq[[]byte]) (*Type, error) {
	want := stored.sum()
	if want == "" {
		t, err := f.assemble(stored, sample)
		if err == nil && t.usesBuiltIn && t.Schema().NumFields() > 0 {
			t.assume("the log has no whole definition of %.200s, and no md5 sum to confirm the built-in layout that is used", stored.TypeName)
		}
		return t, err
	}
	tries := []Stored{stored}
	if !stored.isBlank() { // With the sum to go by, a broken text can be left aside.
		tries = append(tries, Stored{TypeName: stored.TypeName, Encoding: stored.Encoding})
	}
	var nearest *Type
	var failure error
	for _, try := range tries {
		for t, err := range f.candidates(try) {
			switch {
			case err != nil:
				failure = cmp.Or(failure, err)
			case t.md5 == want:
				t.advice = "the definition of " + stored.TypeName + " has the md5 sum that the log states"
				return t, nil
			case nearest == nil:
				nearest = t
			}
		}
	}
	if nearest == nil {
		return nil, failure
	}
	const mismatch = "the definition of %.200s %s has the md5 sum %s, and the log states %s, so it is of another version"
	if !nearest.Volatile {
		return nil, fault.New(fault.UnsupportedEncoding, "the log has no whole definition: "+mismatch+"; %s",
			stored.TypeName, "that is "+nearest.origin, nearest.md5, want, remedy)
	}
	// The folder was asked for, and a new constant is enough to change a sum.
	nearest.assume(mismatch+", whose fields may differ", stored.TypeName, nearest.origin, nearest.md5, want)
	return nearest, nil
}

// actionlibTypes are the messages that a ROS 1 build makes of Name.action, by what follows
// Name. Each is a part of that file, or has fields in which Name is a "*".
var actionlibTypes = []struct {
	ending string
	part   int
	fields string
}{
	{ending: "ActionGoal", fields: "header:Header goal_id:actionlib_msgs/GoalID goal:*Goal"},
	{ending: "ActionResult", fields: "header:Header status:actionlib_msgs/GoalStatus result:*Result"},
	{ending: "ActionFeedback", fields: "header:Header status:actionlib_msgs/GoalStatus feedback:*Feedback"},
	{ending: "Goal", part: 0},
	{ending: "Result", part: 1},
	{ending: "Feedback", part: 2},
}

// fromActionFile finds a type that a ROS 1 source tree has no .msg file for.
func (a *assembly) fromActionFile(name fileName) (text string, found bool, _ error) {
	for _, t := range actionlibTypes {
		action, ok := strings.CutSuffix(name.base, t.ending)
		if !ok {
			continue
		}
		text, _, err := a.fromFolder(fileName{name.pkg, "action", action})
		switch parts := msgdef.Parts(text); {
		case err != nil:
			return "", false, err
		case len(parts) != 3:
		case t.fields == "":
			return parts[t.part], true, nil
		default:
			return spellOut(strings.Fields(strings.ReplaceAll(t.fields, "*", action))), true, nil
		}
	}
	return "", false, nil
}
