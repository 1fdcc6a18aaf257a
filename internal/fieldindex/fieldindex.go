// Package fieldindex finds many paths among the same fields, in time that does not grow with
// the number of fields.
package fieldindex

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
)

// An Index is not safe for concurrent use.
type Index struct {
	fields []arrow.Field
	places map[string]int
	// children are made when they are first needed.
	children map[int]*Index
}

// New returns an index of fields, which must not change.
func New(fields []arrow.Field) *Index {
	x := &Index{fields: fields, places: make(map[string]int, len(fields)), children: map[int]*Index{}}
	for i, f := range slices.Backward(fields) {
		x.places[f.Name] = i
	}
	return x
}

// Lookup is [fieldpath.Lookup].
func (x *Index) Lookup(p fieldpath.Path) (found []arrow.Field) {
	for depth, name := range p {
		i, ok := x.places[name]
		if !ok {
			break
		}
		if found = append(found, x.fields[i]); depth+1 < len(p) {
			x = x.child(i)
		}
	}
	return found
}

func (x *Index) child(i int) *Index {
	if x.children[i] == nil {
		x.children[i] = New(fieldpath.Children(x.fields[i].Type))
	}
	return x.children[i]
}

// Parse returns the path that [fieldpath.Parse] finds, or nil.
func (x *Index) Parse(dotted string) fieldpath.Path {
	for end := len(dotted); end >= 0; end = strings.LastIndexByte(dotted[:end], '.') {
		i, ok := x.places[dotted[:end]]
		if !ok {
			continue
		}
		if end == len(dotted) {
			return fieldpath.Path{dotted}
		}
		if rest := x.child(i).Parse(dotted[end+1:]); rest != nil {
			return append(fieldpath.Path{dotted[:end]}, rest...)
		}
	}
	return nil
}

// Has reports whether the whole path is there.
func (x *Index) Has(p fieldpath.Path) bool { return len(x.Lookup(p)) == len(p) }
