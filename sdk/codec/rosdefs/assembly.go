package rosdefs

import (
	"fmt"
	"iter"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk/codec/internal/msgdef"
	"github.com/unspool/unspool/sdk/codec/internal/packed"
)

// An assembly is one way to complete a definition.
type assembly struct {
	*Finder
	Stored
	ros *generation

	release string
	// useFolder and useLog say where to look. Within the log, preferred comes first.
	useFolder, useLog bool
	preferred         map[fileName]string

	// What the look-ups met: the first file on disk, a text in the log, a built-in layout,
	// one that another release has otherwise, and the last type that was nowhere.
	firstFile                    string
	usedLog, usedBuiltIn, varies bool
	missing                      string
}

// candidates yields the outcome of each way to complete a definition, the likeliest first.
func (f *Finder) candidates(stored Stored) iter.Seq2[*Type, error] {
	ros := stored.generation()
	first := assembly{Finder: f, Stored: stored, ros: ros, useFolder: f.folder != nil, useLog: true}
	return func(yield func(*Type, error) bool) {
		for queue := []assembly{first}; len(queue) > 0; queue = queue[1:] {
			a := queue[0]
			if !yield(a.build()) {
				return
			}
			queue = append(queue, a.alternatives(queue[0])...)
		}
	}
}

// alternatives returns the assemblies that could give another result than a, which has been
// built from start. Each is reached in one way: the folder, the log and the release change
// in that order.
func (a *assembly) alternatives(start assembly) (others []assembly) {
	if a.release != "" {
		return nil
	}
	vary := func(change func(*assembly)) {
		other := start
		change(&other)
		others = append(others, other)
	}
	if a.varies {
		for _, release := range a.ros.releases[1:] {
			vary(func(o *assembly) { o.release = release })
		}
	}
	if !a.useLog || a.preferred != nil {
		return others
	}
	if names := filesOf(a.TypeName); a.usedLog && names != nil {
		for _, version := range a.log()[loggedFile{a.ros, names[0]}] {
			vary(func(o *assembly) { o.preferred = version.definition })
		}
		vary(func(o *assembly) { o.useLog = false })
	}
	// Only a sum can show that the folder is wrong where something else is right.
	if a.useFolder && a.ros == ros1 && a.sum() != "" {
		vary(func(o *assembly) { o.useFolder = false })
	}
	return others
}

func (a *assembly) build() (*Type, error) {
	text := a.Definition
	if a.isBlank() {
		var found bool
		var err error
		if text, found, err = a.lookUp(a.TypeName); err != nil {
			return nil, err
		} else if !found {
			return nil, fault.New(fault.UnsupportedEncoding, "%w of %.200s in the log, installed or built in; %s", ErrUnknown, a.TypeName, a.remedies())
		}
	}
	root, md5, err := msgdef.Complete(a.ros.version, a.TypeName, []byte(text), a.limits, a.lookUp)
	switch {
	case err != nil && a.missing != "":
		if a.ros == ros2 {
			a.missing = strings.Replace(a.missing, "/", "/msg/", 1)
		}
		return nil, fault.New(fault.UnsupportedEncoding, "the log stores no definition of %.200s, a part of %.200s that is not built in or installed; %s",
			a.missing, a.TypeName, a.remedies())
	case err != nil && a.firstFile != "":
		failure := fault.From(err, fault.UnsupportedEncoding)
		return nil, fault.New(failure.Kind, "%s (%s)", failure.Message, a.origin())
	case err != nil:
		return nil, err
	}
	t := &Type{Volatile: a.firstFile != "", origin: a.origin(), md5: md5, usesBuiltIn: a.usedBuiltIn}
	t.advice = fmt.Sprintf("the definition of %s is %s, and may be of another version; %s", a.TypeName, t.origin, remedy)
	if a.ros == ros1 {
		t.Type = packed.ROS1(root, a.limits)
	} else {
		t.Type = packed.CDR(root, a.limits)
	}
	return t, nil
}

func (a *assembly) remedies() string {
	if a.ros == ros1 {
		return remedy
	}
	return remedy + ", or source its workspace so that AMENT_PREFIX_PATH leads to them"
}

func (a *assembly) origin() string {
	origin := "from the log"
	switch {
	case a.firstFile != "":
		origin = "from " + a.firstFile
	case a.usedLog:
		origin = "from another channel"
	case a.usedBuiltIn:
		origin = "built in"
	default:
		return origin
	}
	if !a.isBlank() {
		return "partly " + origin
	}
	return origin
}
