// Package rosdefs finds the definitions of ROS message types that a log lacks, in whole or
// in part: in a folder of .msg files, then in the log's other channels, then in the ROS 2
// installations on AMENT_PREFIX_PATH, then among the built-in layouts of the standard types.
// For ROS 1, the md5 sum that the log states decides among them.
//
// A decoder that uses it declares the option [Option], of kind sdk.PathOption, and passes
// its value to [NewFinder]. The errors name that option as the remedy.
package rosdefs

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/internal/msgdef"
)

// Option is the name of the option whose value is the folder of definitions.
const Option = "definitions"

const remedy = "name the folder with the .msg files that it was recorded with, by --option " + Option + "=DIR"

// ErrUnknown is in the error for a type that is defined nowhere.
var ErrUnknown = errors.New("there is no definition")

// A Finder looks up types. It is safe for concurrent use.
type Finder struct {
	limits   scan.Limits
	prefixes []string
	// folder is nil if none was given.
	folder func() (*folder, error)
	log    func() logIndex
}

// NewFinder returns a finder that looks beneath dir first, unless that is empty.
func NewFinder(dir string, limits scan.Limits) (*Finder, error) {
	f := &Finder{limits: limits.OrDefault(), prefixes: filepath.SplitList(os.Getenv("AMENT_PREFIX_PATH")), log: func() logIndex { return nil }}
	if dir == "" {
		return f, nil
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fault.New(fault.InvalidRequest, "option %s is %q, and there is no such folder", Option, dir)
	}
	f.folder = sync.OnceValues(func() (*folder, error) { return indexFolder(dir) })
	return f, nil
}

// Find returns the ROS 2 type of that name. A few standard types differ between releases of
// ROS 2, and only for those does it draw on sample, the topic's first payloads, which may
// be nil. Each need only be valid until the next.
func (f *Finder) Find(typeName string, sample iter.Seq[[]byte]) (*Type, error) {
	return f.assemble(Stored{TypeName: typeName}, sample)
}

// Check takes the outcome of parsing the ROS 2 definition that a log does store. That stands,
// unless the finder's folder has the type, and that fits more of the sample.
func (f *Finder) Check(typeName string, stored codec.Type, storedErr error, sample iter.Seq[[]byte]) (*Type, error) {
	var own *Type
	if storedErr == nil {
		own = f.own(typeName, stored)
	}
	return f.preferFolder(Stored{TypeName: typeName}, own, storedErr, sample)
}

// Resolve returns the type of a channel of ROS 1 or ROS 2, whose definition may be whole,
// incomplete or empty. It takes the outcome of parsing that, and is otherwise as
// [Finder.Find] and [Finder.Check] are.
func (f *Finder) Resolve(stored Stored, parsed codec.Type, parseErr error, sample iter.Seq[[]byte]) (*Type, error) {
	switch {
	case errors.Is(parseErr, fault.LimitExceeded):
		return f.preferFolder(stored, nil, parseErr, sample)
	case stored.isBlank():
		return f.resolveBlank(stored, parsed, parseErr, sample)
	case parseErr == nil:
		return f.preferFolder(stored, f.own(stored.TypeName, parsed), nil, sample)
	case isCommonToActions(stored.TypeName):
		return f.Find(stored.TypeName, sample)
	}
	completed, err := f.complete(stored, sample)
	if err != nil && stored.Encoding == "ros2idl" {
		err = parseErr // It was tried as .msg text only since rosbag2 mixes the two.
	}
	return f.preferFolder(stored, completed, err, sample)
}

// isCommonToActions holds for the types of an action's status and cancel topics, under whose
// names rosbag2 may store the text of the action.
func isCommonToActions(typeName string) bool {
	pkg, base := msgdef.SplitName(typeName)
	return pkg == "action_msgs" && (base == "GoalStatusArray" || base == "CancelGoal_Event")
}

// resolveBlank takes a type that is defined nowhere for one without fields, whose definition
// is blank too.
func (f *Finder) resolveBlank(stored Stored, parsed codec.Type, parseErr error, sample iter.Seq[[]byte]) (*Type, error) {
	found, err := f.complete(stored, sample)
	isROS1 := stored.generation() == ros1
	switch {
	case err == nil || parseErr != nil:
		return found, err
	case isROS1 && startsWithData(sample), !isROS1 && !errors.Is(err, ErrUnknown):
		return nil, err
	}
	empty := f.own(stored.TypeName, parsed)
	empty.advice = fmt.Sprintf("the log's definition of %s is empty; if it is missing, %s", stored.TypeName, remedy)
	if empty.assumedEmpty = !isROS1; empty.assumedEmpty {
		empty.assume("the log's definition of %.200s is empty, but its messages hold a value, so the definition may be missing", stored.TypeName)
	}
	return empty, nil
}

func startsWithData(sample iter.Seq[[]byte]) bool {
	if sample != nil {
		for payload := range sample {
			return len(payload) > 0
		}
	}
	return false
}

func (f *Finder) complete(stored Stored, sample iter.Seq[[]byte]) (*Type, error) {
	if stored.generation() == ros1 {
		return f.confirm(stored, sample)
	}
	return f.assemble(stored, sample)
}

// assemble returns the way to complete a definition that fits most of the sample.
func (f *Finder) assemble(stored Stored, sample iter.Seq[[]byte]) (*Type, error) {
	var distinct []*Type
	var failure error
	for t, err := range f.candidates(stored) {
		switch {
		case err != nil && f.isInFolder(stored) && distinct == nil:
			return nil, err
		case err != nil:
			failure = cmp.Or(failure, err)
		case !slices.ContainsFunc(distinct, func(other *Type) bool { return column.EqualSchemas(other.Schema(), t.Schema()) }):
			distinct = append(distinct, t)
		}
	}
	if distinct == nil {
		return nil, failure
	}
	return bestFit(distinct, sample), nil
}

func (f *Finder) own(typeName string, parsed codec.Type) *Type {
	advice := fmt.Sprintf("if the log's own definition of %s is wrong, %s", typeName, remedy)
	return &Type{Type: parsed, Volatile: f.folder != nil, advice: advice}
}

// preferFolder returns the type that the log's text gave, or that in the folder if it fits better.
func (f *Finder) preferFolder(stored Stored, own *Type, ownErr error, sample iter.Seq[[]byte]) (*Type, error) {
	var candidates []*Type
	if ownErr == nil {
		candidates = append(candidates, own)
	}
	if stored.Definition = ""; f.isInFolder(stored) {
		given, err := f.complete(stored, sample)
		if err == nil {
			candidates = append(candidates, given)
		} else if ownErr != nil {
			return nil, err
		}
	}
	if candidates != nil {
		best := bestFit(candidates, sample)
		best.Volatile = best.Volatile || f.folder != nil
		return best, nil
	}
	failure := fault.From(ownErr, fault.UnsupportedEncoding)
	if failure.Kind == fault.UnsupportedEncoding && !strings.Contains(failure.Message, remedy) {
		failure.Message += "; to replace the log's own definition, " + remedy
	}
	return nil, failure
}

func (f *Finder) isInFolder(stored Stored) bool {
	if f.folder == nil {
		return false
	}
	folder, err := f.folder()
	return err != nil || slices.ContainsFunc(filesOf(stored.TypeName), func(n fileName) bool { return folder.paths(n, stored.generation()) != nil })
}
