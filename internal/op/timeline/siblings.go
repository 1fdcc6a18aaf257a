package timeline

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
)

// Siblings returns the fields that are not selected, but that [Linear] needs for those that are:
// the rest of a quaternion, and the names beside a joint state's lists. With them, a value does
// not depend on what else is selected.
func Siblings(stored []arrow.Field, selected fieldpath.Selection) []fieldpath.Path {
	return siblingsWithin(nil, stored, selected)
}

func siblingsWithin(parent fieldpath.Path, fields []arrow.Field, selected fieldpath.Selection) (paths []fieldpath.Path) {
	if selected.IsAll() {
		return nil
	}
	needed := neededAmong(fields, selected, len(parent) > 0)
	for i, f := range fields {
		switch inside, isSelected := selected.Child(f.Name); {
		case isSelected:
			paths = append(paths, siblingsWithin(parent.Child(f.Name), fieldpath.Children(f.Type), inside)...)
		case needed[i]:
			paths = append(paths, parent.Child(f.Name))
		}
	}
	return paths
}

// neededAmong marks those of one struct's fields on which the selected ones depend.
func neededAmong(fields []arrow.Field, selected fieldpath.Selection, nested bool) []bool {
	needed := make([]bool, len(fields))
	isSelected := func(i int) bool { _, ok := selected.Child(fields[i].Name); return ok }
	// A family of more than four is kept whole too, or a part of it could pass for a quaternion.
	for f, m := range familiesAmong(fields) {
		if len(m.fields) < 4 || !slices.ContainsFunc(m.fields, isSelected) {
			continue
		}
		if f.isBare() && nested { // What else the struct has decides whether x, y, z and w are a rotation.
			return slices.Repeat([]bool{true}, len(fields))
		}
		for _, i := range m.fields {
			needed[i] = true
		}
	}
	if names := namesAmong(fields); names >= 0 {
		needed[names] = slices.ContainsFunc(selected.Apply(fields), func(f arrow.Field) bool { return f.Type.ID() == arrow.LIST && hasFloats(f.Type) })
	}
	return needed
}
