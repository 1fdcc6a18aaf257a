package core

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/annotation"
)

// A supply is the tree of what one file contributes to a partition. Inclusion and
// exclusion alternate down it, and the deepest mention of a field decides.
type supply struct {
	included, excluded bool
	children           map[string]*supply
}

func newSupply(fields []SuppliedField) *supply {
	root := new(supply)
	for _, field := range fields {
		root.at(field.Path).included = true
		for _, path := range field.Excluded {
			root.at(path).excluded = true
		}
	}
	return root
}

func (s *supply) at(path fieldpath.Path) *supply {
	for _, name := range path {
		if s.children == nil {
			s.children = map[string]*supply{}
		}
		if s.children[name] == nil {
			s.children[name] = new(supply)
		}
		s = s.children[name]
	}
	return s
}

// narrowFields returns the supplied parts of the stored fields below s. A field
// that s does not mention is supplied if its parent is.
func (s *supply) narrowFields(stored []arrow.Field, parentSupplied bool) []arrow.Field {
	var kept []arrow.Field
	for _, f := range stored {
		t, supplied := f.Type, parentSupplied
		if child := s.children[f.Name]; child != nil {
			supplied = child.included || parentSupplied && !child.excluded
			t = child.narrowType(t, supplied)
			supplied = supplied || child.includesAny()
		}
		if supplied {
			kept = append(kept, arrow.Field{Name: f.Name, Type: t, Nullable: true, Metadata: annotation.Only(f.Metadata)})
		}
	}
	return kept
}

func (s *supply) narrowType(stored arrow.DataType, supplied bool) arrow.DataType {
	switch t := stored.(type) {
	case *arrow.StructType:
		return arrow.StructOf(s.narrowFields(t.Fields(), supplied)...)
	case *arrow.ListType:
		return arrow.ListOf(s.narrowType(t.Elem(), supplied))
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOf(t.Len(), s.narrowType(t.Elem(), supplied))
	}
	return stored
}

func (s *supply) includesAny() bool {
	for _, child := range s.children {
		if child.includesAny() {
			return true
		}
	}
	return s.included
}

// pathsFor returns what to ask a decoder for, to get the narrowed fields.
func pathsFor(parent fieldpath.Path, narrowed, stored []arrow.Field) []fieldpath.Path {
	storedType := make(map[string]arrow.DataType, len(stored))
	for _, f := range stored {
		storedType[f.Name] = f.Type
	}
	var paths []fieldpath.Path
	for _, f := range narrowed {
		path, children := parent.Child(f.Name), fieldpath.Children(f.Type)
		// A struct with no child left is still read, for its nulls.
		if len(children) == 0 || arrow.TypeEqual(f.Type, storedType[f.Name]) {
			paths = append(paths, path)
		} else {
			paths = append(paths, pathsFor(path, children, fieldpath.Children(storedType[f.Name]))...)
		}
	}
	return paths
}
