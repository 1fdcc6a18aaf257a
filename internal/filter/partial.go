package filter

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
)

// MayHold reports whether the condition could be true of a row of which only some
// top-level fields are known, and those only as text, as folder names give them. The
// empty text is null. The answer holds whether they turn out to be text or integers.
func (f *Filter) MayHold(known map[string]string) bool { return given(f.root, known).max == isTrue }

func given(e expr, known map[string]string) estimate {
	value := func(o *operand) (text string, isKnown bool) {
		if len(o.path) == 1 {
			text, isKnown = known[o.path[0]]
		}
		return text, isKnown
	}
	switch e := e.(type) {
	case junction:
		j, whole := andOr{any: e.any}, given(e.terms[0], known)
		for _, term := range e.terms[1:] {
			whole = j.joinEstimates(whole, given(term, known))
		}
		return whole
	case negation:
		return given(e.term, known).negated()
	case nullTest:
		if text, isKnown := value(e.field); isKnown {
			return certainly(text == "")
		}
	case comparison:
		left, leftKnown := value(e.left)
		if right, rightKnown := value(e.right); leftKnown && left == "" || rightKnown && right == "" {
			return estimate{isUnknown, isUnknown}
		}
		if o := orderText(left, e.right.literal); leftKnown && o != 0 {
			return certainly(o&e.accepts != 0)
		}
	}
	return anyTruth
}

func certainly(holds bool) estimate {
	if holds {
		return estimate{isTrue, isTrue}
	}
	return estimate{isFalse, isFalse}
}

// orderText parses text as the literal's type and compares the two. It returns 0 if it cannot.
func orderText(text string, literal any) order {
	switch literal := literal.(type) {
	case string:
		return orderOf(text, literal)
	case number:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			o, _ := againstNumber(arrow.PrimitiveTypes.Int64, literal)
			return o.ofBound(n)
		}
	}
	return 0
}

// Over returns a condition on only the usable fields that is true wherever this one
// is: the terms of its outermost "and" that name no other. It may be empty.
func (f *Filter) Over(usable func(fieldpath.Path) bool) string {
	fits := func(s span) bool {
		return !slices.ContainsFunc(f.fields, func(o *operand) bool { return s.from <= o.from && o.from < s.to && !usable(o.path) })
	}
	if fits(span{0, len(f.source)}) {
		return f.source
	}
	var terms []string
	if root, ok := f.root.(junction); ok && !root.any {
		for _, s := range root.spans {
			if fits(s) {
				terms = append(terms, strings.TrimSpace(f.source[s.from:s.to]))
			}
		}
	}
	return strings.Join(terms, " and ")
}
