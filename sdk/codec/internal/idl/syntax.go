package idl

import (
	"strings"
	"unique"
)

// A scope is a module or a struct: a set of names within another.
type scope struct {
	name     string
	parent   *scope
	children map[string]*scope
	// declared has every declaration of the scope's own name. Concatenated files
	// repeat some.
	declared []*declaration
	// annotations are a module's, from where it was last opened.
	annotations annotations
}

func (s *scope) child(name string) *scope {
	if s.children[name] == nil {
		if s.children == nil {
			s.children = map[string]*scope{}
		}
		s.children[name] = &scope{name: name, parent: s}
	}
	return s.children[name]
}

// find returns what a name means in s, looking outwards, or nil.
func (s *scope) find(name scopedName) *scope {
	if name[0] == "" && len(name) > 1 {
		for s.parent != nil {
			s = s.parent
		}
		name = name[1:]
	}
	for ; s != nil; s = s.parent {
		found := s
		for _, part := range name {
			if found = found.children[part]; found == nil {
				break
			}
		}
		if found != nil && found.declared != nil {
			return found
		}
	}
	return nil
}

// A scopedName is the parts of a::b::c. The first is empty in ::a::b.
type scopedName []string

func (n scopedName) String() string { return strings.Join(n, "::") }

// A declaration gives a name its meaning. Names in it are resolved only when it
// is used, since ros2idl puts a type before those it depends on.
type declaration struct {
	keyword     string
	in          *scope
	line        int
	position    int // of a constant, among the tokens
	annotations annotations
	// hashesIDs is set by @autoid, on the type or on a module around it.
	hashesIDs bool
	// spelling is equal for declarations that are written alike.
	spelling unique.Handle[string]

	// base is a struct's parent, if any, what a typedef stands for, or a constant's type.
	base    *typeSpec
	members []member
	value   []token // of a constant, the body of an enum, or all of a union after its name
}

func spell(tokens []token) unique.Handle[string] {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(t.text)
		text.WriteByte(' ')
	}
	return unique.Make(text.String())
}

type member struct {
	name        string
	spec        typeSpec
	annotations annotations
}

// A typeSpec is a type as it is written. One of its first four fields is set.
type typeSpec struct {
	primitive   string // as ROS 2 names it
	name        scopedName
	sequenceOf  *typeSpec
	unsupported string

	dimensions [][]token
	line       int
}

// annotations holds each annotation's arguments, by its name in lower case.
type annotations map[string][]token

// argument returns the text of an annotation's last argument token.
func (a annotations) argument(name string) string {
	if tokens := a[name]; len(tokens) > 0 {
		return strings.ToLower(tokens[len(tokens)-1].text)
	}
	return ""
}

// value returns an annotation's only argument, which may be written "value = 1".
func (a annotations) value(name string) []token {
	tokens := a[name]
	if len(tokens) > 2 && tokens[1].text == "=" {
		return tokens[2:]
	}
	return tokens
}

// isSet reports whether an annotation is present and not turned off.
func (a annotations) isSet(name string) bool {
	_, present := a[name]
	return present && a.argument(name) != "false"
}

// isMarked reports whether a type has the given extensibility, in any spelling.
func (a annotations) isMarked(kind string) bool {
	return a.isSet(kind) || strings.TrimSuffix(a.argument("extensibility"), "_extensibility") == kind
}
