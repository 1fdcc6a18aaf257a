// Package expr is the language of --where and --select. It contains that of package filter,
// which plugins speak, and leaves comparisons to it. docs/filters.md describes both.
//
// The planner resolves a text as it was typed into one that means the same with any subset of
// the columns. That is what a plan stores, and what is compiled and evaluated, a column at a time.
package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/fieldindex"
	"github.com/unspool/unspool/internal/filter"
)

// An Expr is a parsed expression. It never changes.
type Expr struct {
	source
	root        *syntax
	isCondition bool
}

// Check finds the faults that a condition has whatever the fields are.
func Check(condition string) error {
	_, err := ParseCondition(condition)
	return err
}

// ParseCondition reads the text of --where. Its errors are invalid-request, and point at the spot.
func ParseCondition(text string) (*Expr, error) {
	s := source{filter.Subject, text}
	root, err := parseWhole(s)
	if err != nil {
		return nil, err
	}
	return &Expr{s, root, true}, checkTerms(s, root)
}

func checkTerms(s source, term *syntax) error {
	if term.isLiteral() {
		return s.fault(term.span, "a condition needs a field")
	}
	for i := 0; term.form >= notForm && i < len(term.args); i++ {
		if err := checkTerms(s, term.args[i]); err != nil {
			return err
		}
	}
	return nil
}

const selectSubject = "--select"

// Parse reads one expression of any type.
func Parse(text string) (*Expr, error) {
	s := source{selectSubject, text}
	root, err := parseWhole(s)
	return &Expr{source: s, root: root}, err
}

// A Column is an expression with a name.
type Column struct {
	Name string
	*Expr
}

// ParseColumns reads the text of --select: "EXPR [as NAME], …".
func ParseColumns(text string) (columns []Column, _ error) {
	p := newParser(source{selectSubject, text})
	for more := true; more; more = p.accept(",") {
		p.operators = 0
		root := p.expression()
		name := p.of(root.outer)
		if root.form == nameForm {
			name = root.text
		}
		if p.accept("as") {
			if !p.next.IsWord() && !p.next.IsQuoted() || p.next.Text == "" {
				p.fail(p.here(), "expected a name after as")
			}
			name = p.advance().Text
		}
		columns = append(columns, Column{name, &Expr{source: p.source, root: root}})
	}
	if !p.atEnd() {
		p.fail(p.here(), "expected a comma, as, or the end; a name with punctuation in it goes in double quotes")
	}
	return columns, p.err
}

// String returns the text of the expression.
func (e *Expr) String() string { return e.of(e.root.outer) }

// A Scope is the columns that expressions can name. It is not safe for concurrent use.
type Scope struct {
	row   *node
	index *fieldindex.Index
}

// NewScope takes time in proportion to the columns, so many expressions should share one.
func NewScope(schema *arrow.Schema) *Scope {
	fields := schema.Fields()
	return &Scope{&node{field: arrow.Field{Type: arrow.StructOf(fields...)}}, fieldindex.New(fields)}
}

// Resolve checks an expression as a person typed it, and returns it with each path spelt out
// and each constant replaced by its value. find explains a dotted name that the scope lacks.
func (e *Expr) Resolve(in *Scope, find func(dotted string) (fieldpath.Path, error)) (string, error) {
	c := &compiler{source: e.source, Scope: in, find: find, edits: map[int]edit{}}
	if _, err := c.program(e); err != nil {
		return "", err
	}
	var resolved strings.Builder
	copied := e.root.outer.from
	for _, from := range slices.Sorted(maps.Keys(c.edits)) {
		resolved.WriteString(e.text[copied:from] + c.edits[from].text)
		copied = c.edits[from].to
	}
	return resolved.String() + e.text[copied:e.root.outer.to], nil
}

// A Program is an expression bound to a schema. It never changes.
type Program struct {
	// Field describes its values, and has no name. A stored field keeps its annotations.
	Field arrow.Field
	// Paths are the fields that it reads, sorted, each once.
	Paths []fieldpath.Path
	// Copied is the field from which it takes its values unchanged, or nil.
	Copied fieldpath.Path
	root   *node
}

// Compile binds a resolved expression to a scope that has at least the fields that it reads.
func (e *Expr) Compile(in *Scope) (*Program, error) {
	return (&compiler{source: e.source, Scope: in}).program(e)
}

// Evaluate returns the value in each row, which the caller releases.
func (p *Program) Evaluate(rows arrow.RecordBatch) (arrow.Array, error) {
	f := newFrame(rows)
	defer f.releaseSince(mark{}, value{})
	values := f.array(p.root.eval(f))
	if f.err != nil {
		return nil, f.err
	}
	values.Retain()
	return values, nil
}

// Filter returns the rows of which a condition is true, which the caller releases, or nil.
func (p *Program) Filter(rows arrow.RecordBatch) (arrow.RecordBatch, error) {
	f := newFrame(rows)
	defer f.releaseSince(mark{}, value{})
	v := p.root.eval(f)
	kept := scratch[int32](f, f.n)[:0]
	for i, holds := range f.bools(v) {
		if holds && !v.isNull(i) {
			kept = append(kept, int32(i))
		}
	}
	switch {
	case f.err != nil || len(kept) == 0:
		return nil, f.err
	case len(kept) == f.n:
		rows.Retain()
		return rows, nil
	}
	return f.takeRows(rows, kept), nil
}
