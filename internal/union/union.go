// Package union reads across changed message definitions: it finds the fields that
// hold those of several files without loss, and converts columns to them.
package union

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/annotation"
)

// A Member is one file's fields, in their column.Plain types.
type Member struct {
	File   string
	Fields []arrow.Field
}

// Of returns every field of the members, in order of first appearance. The types do
// not depend on the members' order. Where no type holds a field of all members, it has
// the first one's, and there is a partition-schema-mismatch with its path. Each part of
// an annotation comes from the first member that has it.
func Of(members ...Member) (fields []arrow.Field, conflicts []*fault.Error) {
	var m merger
	fields = m.fields(nil, members)
	for _, member := range members {
		fields = annotation.Fill(fields, member.Fields)
	}
	return fields, m.conflicts
}

// Holds reports whether [Convert] can take values from one type to the other.
func Holds(wide, narrow arrow.DataType) bool {
	var m merger
	merged := m.merge(nil, []variant{{DataType: wide}, {DataType: narrow}})
	return m.conflicts == nil && arrow.TypeEqual(merged, wide)
}

// A variant is a type that a field has, and the first file in which it does.
type variant struct {
	arrow.DataType
	file string
}

type merger struct{ conflicts []*fault.Error }

func (m *merger) fields(parent fieldpath.Path, members []Member) []arrow.Field {
	fields, variants := []arrow.Field{}, map[string][]variant{}
	for _, member := range members {
		for _, f := range member.Fields {
			known := variants[f.Name]
			if known == nil {
				fields = append(fields, arrow.Field{Name: f.Name, Nullable: true})
			}
			if !slices.ContainsFunc(known, func(v variant) bool { return arrow.TypeEqual(v.DataType, f.Type) }) {
				variants[f.Name] = append(known, variant{f.Type, member.File})
			}
		}
	}
	for i, f := range fields {
		fields[i].Type = m.merge(parent.Child(f.Name), variants[f.Name])
	}
	return fields
}

func (m *merger) merge(path fieldpath.Path, variants []variant) arrow.DataType {
	variants = slices.DeleteFunc(variants, func(v variant) bool { return v.ID() == arrow.NULL })
	if len(variants) == 0 {
		return arrow.Null
	}
	for i, later := range variants {
		for _, earlier := range variants[:i] {
			if !compatible(earlier.DataType, later.DataType) {
				m.conflicts = append(m.conflicts, fault.New(fault.PartitionSchemaMismatch,
					"%s is %s here and %s in %s, and no type holds both without loss; --exclude it, or read the files apart",
					path, later.DataType, earlier.DataType, earlier.file).InFile(later.file).AtField(path))
				return variants[0].DataType
			}
		}
	}
	inner := func(of func(arrow.DataType) arrow.DataType) arrow.DataType {
		parts := slices.Clone(variants)
		for i, v := range parts {
			parts[i].DataType = of(v.DataType)
		}
		return m.merge(path, parts)
	}
	switch first := variants[0].DataType.(type) {
	case *arrow.StructType:
		members := make([]Member, len(variants))
		for i, v := range variants {
			members[i] = Member{v.file, fieldpath.Children(v.DataType)}
		}
		return arrow.StructOf(m.fields(path, members)...)
	case *arrow.MapType:
		return arrow.MapOf(
			inner(func(t arrow.DataType) arrow.DataType { return t.(*arrow.MapType).KeyType() }),
			inner(func(t arrow.DataType) arrow.DataType { return t.(*arrow.MapType).ItemType() }))
	case arrow.ListLikeType:
		item := inner(func(t arrow.DataType) arrow.DataType { return t.(arrow.ListLikeType).Elem() })
		if n := fixedLength(first); n >= 0 && !slices.ContainsFunc(variants, func(v variant) bool { return fixedLength(v.DataType) != n }) {
			return arrow.FixedSizeListOf(n, item)
		}
		return arrow.ListOf(item)
	case arrow.DecimalType:
		precision := func(v variant) int { return int(v.DataType.(arrow.DecimalType).GetPrecision()) }
		return slices.MaxFunc(variants, func(a, b variant) int { return precision(a) - precision(b) }).DataType
	}
	if !isNumber(variants[0].DataType) {
		return variants[0].DataType
	}
	var w widths
	for _, v := range variants {
		w = w.with(v.DataType)
	}
	return w.commonType()
}

// compatible looks at the outermost level only. If every pair of types is compatible,
// so is the whole set.
func compatible(a, b arrow.DataType) bool {
	isList := func(t arrow.DataType) bool { return t.ID() == arrow.LIST || t.ID() == arrow.FIXED_SIZE_LIST }
	switch {
	case isNumber(a) && isNumber(b):
		return widths{}.with(a).with(b).commonType() != nil
	case a.ID() != b.ID():
		return isList(a) && isList(b)
	case arrow.IsDecimal(a.ID()):
		return a.(arrow.DecimalType).GetScale() == b.(arrow.DecimalType).GetScale()
	}
	return arrow.IsNested(a.ID()) || arrow.TypeEqual(a, b)
}

// fixedLength returns -1 for a list of any length.
func fixedLength(t arrow.DataType) int32 {
	if fixed, ok := t.(*arrow.FixedSizeListType); ok {
		return fixed.Len()
	}
	return -1
}
