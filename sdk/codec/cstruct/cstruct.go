// Package cstruct decodes C structs as they lie in memory, given the header that
// declares them.
//
// The header is preprocessed and laid out as gcc does on x86-64. Whatever a struct
// does not use is passed over. A struct whose bytes cannot be
// known, such as one with a pointer, a union or a long, is an error with the line.
// docs/layout-manifests.md has the type mapping.
package cstruct

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
)

// Parse returns the little-endian struct typeName of a header. [ParseHeader] has more
// settings, and serves many structs.
//
// A struct that is missing or cannot be decoded is unsupported-encoding, and one
// beyond the limits is limit-exceeded.
func Parse(typeName string, header []byte, limits scan.Limits) (codec.Type, error) {
	h, err := ParseHeader(Options{Limits: limits}, File{Name: "header", Text: header})
	if err != nil {
		return nil, err
	}
	s, err := h.Struct(typeName)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// A File is the text of a header, and its name for errors.
type File struct {
	Name string
	Text []byte
}

// Options say how the program that wrote the structs was built.
type Options struct {
	// BigEndian also makes bit-fields start at the most significant bit.
	BigEndian bool
	// Defines are macros, as the compiler's -D gives them.
	Defines map[string]string
	// ShortEnums makes each enum as small as its values allow, as -fshort-enums does.
	ShortEnums bool
	// Include finds the file of an #include. from is the name of the file with that line, or
	// empty for one in angle brackets. Without Include, no file is found.
	Include func(name, from string) (_ File, found bool)
	Limits  scan.Limits
}

// A Header holds the types and constants of C source. It is safe for concurrent use.
type Header struct {
	options Options
	names   string
	macros  map[string]*macro
	scope   *scope
	// unread is the first declaration that could not be parsed, which may explain a missing name.
	unread error
	// absent is the first of the program's own headers that was not found.
	absent     string
	assumption error
}

// ParseHeader reads the files in order, as if each were included unless it has been. Only a fault of
// preprocessing is an error here; that of a declaration waits for a struct to use it.
func ParseHeader(options Options, files ...File) (*Header, error) {
	options.Limits = options.Limits.OrDefault()
	pre := newPreprocessor(options)
	var defines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(options.Defines)) {
		fmt.Fprintf(&defines, "#define %s %s\n", name, options.Defines[name])
	}
	builtIn := predefined(options.BigEndian)
	if slices.ContainsFunc(files, isCPlusPlus) {
		builtIn += "#define __cplusplus 201703L\n#undef __STDC_VERSION__\n"
	}
	pre.read(File{"built-in", []byte(builtIn)})
	pre.read(File{"defines", []byte(defines.String())})
	var names []string
	for _, file := range files {
		if _, seen := pre.readOnce[file.Name]; !seen {
			pre.read(file)
		}
		// A file that is listed needs no guard.
		pre.readOnce[file.Name], names = true, append(names, file.Name)
	}
	if pre.err != nil {
		return nil, pre.err
	}
	p := &parser{scope: newScope(), tokens: pre.out, shortEnums: options.ShortEnums}
	unread := p.declarations()
	return &Header{options, strings.Join(names, ", "), pre.macros, p.scope, unread, pre.missing, pre.assumption}, nil
}

func isCPlusPlus(f File) bool {
	return slices.Contains([]string{".hpp", ".hh", ".hxx"}, path.Ext(f.Name))
}

// Assumption returns a warning if the header tests a macro that an include which was not found may
// define, since fields may then be misplaced. Otherwise it returns nil.
func (h *Header) Assumption() *fault.Error {
	if h.assumption == nil {
		return nil
	}
	return fault.New(fault.AssumedDefinition, "%v", h.assumption)
}

// Struct returns the struct with that typedef name or tag. A namespace is needed only where
// two have the name.
func (h *Header) Struct(name string) (*Struct, error) {
	tag, isTag := strings.CutPrefix(name, "struct ")
	t := h.scope.findType(token{}, tag, isTag)
	limits := h.options.Limits
	switch {
	case t == nil:
		return nil, h.missing(tag)
	case t.err != nil && h.absent != "" && strings.HasSuffix(t.err.Error(), includeRemedy):
		return nil, fault.From(fmt.Errorf("%s cannot be decoded: %w; %s was not found", name, t.err, h.absent), fault.UnsupportedEncoding)
	case t.err != nil:
		return nil, fault.From(fmt.Errorf("%s cannot be decoded: %w", name, t.err), fault.UnsupportedEncoding)
	case t.kind != structKind:
		return nil, fault.New(fault.UnsupportedEncoding, "%s in %s is not a struct", name, h.names)
	case t.depth > limits.Nesting:
		return nil, fault.New(fault.LimitExceeded, "%s is nested more than %d deep; raise --max-nesting", name, limits.Nesting)
	case t.columns > limits.Columns:
		return nil, fault.New(fault.LimitExceeded, "%s has more than %d fields; raise --max-columns", name, limits.Columns)
	}
	return &Struct{name, t, h.options.BigEndian}, nil
}

func (h *Header) missing(name string) error {
	message := fmt.Sprintf("there is no struct %s in %s", name, h.names)
	var known []string
	for _, types := range []map[string]*ctype{h.scope.typedefs.all, h.scope.tags.all} {
		for name, t := range types {
			if t.kind == structKind {
				known = append(known, name)
			}
		}
	}
	slices.Sort(known)
	if known = slices.Compact(known); len(known) > 0 {
		message += "; its structs include " + strings.Join(known[:min(len(known), 12)], ", ")
	}
	if h.unread != nil {
		message += fmt.Sprintf("; a declaration was passed over at %v", h.unread)
	}
	return fault.New(fault.UnsupportedEncoding, "%s", message)
}

// Constant evaluates an integer expression, which may use the header's macros and enums.
// An unsigned value above the range of int64 keeps its bits.
func (h *Header) Constant(expression string) (int64, error) {
	pre := &preprocessor{macros: h.macros, active: map[string]bool{}}
	tokens, err := tokenize(File{"constant", []byte(expression)})
	// The parser gets a scope of its own, since an expression can declare a type.
	p := &parser{scope: h.scope.clone(), tokens: pre.expand(tokens, 0)}
	v := p.expression()
	if _, matches := find(h.scope, expression, &h.scope.constants); len(matches) > 1 && h.macros[expression] == nil {
		return 0, ambiguous(token{}, expression, matches)
	}
	if err != nil || pre.err != nil || p.err != nil || p.at < len(p.tokens) {
		return 0, fault.New(fault.UnsupportedEncoding, "%q is neither a number nor an integer constant of %s", expression, h.names)
	}
	return v.n, nil
}
