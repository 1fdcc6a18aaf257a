package catalog

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/expr"
	"github.com/unspool/unspool/internal/fieldindex"
	"github.com/unspool/unspool/internal/filter"
)

// A pushdown is what the scan applies of a query's condition. The zero value is nothing.
type pushdown struct {
	filter string
	// times, unless it is nil, and rows hold every row that the condition keeps.
	times *scan.Window
	rows  scan.Mask
}

// narrow leaves a window whole that would become empty, which a plan cannot say.
func (p pushdown) narrow(w scan.Window) *scan.Window {
	if p.times == nil || !w.Overlaps(*p.times) {
		return &w
	}
	return &scan.Window{Start: max(w.Start, p.times.Start), End: min(w.End, p.times.End)}
}

// PushFilter implements op.Sources.
func (s *binding) PushFilter(typed string) (rest string, _ error) {
	judge := pushJudge{s, fieldindex.New(slices.Concat(s.stored, s.marked, s.keys, s.meta)), fieldindex.New(s.schema.Fields())}
	if !s.reshaped && judge.acceptsWhole(typed) {
		s.pushed.filter = typed
		return "", nil
	}
	condition, err := s.resolveCondition(typed)
	if err != nil {
		return "", err
	} else if s.reshaped {
		return condition.String(), nil
	}
	var early, late []string
	for _, term := range condition.Conjuncts() {
		if judge.accepts(term.String()) {
			early = append(early, term.String())
			continue
		}
		late = append(late, term.String())
		if implied := term.Implied(judge.accepts); judge.accepts(implied) {
			early = append(early, implied)
		}
	}
	s.pushed = pushdown{filter: strings.Join(early, " and ")}
	if first, last, ok := rangeOf(condition, s.schema.Field(1).Name, math.MinInt64); ok {
		s.pushed.times = &scan.Window{Start: first, End: last}
	}
	if first, last, ok := rangeOf(condition, s.schema.Field(0).Name, 0); ok {
		s.pushed.rows = scan.MaskOf(scan.Range{Start: uint64(first), End: min(uint64(last)+1, math.MaxInt64)})
	}
	return strings.Join(late, " and "), nil
}

func (s *binding) resolveCondition(typed string) (*expr.Expr, error) {
	condition, err := expr.ParseCondition(typed)
	if err != nil {
		return nil, err
	}
	resolved, err := condition.Resolve(expr.NewScope(s.schema), s.Resolve)
	if err != nil {
		return nil, err
	}
	return expr.ParseCondition(resolved)
}

// A pushJudge tells which plain filters the scan can apply in a step's place.
type pushJudge struct {
	*binding
	// before has the columns of the scan, and after those that reach the step.
	before, after *fieldindex.Index
}

// accepts is for a part of a condition, whose names must mean what they do in the other parts.
func (j pushJudge) accepts(condition string) bool {
	paths, ok := j.resolve(condition)
	return ok && !slices.ContainsFunc(paths, func(p fieldpath.Path) bool { return j.isHidden(p) || !j.isUnchanged(p) })
}

// acceptsWhole keeps the meaning that a plain filter had before there were steps: it can name
// stored columns that no step sees.
func (j pushJudge) acceptsWhole(condition string) bool {
	paths, ok := j.resolve(condition)
	return ok && !slices.ContainsFunc(paths, func(p fieldpath.Path) bool { return !j.isHidden(p) && !j.isUnchanged(p) })
}

func (j pushJudge) isHidden(p fieldpath.Path) bool { return j.hidden[p[0]] || hasField(j.marked, p[0]) }

func (j pushJudge) isUnchanged(p fieldpath.Path) bool {
	if stillThere, isDecoded := j.decoded[p[0]]; isDecoded && !stillThere {
		return false
	}
	before, after := j.before.Lookup(p), j.after.Lookup(p)
	return len(before) == len(p) && len(after) == len(p) && arrow.TypeEqual(before[len(p)-1].Type, after[len(p)-1].Type)
}

// resolve returns the paths of a filter that suits the scan, or that does not because its files
// are in conflict, which planning then explains.
func (j pushJudge) resolve(condition string) (paths []fieldpath.Path, ok bool) {
	text, err := filter.Resolve(condition, j.before, func(dotted string) (fieldpath.Path, error) {
		if path := j.before.Parse(dotted); path != nil {
			return path, nil
		}
		return nil, fault.New(fault.FieldNotInFile, "the scan has no field %s", dotted)
	})
	if resolved, _ := filter.Parse(text); resolved != nil {
		paths = resolved.Paths()
	}
	return paths, err == nil || firstWithin(j.conflicts, paths) != nil
}

// rangeOf returns the least and greatest value that an integer column, which is never below
// lowest, can have in a row that the condition keeps. It fails if that is any value, or none.
func rangeOf(condition *expr.Expr, column string, lowest int64) (first, last int64, ok bool) {
	bind := func(text string) *filter.Program {
		parsed, err := filter.Parse(text)
		if err != nil {
			return nil
		}
		program, _ := parsed.Bind([]arrow.Field{{Name: column, Type: arrow.PrimitiveTypes.Int64}})
		return program
	}
	if !slices.Contains(condition.Columns(), column) {
		return 0, 0, false
	}
	program := bind(condition.Implied(func(test string) bool { return bind(test) != nil }))
	mayHold := func(from, to int64) bool { return program.MayMatch([]scan.Bounds{{Min: from, Max: to, NoNulls: true}}) }
	if program == nil || !mayHold(lowest, math.MaxInt64) {
		return 0, 0, false
	}
	first = bisect(lowest, func(n int64) bool { return mayHold(lowest, n) })
	last = bisect(first, func(n int64) bool { return n == math.MaxInt64 || !mayHold(n+1, math.MaxInt64) })
	return first, last, first > lowest || last < math.MaxInt64
}

// bisect returns the least number from low on of which a test is true, as it is of all above.
func bisect(low int64, test func(int64) bool) int64 {
	for high := int64(math.MaxInt64); low < high; {
		if middle := low + int64(uint64(high-low)/2); test(middle) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}
