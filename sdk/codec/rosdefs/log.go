package rosdefs

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/unspool/unspool/sdk/codec/internal/msgdef"
)

// Stored is what a log says about the type of one channel.
type Stored struct {
	TypeName, Definition string
	// Encoding is the definition's, as MCAP names it: ros1msg, ros2msg or ros2idl. Any
	// other is taken for ROS 2's, since rosbag2 calls some "unknown".
	Encoding string
	// MD5 is the sum by which ROS 1 tells the versions of a type apart, if the log has it.
	MD5 string
}

func (s Stored) generation() *generation {
	if s.Encoding == "ros1msg" {
		return ros1
	}
	return ros2
}

// isBlank holds for a missing definition, and for that of a message without fields.
func (s Stored) isBlank() bool { return strings.Trim(s.Definition, " \t\r\n\x00\ufeff") == "" }

// WithLog returns a finder that also draws on the definitions of a log's channels. It goes
// through them at most once, and only if one is incomplete.
func (f *Finder) WithLog(channels iter.Seq[Stored]) *Finder {
	with := *f
	with.log = sync.OnceValue(func() logIndex { return indexLog(channels) })
	return &with
}

// A logIndex has the versions of each file that a log's definitions were joined from.
type logIndex map[loggedFile][]loggedText

type loggedFile struct {
	*generation
	fileName
}

// A loggedText is one version of a file.
type loggedText struct {
	text string
	// definition holds the files that were stored with it, so that their versions match.
	definition map[fileName]string
}

// maxVersions bounds the versions of one type that are tried.
const maxVersions = 8

func indexLog(channels iter.Seq[Stored]) logIndex {
	index, seen := logIndex{}, map[Stored]bool{}
	for c := range channels {
		if seen[c] || c.Encoding == "ros2idl" {
			continue
		}
		seen[c] = true
		files := map[fileName]string{}
		for typeName, text := range msgdef.Files(c.TypeName, c.Definition) {
			pkg, base := msgdef.SplitName(typeName)
			name := fileName{pkg, kindOf(text), base}
			if name.kind != "msg" {
				name.base, _, _ = strings.Cut(base, "_")
			}
			files[name] = text
			key := loggedFile{c.generation(), name}
			// A connection's own type counts again, since the types within it may differ.
			isKnown := typeName != c.TypeName && slices.ContainsFunc(index[key], func(t loggedText) bool { return t.text == text })
			if !isKnown && len(index[key]) < maxVersions {
				index[key] = append(index[key], loggedText{text, files})
			}
		}
	}
	return index
}
