package cstruct

import (
	"maps"
	"slices"
	"strings"
)

// A scope holds the names declared so far, and says where the parser is.
type scope struct {
	typedefs, tags names[*ctype]
	constants      names[value]
	// path has the namespaces and structs around the parser, as in "a::b::", and namespace only
	// the former.
	path, namespace string
	// bases has the path of each struct's base class, by its own.
	bases map[string]string
}

func newScope() *scope {
	s := &scope{bases: map[string]string{}}
	for name, t := range standardTypes() {
		s.typedefs.set(name, t)
	}
	return s
}

func (s *scope) clone() *scope {
	tags := s.tags.clone()
	for name, t := range tags.all {
		tags.all[name] = new(*t)
	}
	return &scope{typedefs: s.typedefs.clone(), tags: tags, constants: s.constants.clone(), bases: maps.Clone(s.bases)}
}

// within enters a struct or a namespace, and returns the function that leaves it.
func (s *scope) within(name string) func() {
	path, namespace := s.path, s.namespace
	if name != "" {
		s.path += name + "::"
	}
	return func() { s.path, s.namespace = path, namespace }
}

// findType returns nil for a name that is unknown.
func (s *scope) findType(at token, name string, tagOnly bool) *ctype {
	tables := []*names[*ctype]{&s.typedefs, &s.tags}
	if tagOnly {
		tables = tables[1:]
	}
	t, matches := find(s, name, tables...)
	if len(matches) > 1 {
		return &ctype{err: ambiguous(at, name, matches)}
	}
	return t
}

func ambiguous(at token, name string, matches []string) error {
	return at.errorf("%s may be %s or %s; write the whole name", name, matches[0], matches[1])
}

// names are kept whole, as in "a::b::N". The zero value is empty.
type names[T comparable] struct {
	all map[string]T
	// byLast lists the whole names that have one last part.
	byLast map[string][]string
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

func (n *names[T]) set(whole string, v T) {
	if n.all == nil {
		n.all, n.byLast = map[string]T{}, map[string][]string{}
	}
	if _, known := n.all[whole]; !known {
		n.byLast[lastPart(whole)] = append(n.byLast[lastPart(whole)], whole)
	}
	n.all[whole] = v
}

func (n *names[T]) clone() names[T] {
	byLast := maps.Clone(n.byLast)
	for last, list := range byLast {
		byLast[last] = slices.Clip(list)
	}
	return names[T]{maps.Clone(n.all), byLast}
}

// find looks a name up as C++ does, from the parser's place outwards. Failing that it takes one that ends
// so, which serves C, a using-directive and a manifest. It returns the whole name that it took,
// or two that differ.
func find[T comparable](s *scope, name string, tables ...*names[T]) (found T, matches []string) {
	path := s.path
	if rest, isGlobal := strings.CutPrefix(name, "::"); isGlobal {
		path, name = "", rest
	}
	for {
		for in, known, depth := path, true, 0; known && depth < maxDepth; depth++ {
			for _, table := range tables {
				if v, ok := table.all[in+name]; ok {
					return v, []string{in + name}
				}
			}
			in, known = s.bases[in]
		}
		if path == "" {
			break
		}
		path = strings.TrimRight(path, ":")
		path = strings.TrimSuffix(path, lastPart(path))
	}
	for _, table := range tables {
		for _, whole := range table.byLast[lastPart(name)] {
			switch v := table.all[whole]; {
			case !strings.HasSuffix(whole, "::"+name):
			case matches == nil:
				found, matches = v, []string{whole}
			case v != found:
				return found, append(matches, whole)
			}
		}
	}
	return found, matches
}
