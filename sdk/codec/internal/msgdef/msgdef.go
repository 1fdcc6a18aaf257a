// Package msgdef parses the .msg, .srv and .action text of ROS 1 and ROS 2, as logs
// store it: one type, then those it depends on, each under a "MSG: name" line.
package msgdef

import (
	"slices"
	"strings"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// A Version is a generation of ROS.
type Version int

// The versions differ in a few primitive types and in the size of an empty message.
const (
	ROS1 Version = 1
	ROS2 Version = 2
)

// Parse returns the struct that a definition describes.
func Parse(version Version, typeName string, definition []byte, limits scan.Limits) (*rostype.Type, error) {
	t, _, err := Complete(version, typeName, definition, limits, nil)
	return t, err
}

// A LookUp returns the file that defines a type, whose name is "package/Type".
type LookUp func(typeName string) (text string, found bool, err error)

// Complete is [Parse] for a definition that may lack types, which it gets from lookUp. For
// ROS 1 it also returns the md5 sum of the whole.
func Complete(version Version, typeName string, definition []byte, limits scan.Limits, lookUp LookUp) (_ *rostype.Type, md5 string, _ error) {
	limits = limits.OrDefault()
	text, err := rostype.Text(typeName, definition, limits)
	if err != nil {
		return nil, "", err
	}
	r := resolver{
		version: version, limits: limits, root: typeName, lookUp: lookUp,
		sections: map[name][]section{}, packages: map[string][]string{}, types: map[name]*rostype.Type{}, sums: map[*rostype.Type]string{},
	}
	sections := split(typeName, text)
	if len(sections) > 1 && sections[0].isBlank() {
		switch first := sections[1]; {
		case first.isIDL():
		case headsRoot(first.name, typeName):
			sections = sections[1:]
		case first.label != "MSG":
			return nil, "", first.errorAt(-1, "the text is that of %.200s", first.name)
		}
	}
	for _, s := range sections[1:] {
		r.add(s)
	}
	t, err := r.resolveRoot(sections[0])
	return t, r.sums[t], err
}

// SplitName returns the package and the base name of a type, however it is spelled.
func SplitName(typeName string) (pkg, base string) {
	n := parseName(typeName)
	return n.pkg, n.base
}

// A type's name is read again for each of its fields, so it must stay short.
const longestName = 1024

// A name identifies a type however it is spelled.
type name struct{ pkg, base string }

func (n name) String() string { return strings.TrimPrefix(n.pkg+"/"+n.base, "/") }

func parseName(text string) name {
	parts := strings.Split(strings.ReplaceAll(text, "::", "/"), "/")
	base, scopes := parts[len(parts)-1], parts[:len(parts)-1]
	if n := len(scopes); n > 0 && scopes[n-1] == "dds_" {
		base, scopes = strings.TrimSuffix(base, "_"), scopes[:n-1]
	}
	if n := len(scopes); n > 1 && slices.Contains([]string{"msg", "srv", "action"}, scopes[n-1]) {
		scopes = scopes[:n-1]
	}
	if len(scopes) == 0 {
		return name{base: base}
	}
	return name{scopes[len(scopes)-1], base}
}

// headsRoot reports whether a header names the root type, or its service.
func headsRoot(header, root string) bool {
	h, r := parseName(header), parseName(root)
	return h == r || h.pkg == r.pkg && strings.HasPrefix(r.base, h.base+"_")
}

type resolver struct {
	version Version
	limits  scan.Limits
	root    string
	lookUp  LookUp // may be nil

	sections map[name][]section
	packages map[string][]string // by a type's base name
	idl      idlFiles
	// types holds nil for a type whose fields are being resolved.
	types map[name]*rostype.Type
	sums  map[*rostype.Type]string // of ROS 1 messages
	depth int
}

func (r *resolver) add(s section) {
	if s.isIDL() {
		r.idl.add(s)
		return
	}
	n := parseName(s.name)
	if r.sections[n] == nil {
		r.packages[n.base] = append(r.packages[n.base], n.pkg)
	}
	r.sections[n] = append(r.sections[n], s)
}

func (r *resolver) resolveRoot(s section) (*rostype.Type, error) {
	root := parseName(r.root)
	if texts := s.parts(); len(texts) > 1 {
		return r.generated(r.root, texts)
	}
	if s.isBlank() && r.idl.names != nil {
		return r.rootFromIDL()
	}
	if r.sections[root] == nil {
		r.sections[root], r.types[root] = []section{s}, nil
	}
	return r.message(s)
}

func (r *resolver) message(s section) (*rostype.Type, error) {
	if r.depth++; r.depth > r.limits.Nesting {
		return nil, rostype.TooDeep(r.root, r.limits)
	}
	defer func() { r.depth-- }()

	if len(s.name) > longestName {
		return nil, s.errorAt(0, "the type's name is longer than %d bytes", longestName)
	}
	var fields []rostype.Field
	var constants []rostype.Constant
	var summed digest
	for i, line := range s.lines {
		if line == "" {
			continue
		}
		d, isField, err := parseLine(line)
		if err != nil {
			return nil, s.errorAt(i, "%v: %.80q", err, line)
		}
		if !isField {
			summed.addConstant(d)
			constants = r.appendConstant(constants, d)
			continue
		}
		t := r.primitive(d.typeName)
		if t == nil {
			if t, err = r.named(d.typeName, s, i); err != nil {
				return nil, err
			}
		}
		summed.addField(d, r.sums[t])
		if fields = append(fields, rostype.Field{Name: d.name, Type: d.typeOf(t)}); len(fields) > r.limits.Columns {
			break // Check refuses it below.
		}
	}
	rostype.Share(fields, constants)
	t, err := rostype.StructOf(s.name, fields)
	if err != nil {
		return nil, err
	}
	t.Placeholder = t.Placeholder || len(fields) == 0 && r.version == ROS2
	if r.version == ROS1 {
		r.sums[t] = summed.sum()
	}
	return t, t.Check(s.name, r.limits)
}

// appendConstant passes over one that cannot be read, since it has no bearing on the layout.
func (r *resolver) appendConstant(constants []rostype.Constant, d declaration) []rostype.Constant {
	typeName, _, _ := strings.Cut(d.typeText, "<=")
	t, text := r.primitive(typeName), d.value
	if t == nil {
		return constants
	}
	if r.version == ROS2 && t.Kind != rostype.Scalar {
		text = unquote(text)
	}
	if c, ok := rostype.ParseConstant(d.name, t, text); ok {
		return append(constants, c)
	}
	return constants
}

// typeOf returns the type of a field whose items, or whose one value, are of type t.
func (d declaration) typeOf(t *rostype.Type) *rostype.Type {
	switch {
	case d.array:
		return rostype.ArrayOf(t, d.length)
	case d.sequence:
		return rostype.SequenceOf(t)
	}
	return t
}

func (r *resolver) primitive(typeName string) *rostype.Type {
	switch {
	case typeName == "time" && r.version == ROS1:
		return rostype.UnsignedTime()
	case typeName == "time" || typeName == "duration":
		return rostype.Time()
	case typeName == "byte" && r.version == ROS1:
		return rostype.Primitive("int8")
	case typeName == "wstring" && r.version == ROS1:
		return nil
	}
	return rostype.Primitive(typeName)
}

// named returns the message type that a line of holder uses.
func (r *resolver) named(typeName string, holder section, line int) (*rostype.Type, error) {
	n, err := r.qualify(parseName(typeName), parseName(holder.name).pkg)
	if err != nil {
		return nil, err
	}
	if t, seen := r.types[n]; seen {
		if t == nil {
			return nil, rostype.Recursive(typeName)
		}
		return t, nil
	}
	r.types[n] = nil
	t, err := r.define(n)
	if t == nil && err == nil {
		err = holder.errorAt(line, "it uses the type %.200s, which it does not define", n)
	}
	r.types[n] = t
	return t, err
}

// define returns neither a type nor an error if there is no text for n.
func (r *resolver) define(n name) (*rostype.Type, error) {
	// rosbag2 leaves the header of the .msg file that it did not find.
	if r.idl.names[n] && (r.sections[n] == nil || r.sections[n][0].isBlank()) {
		return r.fromIDL(n.String())
	}
	// Some writers take these two for granted.
	if r.sections[n] == nil && n.pkg == "builtin_interfaces" && (n.base == "Time" || n.base == "Duration") {
		return rostype.Time(), nil
	}
	if found, err := r.find(n); !found {
		return nil, err
	}
	sections := r.sections[n]
	first := layout(sections[0])
	for _, again := range sections[1:] {
		if !slices.Equal(first, layout(again)) {
			return nil, again.errorAt(-1, "%s is defined a second time, differently", again.name)
		}
	}
	if texts := sections[0].parts(); len(texts) > 1 {
		return r.generated(n.String(), texts)
	}
	return r.message(sections[0])
}

// find reports whether n has a section, and looks one up if the definition has none.
func (r *resolver) find(n name) (bool, error) {
	if r.sections[n] != nil || r.lookUp == nil {
		return r.sections[n] != nil, nil
	}
	text, found, err := r.lookUp(n.String())
	if found = found && err == nil; found {
		r.add(split(n.String(), text)[0])
	}
	return found, err
}

// qualify gives a bare name its package.
func (r *resolver) qualify(n name, holderPackage string) (name, error) {
	if n.pkg != "" {
		return n, nil
	}
	// The first releases of ROS 1 kept Header in roslib.
	own, header, oldHeader := name{holderPackage, n.base}, name{"std_msgs", "Header"}, name{"roslib", "Header"}
	isROS1Header := n.base == header.base && r.version == ROS1
	switch packages := r.packages[n.base]; {
	case isROS1Header && r.sections[header] != nil:
		return header, nil
	case r.sections[own] != nil || r.idl.names[own]:
		return own, nil
	case r.sections[n] != nil:
		return n, nil
	case isROS1Header && r.sections[oldHeader] != nil:
		return oldHeader, nil
	case holderPackage == "" && len(packages) == 1:
		return name{packages[0], n.base}, nil
	case isROS1Header:
		return header, nil
	case n.base == header.base:
		if found, err := r.find(own); !found {
			return header, err
		}
	}
	return own, nil
}

// errorAt counts lines from the section's first, so its header is line -1.
func (s section) errorAt(line int, format string, args ...any) error {
	return rostype.BadLine(s.source, s.firstLine+line, format, args...)
}
