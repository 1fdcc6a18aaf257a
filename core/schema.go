package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/annotation"
	"github.com/unspool/unspool/internal/op"
)

// The keys of the field metadata, each with the value "true", that marks the
// first two columns of a read.
const (
	RowNumberMarker = op.RowNumberMarker // "roboto.topic_data.row_number"
	TimestampMarker = op.TimestampMarker // "roboto.topic_data.timestamp"
)

// Marked reports whether a field has the marker.
//
// Deprecated: Only for unspool's own packages.
func Marked(field arrow.Field, marker string) bool {
	value, _ := field.Metadata.GetValue(marker)
	return value == "true"
}

// ValueFields returns the stored fields without the marked columns, which a file
// has if it was written from a read.
//
// Deprecated: Only for unspool's own packages.
func ValueFields(stored []arrow.Field) []arrow.Field {
	return slices.DeleteFunc(slices.Clone(stored), func(f arrow.Field) bool {
		return Marked(f, RowNumberMarker) || Marked(f, TimestampMarker)
	})
}

// outputSchema puts the row number and the timestamp before the values. Of those, it keeps
// no metadata but the annotations.
func outputSchema(values []arrow.Field) *arrow.Schema {
	return op.SchemaOf(annotation.Map(values, annotation.Only))
}

// CompareFields returns partition-schema-mismatch, naming the fields that differ,
// unless a later file has the same fields as the first. The order of the top
// level does not matter, since a read sorts it.
//
// Deprecated: Only for unspool's own packages.
func CompareFields(firstFile string, first []arrow.Field, laterFile string, later []arrow.Field) error {
	var d differences
	d.compare(nil, first, later)
	if len(d.found) == 0 {
		return nil
	}
	const maxShown = 8
	shown := strings.Join(d.found[:min(len(d.found), maxShown)], "; ")
	if len(d.found) > maxShown {
		shown += fmt.Sprintf("; and %d more", len(d.found)-maxShown)
	}
	return fault.New(fault.PartitionSchemaMismatch,
		"its fields differ from those of %s: %s. Read across them with --schema-mode union, or select fields that agree",
		firstFile, shown).InFile(laterFile).AtField(d.firstPath)
}

type differences struct {
	found     []string
	firstPath fieldpath.Path
}

func (d *differences) add(path fieldpath.Path, format string, args ...any) {
	if d.found == nil {
		d.firstPath = path
	}
	d.found = append(d.found, path.String()+" "+fmt.Sprintf(format, args...))
}

func (d *differences) compare(parent fieldpath.Path, first, later []arrow.Field) {
	unmatched := make(map[string]arrow.DataType, len(later))
	for _, f := range later {
		unmatched[f.Name] = f.Type
	}
	for _, f := range first {
		if t, ok := unmatched[f.Name]; !ok {
			d.add(parent.Child(f.Name), "is missing")
		} else if !arrow.TypeEqual(f.Type, t) {
			d.compareTypes(parent.Child(f.Name), f.Type, t)
		}
		delete(unmatched, f.Name)
	}
	for _, f := range later {
		if _, ok := unmatched[f.Name]; ok {
			d.add(parent.Child(f.Name), "is new")
		}
	}
}

// compareTypes says how two types that are not equal differ.
func (d *differences) compareTypes(path fieldpath.Path, first, later arrow.DataType) {
	before := len(d.found)
	if first.ID() == later.ID() {
		d.compare(path, fieldpath.Children(first), fieldpath.Children(later))
	}
	switch {
	case len(d.found) > before:
	case first.ID() == arrow.STRUCT && later.ID() == arrow.STRUCT:
		d.add(path, "has its fields in another order")
	default:
		d.add(path, "is %s, not %s", later, first)
	}
}

func isNested(f arrow.Field) bool {
	_, nested := f.Type.(arrow.NestedType)
	return nested
}

// missingField returns field-not-in-file if the path is not among the fields.
func missingField(fields []arrow.Field, path fieldpath.Path) *fault.Error {
	found := fieldpath.Lookup(fields, path)
	if len(found) == len(path) {
		return nil
	}
	missing := path[:len(found)+1]
	return fault.New(fault.FieldNotInFile, "there is no field %s; `unspool schema` lists the fields", missing).AtField(missing)
}
