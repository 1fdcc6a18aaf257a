// Package cstruct decodes C structs as they lie in memory, given the header that
// declares them.
//
// The header is preprocessed and laid out as gcc does on x86-64. Whatever a struct
// does not use is passed over. A struct whose bytes cannot be
// known, such as one with a pointer, a union or a long, is an error with the line.
// docs/layout-manifests.md has the type mapping.
package cstruct

import (
	"cmp"
	"fmt"
	"maps"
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
	// asCPlusPlus is nil unless the language is a guess, and the header asks for it.
	asCPlusPlus *Header
}

// ParseHeader reads the files in order, as if each were included unless it has been. Only a fault of
// preprocessing is an error here; that of a declaration waits for a struct to use it.
func ParseHeader(options Options, files ...File) (*Header, error) {
	options.Limits = options.Limits.OrDefault()
	isCPlusPlus, isStated := languageOf(files, options.Defines)
	pre := newPreprocessor(options)
	h, err := pre.parse(files, isCPlusPlus)
	if err == nil && !isStated && pre.asksLanguage {
		// A header that fails as C++ was not built as that.
		h.asCPlusPlus, _ = newPreprocessor(options).parse(files, true)
	}
	return h, err
}

func (p *preprocessor) parse(files []File, isCPlusPlus bool) (*Header, error) {
	options := p.options
	var defines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(options.Defines)) {
		fmt.Fprintf(&defines, "#define %s %s\n", name, options.Defines[name])
	}
	builtIn := predefined(options.BigEndian)
	if isCPlusPlus {
		builtIn += cPlusPlusMacros
	}
	p.read(File{"built-in", []byte(builtIn)})
	p.read(File{"defines", []byte(defines.String())})
	var names []string
	for _, file := range files {
		if _, seen := p.readOnce[file.Name]; !seen {
			p.read(file)
		}
		// A file that is listed needs no guard.
		p.readOnce[file.Name], names = true, append(names, file.Name)
	}
	if p.err != nil {
		return nil, p.err
	}
	declared := &parser{scope: newScope(), tokens: p.out, shortEnums: options.ShortEnums}
	unread := declared.declarations()
	return &Header{
		options: options, names: strings.Join(names, ", "), macros: p.macros, scope: declared.scope,
		unread: unread, absent: p.missing, assumption: p.assumption,
	}, nil
}

// Struct returns the struct with that typedef name or tag. A namespace is needed only where
// two have the name.
func (h *Header) Struct(name string) (*Struct, error) {
	t, limits := h.findType(name), h.options.Limits
	switch {
	case t == nil:
		return nil, h.missing(strings.TrimPrefix(name, "struct "))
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
	return &Struct{name, t, h.options.BigEndian, cmp.Or(h.assumption, h.doubtLanguage(name, t))}, nil
}

// findType returns nil for a name that is unknown.
func (h *Header) findType(name string) *ctype {
	tag, isTag := strings.CutPrefix(name, "struct ")
	return h.scope.findType(token{}, tag, isTag)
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
