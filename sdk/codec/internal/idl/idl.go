// Package idl parses the data types of OMG IDL: one file, or the several that
// ros2idl joins under "IDL: name" lines.
//
// Text is cut into tokens, parsed into declarations, and resolved from the root
// type down. A construct that cannot be decoded is an error only if the root type
// uses it.
package idl

import (
	"math/big"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// Parse returns the struct named typeName, whose parts are joined by "::" or "/".
func Parse(typeName string, definition []byte, limits scan.Limits) (*rostype.Type, error) {
	src := &source{typeName, limits.OrDefault()}
	text, err := rostype.Text(typeName, definition, src.limits)
	if err != nil {
		return nil, err
	}
	tokens, err := lex(src, text)
	if err != nil {
		return nil, err
	}
	p, global := parser{source: src, tokens: tokens}, &scope{}
	if p.definitions(global); p.peek().text != "" {
		p.expected("a definition")
	}
	if p.err != nil {
		return nil, p.err
	}
	r := resolver{
		source: src, global: global, structs: p.structs,
		types: map[*declaration]*rostype.Type{}, constants: map[*declaration]*big.Int{}, checked: map[*scope]bool{},
		enumerators: map[*rostype.Type]map[string]*big.Int{},
	}
	return r.resolveRoot()
}

// A source is what every stage needs to report an error.
type source struct {
	root   string
	limits scan.Limits
}

func (s *source) errorAt(line int, format string, args ...any) error {
	return rostype.BadLine(s.root, line, format, args...)
}

// maxDepth bounds recursion. It is above the limit on a type's nesting, because
// modules, typedefs and constants are not levels of a type.
func (s *source) maxDepth() int { return 4*s.limits.Nesting + 16 }

func (r *resolver) resolveRoot() (*rostype.Type, error) {
	service, isEvent := strings.CutSuffix(r.root, "_Event")
	if !isEvent || r.findRoot(r.root) != nil || r.findRoot(service+"_Request") == nil {
		return r.rootStruct(r.root)
	}
	request, err := r.rootStruct(service + "_Request")
	if err != nil {
		return nil, err
	}
	response, err := r.rootStruct(service + "_Response")
	if err != nil {
		return nil, err
	}
	event := rostype.ServiceEvent(r.root, request, response)
	return event, event.Check(r.root, r.limits)
}

func (r *resolver) rootStruct(typeName string) (*rostype.Type, error) {
	if found := r.findRoot(typeName); found != nil {
		t, err := r.named(scopedName{found.name}, found.parent, 1)
		if err != nil || t.Kind == rostype.Struct {
			return t, err
		}
	}
	return nil, fault.New(fault.UnsupportedEncoding,
		"the IDL does not define the struct %s; --option raw=true gives the payloads", typeName)
}

// findRoot looks for a type by its full name, by that name with ROS 2's "msg" put
// in, and then for the only struct that has its last part.
func (r *resolver) findRoot(typeName string) *scope {
	name := scopedName(strings.Split(strings.ReplaceAll(typeName, "::", "/"), "/"))
	last := len(name) - 1
	for _, full := range []scopedName{name, slices.Insert(slices.Clone(name), last, "msg")} {
		if found := r.global.find(full); found != nil {
			return found
		}
	}
	alike := slices.DeleteFunc(slices.Clone(r.structs), func(s *scope) bool { return s.name != name[last] })
	if len(alike) == 1 && (last == 0 || alike[0].parent == r.global) {
		return alike[0]
	}
	return nil
}
