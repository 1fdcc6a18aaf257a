package filter

import "github.com/apache/arrow-go/v18/arrow"

// A membership tells which of an array's values are in a set.
type membership func(arrow.Array) func(i int) bool

func setOf[T comparable](read reader[T], members []any) membership {
	set := make(map[T]bool, len(members))
	for _, member := range members {
		if v, ok := member.(T); ok {
			set[v] = true
		}
	}
	return func(values arrow.Array) func(int) bool {
		value := read(values)
		return func(i int) bool { return set[value(i)] }
	}
}

// An inSet is an "or" of one field's equalities with literals. It takes one look-up for a row.
type inSet struct {
	andOr
	field int
	has   membership
}

func (s inSet) evaluate(in []input, out []truth) {
	has := s.has(in[s.field].values)
	for i := range out {
		out[i] = isFalse
		if has(i) {
			out[i] = isTrue
		}
	}
	in[s.field].whereNull(out, isUnknown)
}

// withSets returns the terms of an "or", with each field's equalities made into one.
func withSets(terms []condition) (merged []condition) {
	var fields []int
	equalities := map[int][]condition{}
	for _, term := range terms {
		r, ok := term.(relation)
		if !ok || r.accepts != equal || r.among == nil {
			merged = append(merged, term)
			continue
		}
		if equalities[r.left] == nil {
			fields = append(fields, r.left)
		}
		equalities[r.left] = append(equalities[r.left], r)
	}
	for _, field := range fields {
		own := equalities[field]
		if len(own) == 1 {
			merged = append(merged, own[0])
			continue
		}
		matches := make([]any, len(own))
		for i, term := range own {
			matches[i] = term.(relation).match
		}
		merged = append(merged, inSet{andOr{true, own}, field, own[0].(relation).among(matches)})
	}
	return merged
}
