// Package annotation carries the units, descriptions and constants of [column.Annotation]
// from one schema to another, without parsing them.
package annotation

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
)

var keys = []string{column.UnitKey, column.DescriptionKey, column.ConstantsKey}

// Only returns the part of a field's metadata that is its annotation.
func Only(m arrow.Metadata) arrow.Metadata { return fill(arrow.Metadata{}, m) }

// fill adds the parts of from's annotation that m lacks.
func fill(m, from arrow.Metadata) arrow.Metadata {
	for _, key := range keys {
		if value, ok := from.GetValue(key); ok && m.FindKey(key) < 0 {
			m = arrow.NewMetadata(append(slices.Clip(m.Keys()), key), append(slices.Clip(m.Values()), value))
		}
	}
	return m
}

// Map returns fields of column.Plain types with new metadata, at any depth.
func Map(fields []arrow.Field, change func(arrow.Metadata) arrow.Metadata) []arrow.Field {
	mapped := slices.Clone(fields)
	for i, f := range fields {
		mapped[i].Metadata = change(f.Metadata)
		if inner := members(f.Type); inner != nil {
			mapped[i].Type = withMembers(f.Type, Map(inner, change))
		}
	}
	return mapped
}

// Fill returns the fields, each with what it lacks of the annotation of its namesake in
// from, at any depth.
func Fill(fields, from []arrow.Field) []arrow.Field {
	if !Any(from) {
		return fields
	}
	byName := make(map[string]int, len(from))
	for i, f := range from {
		byName[f.Name] = i
	}
	filled := slices.Clone(fields)
	for i, f := range fields {
		at, found := byName[f.Name]
		if !found {
			continue
		}
		filled[i].Metadata = fill(f.Metadata, from[at].Metadata)
		if inner := members(from[at].Type); Any(inner) {
			filled[i].Type = withMembers(f.Type, Fill(members(f.Type), inner))
		}
	}
	return filled
}

// Any reports whether a field has an annotation, at any depth.
func Any(fields []arrow.Field) bool {
	return slices.ContainsFunc(fields, func(f arrow.Field) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return f.Metadata.FindKey(key) >= 0 }) || Any(members(f.Type))
	})
}

// Equal reports whether the fields have the same names and annotations, in the same order.
func Equal(a, b []arrow.Field) bool {
	return slices.EqualFunc(a, b, func(a, b arrow.Field) bool {
		return a.Name == b.Name && Only(a.Metadata).Equal(Only(b.Metadata)) && (a.Type == b.Type || Equal(members(a.Type), members(b.Type)))
	})
}

// maxRepeatedBytes bounds what a schema spends on further copies of the same constants.
const maxRepeatedBytes = 256 << 10

// Bound returns the fields without the copies of constants that would make a schema large,
// as when a thousand fields have one long enum. The first copy always stays.
func Bound(fields []arrow.Field) []arrow.Field {
	if !Any(fields) {
		return fields
	}
	seen, repeated := map[string]bool{}, 0
	return Map(fields, func(m arrow.Metadata) arrow.Metadata {
		at := m.FindKey(column.ConstantsKey)
		if at < 0 {
			return m
		}
		switch text := m.Values()[at]; {
		case !seen[text]:
			seen[text] = true
		case repeated+len(text) <= maxRepeatedBytes:
			repeated += len(text)
		default:
			return arrow.NewMetadata(slices.Delete(slices.Clone(m.Keys()), at, at+1), slices.Delete(slices.Clone(m.Values()), at, at+1))
		}
		return m
	})
}

// members returns the fields of the struct within any lists and maps.
func members(t arrow.DataType) []arrow.Field {
	switch t := t.(type) {
	case *arrow.MapType:
		return members(t.ItemType())
	case arrow.ListLikeType:
		return members(t.Elem())
	}
	return fieldpath.Children(t)
}

func withMembers(t arrow.DataType, fields []arrow.Field) arrow.DataType {
	switch t := t.(type) {
	case *arrow.StructType:
		return arrow.StructOf(fields...)
	case *arrow.MapType:
		return arrow.MapOf(t.KeyType(), withMembers(t.ItemType(), fields))
	case *arrow.ListType:
		return arrow.ListOf(withMembers(t.Elem(), fields))
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOf(t.Len(), withMembers(t.Elem(), fields))
	}
	return t
}

// Relabel consumes a batch, and returns its rows with a schema that differs from their own
// in metadata alone. No values are copied.
func Relabel(batch arrow.RecordBatch, schema *arrow.Schema) arrow.RecordBatch {
	defer batch.Release()
	columns := make([]arrow.Array, batch.NumCols())
	for i, values := range batch.Columns() {
		data := retype(values.Data(), schema.Field(i).Type)
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	return array.NewRecordBatch(schema, columns, batch.NumRows())
}

func retype(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	nested, ok := t.(arrow.NestedType)
	if !ok {
		data.Retain()
		return data
	}
	children := make([]arrow.ArrayData, nested.NumFields())
	for i, f := range nested.Fields() {
		children[i] = retype(data.Children()[i], f.Type)
		defer children[i].Release()
	}
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

// EachUnit calls use for each field that has a unit, at any depth below parent.
func EachUnit(parent fieldpath.Path, fields []arrow.Field, use func(path fieldpath.Path, unit string)) {
	for _, f := range fields {
		if unit, ok := f.Metadata.GetValue(column.UnitKey); ok {
			use(parent.Child(f.Name), unit)
		}
		if inner := members(f.Type); inner != nil {
			EachUnit(parent.Child(f.Name), inner, use)
		}
	}
}
