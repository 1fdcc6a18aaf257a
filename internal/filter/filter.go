// Package filter is the language of --where: it parses a condition, checks it against
// a schema, and evaluates it on batches and on the bounds of splits. docs/filters.md
// describes the language.
package filter

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/fieldindex"
)

// A Filter is a parsed condition. It never changes, and neither does a [Program].
type Filter struct {
	source string
	root   expr
	// fields are in the order of the text.
	fields []*operand
}

// Parse reads a condition. Its errors are invalid-request, and point at the spot.
func Parse(source string) (*Filter, error) {
	p := &parser{source: source}
	p.advance()
	root := p.disjunction()
	if p.next.kind != endToken {
		p.fail(p.next.span, "expected and, or, or the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Filter{source, root, p.fields}, nil
}

// Resolve checks a condition as a person typed it against the fields, and returns it
// with each path spelt out, so that it means the same without them: linear.x becomes
// "linear.x" where that is one column's name. find looks up a dotted name.
func Resolve(source string, fields *fieldindex.Index, find func(dotted string) (fieldpath.Path, error)) (string, error) {
	f, err := Parse(source)
	if err != nil {
		return "", err
	}
	var resolved strings.Builder
	copied := 0
	for _, o := range f.fields {
		if o.quoted {
			continue
		}
		if o.path, err = find(o.path.String()); err != nil {
			cause := fault.From(err, fault.FieldNotInFile)
			cause.Message = faultAt(source, o.span, "%s", cause.Message).Message
			return "", cause
		}
		resolved.WriteString(source[copied:o.from] + quote(o.path))
		copied = o.to
	}
	_, err = f.bind(fields)
	return resolved.String() + source[copied:], err
}

// String returns the text that was parsed.
func (f *Filter) String() string { return f.source }

// Paths returns the fields that the condition names, sorted, each once.
func (f *Filter) Paths() []fieldpath.Path {
	paths := make([]fieldpath.Path, len(f.fields))
	for i, o := range f.fields {
		paths[i] = o.path
	}
	slices.SortFunc(paths, fieldpath.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

// A Program is a filter bound to the types of its fields.
type Program struct {
	root condition
	// paths are those of Filter.Paths; conditions refer to them by index.
	paths []fieldpath.Path
}

// Bind checks the condition against fields in their column.Plain types.
func (f *Filter) Bind(fields []arrow.Field) (*Program, error) { return f.bind(fieldindex.New(fields)) }

func (f *Filter) bind(fields *fieldindex.Index) (*Program, error) {
	b := binder{source: f.source, fields: fields, paths: f.Paths()}
	root, err := b.bind(f.root)
	if err != nil {
		return nil, err
	}
	return &Program{root, b.paths}, nil
}

// Match returns, for each of the rows, whether the condition is true. The columns
// have the fields' names, and the types that the program was bound to, though their
// structs may differ in fields that it does not name.
func (p *Program) Match(fields []arrow.Field, columns []arrow.Array, rows int) []bool {
	in := make([]input, len(p.paths))
	byName := make(map[string]arrow.Array, len(fields))
	for i, f := range slices.Backward(fields) {
		byName[f.Name] = columns[i]
	}
	for i, path := range p.paths {
		in[i] = findInput(byName, path)
	}
	truths, matches := make([]truth, rows), make([]bool, rows)
	p.root.evaluate(in, truths)
	for i, t := range truths {
		matches[i] = t == isTrue
	}
	return matches
}

// MayMatch reports whether the condition could be true of a row within the bounds,
// which are those of Filter.Paths.
func (p *Program) MayMatch(bounds []scan.Bounds) bool { return p.root.estimate(bounds).max == isTrue }
