package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/internal/filter"
)

// This file takes a condition apart, so that the planner can apply some of it early.

// Conjuncts returns the terms of the outermost "and". Their texts can be joined by it again.
func (e *Expr) Conjuncts() (terms []*Expr) {
	if e.root.form != andForm {
		return []*Expr{e}
	}
	for _, term := range e.root.args {
		terms = append(terms, e.part(term).Conjuncts()...)
	}
	return terms
}

func (e *Expr) part(s *syntax) *Expr { return &Expr{e.source, s, e.isCondition} }

// logic reduces a condition to tests that are joined by "and" and "or". Each "not" is moved onto the tests.
func logic[T any](e *Expr, negated bool, test func(text string) T, join func(isOr bool, terms []T) T) T {
	switch s := e.root; {
	case s.form == notForm && s.args[0].outer.from > s.from: // Not as in "x not like y".
		return logic(e.part(s.args[0]), !negated, test, join)
	case s.form == andForm || s.form == orForm:
		terms := make([]T, len(s.args))
		for i, arg := range s.args {
			terms[i] = logic(e.part(arg), negated, test, join)
		}
		return join(s.form == orForm != negated, terms)
	case negated:
		return test("not " + e.String())
	}
	return test(e.String())
}

// Implied returns a condition of only the usable tests that is true wherever this one is, or "".
// If f(x) is not usable, "a and f(x) or b" gives "(a or b)".
func (e *Expr) Implied(usable func(test string) bool) string {
	return logic(e, false, func(text string) string {
		if usable(text) {
			return text
		}
		return ""
	}, func(isOr bool, terms []string) string {
		switch {
		case !isOr:
			return strings.Join(slices.DeleteFunc(terms, func(term string) bool { return term == "" }), " and ")
		case slices.Contains(terms, ""):
			return ""
		}
		return "(" + strings.Join(terms, " or ") + ")"
	})
}

func (s *syntax) walk(visit func(*syntax)) {
	visit(s)
	for _, arg := range s.args {
		arg.walk(visit)
	}
}

// Columns returns the first name of each path as it was typed, sorted, each once.
func (e *Expr) Columns() (names []string) {
	e.root.walk(func(s *syntax) {
		if s.form == nameForm {
			names = append(names, s.text)
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// ComparesWithText reports whether a column is compared with a text literal or a pattern.
func (e *Expr) ComparesWithText(column string) (found bool) {
	pair := func(a, b *syntax) bool { return a.form == nameForm && a.text == column && b.form == textForm }
	e.root.walk(func(s *syntax) {
		if s.form == compareForm || s.form == matchForm {
			found = found || slices.ContainsFunc(s.args[1:], func(other *syntax) bool { return pair(s.args[0], other) || pair(other, s.args[0]) })
		}
	})
	return found
}

// A Screen reports whether a condition could be true of a row of which only some columns are
// known, and those only as text, as folder names give them. The empty text is null. The answer
// holds whether they turn out to be text or integers. It is not safe for concurrent use.
type Screen func(known map[string]string) bool

// Screen returns that of the condition.
func (e *Expr) Screen() Screen {
	return logic(e, false, screenOf, func(isOr bool, terms []Screen) Screen {
		return func(known map[string]string) bool {
			return slices.ContainsFunc(terms, func(term Screen) bool { return term(known) == isOr }) == isOr
		}
	})
}

func screenOf(test string) Screen {
	if plain, err := filter.Parse(test); err == nil {
		return plain.MayHold
	}
	e, err := ParseCondition(test)
	if err != nil || len(e.Columns()) != 1 {
		return func(map[string]string) bool { return true }
	}
	column, answers := e.Columns()[0], map[string]bool{}
	return func(known map[string]string) bool {
		text, isKnown := known[column]
		if _, done := answers[text]; isKnown && !done {
			answers[text] = e.mayHoldOf(column, text)
		}
		return !isKnown || answers[text]
	}
}

// mayHoldOf evaluates a test of one column with each type that the text could have.
func (e *Expr) mayHoldOf(column, text string) bool {
	texts, numbers := array.NewStringBuilder(memory.DefaultAllocator), array.NewInt64Builder(memory.DefaultAllocator)
	n, notNumber := strconv.ParseInt(text, 10, 64)
	texts.AppendValues([]string{text}, []bool{text != ""})
	numbers.AppendValues([]int64{n}, []bool{text != ""})
	candidates := []arrow.Array{texts.NewArray()}
	if notNumber == nil || text == "" {
		candidates = append(candidates, numbers.NewArray())
	}
	refuted := false
	for _, values := range candidates {
		schema := arrow.NewSchema([]arrow.Field{{Name: column, Type: values.DataType(), Nullable: true}}, nil)
		program, err := e.Compile(NewScope(schema))
		if err != nil {
			continue
		}
		if kept, err := program.Filter(array.NewRecordBatch(schema, []arrow.Array{values}, 1)); kept != nil || err != nil {
			return true
		}
		refuted = true
	}
	return !refuted
}
