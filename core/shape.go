package core

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/fieldindex"
	"github.com/unspool/unspool/internal/union"
)

// A shaped is one column of a view, in the type that the plan wants.
type shaped struct {
	field arrow.Field
	// stored is an index into the view's combined fields, or -1. Then the column is an
	// message time, or else a constant: a string, an int64, or nil for null.
	stored      int
	messageTime scan.ClockKind
	constant    any
}

func (c shaped) isConstant() bool { return c.stored < 0 && c.messageTime == "" }

// shape sets the view's columns: those of the paths, sorted by name, and then meta.
func (o *openPartition) shape(v *view, paths []fieldpath.Path, meta []arrow.Field) error {
	have := fieldsOf(v.fields)
	want, err := o.wanted(slices.DeleteFunc(slices.Clone(paths), o.isAdded), have)
	if err != nil {
		return err
	}
	places := make(map[string]int, len(have))
	for i, f := range have {
		places[f.Name] = i
	}
	for _, f := range want {
		i, found := places[f.Name]
		if !found {
			i = -1
		} else if o.union != nil && !union.Holds(f.Type, have[i].Type) {
			return fault.New(fault.PartitionSchemaMismatch,
				"%s is %s, which the plan's %s cannot hold; make the plan again if the file has changed", f.Name, have[i].Type, f.Type).
				InFile(v.files[v.fields[i].from[0].contributor].name).AtField([]string{f.Name})
		}
		v.columns = append(v.columns, shaped{field: f, stored: i})
	}
	var added []string
	for _, path := range paths {
		if o.isAdded(path) {
			added = append(added, path[0])
		}
	}
	for _, f := range meta {
		added = append(added, f.Name)
	}
	for _, name := range added {
		c, err := o.addedColumn(name, v.files[0])
		if err != nil {
			return err
		}
		v.columns = append(v.columns, c)
	}
	slices.SortFunc(v.columns[:len(v.columns)-len(meta)], func(a, b shaped) int { return strings.Compare(a.field.Name, b.field.Name) })
	for _, c := range v.columns {
		v.schema = append(v.schema, c.field)
	}
	v.asStored = o.union == nil && added == nil
	return nil
}

// wanted returns the fields at the paths: those of the union, or else what the files have.
func (d declared) wanted(paths []fieldpath.Path, have []arrow.Field) ([]arrow.Field, error) {
	if d.union == nil {
		return have, nil
	}
	known := fieldindex.New(d.union)
	for _, path := range paths {
		if !known.Has(path) {
			return nil, fault.New(fault.InvalidPlan, "union has no field %s; add it there, or make the plan again", path).AtField(path)
		}
	}
	return fieldpath.Select(paths...).Apply(d.union), nil
}

// reshape consumes a chunk of the combined fields, and returns one of the columns. It
// borrows the same rows of the view's first file.
func (v view) reshape(c chunk, first *file, firstRows chunk) chunk {
	if v.asStored {
		return c
	}
	defer c.release()
	out := c.narrow(nil, nil)
	for _, s := range v.columns {
		switch {
		case s.isConstant():
			out = append(out, repeat(s.constant, s.field.Type, c.len()))
		case s.stored >= 0:
			out = append(out, union.Convert(c.values()[s.stored], s.field.Type))
		default:
			times := firstRows.values()[len(first.fields)+slices.Index(first.messageTimes, s.messageTime)]
			times.Retain()
			out = append(out, times)
		}
	}
	return out
}

// knownBounds returns what holds of each of the filter's paths in the whole partition.
func (o *openPartition) knownBounds() []scan.Bounds {
	paths, stored := o.filter.Paths(), fieldindex.New(fieldsOf(o.filtered.fields))
	bounds, columns := make([]scan.Bounds, len(paths)), map[string]shaped{}
	for _, c := range o.filtered.columns {
		columns[c.field.Name] = c
	}
	for i, path := range paths {
		if c := columns[path[0]]; c.constant != nil {
			bounds[i] = scan.Bounds{Min: c.constant, Max: c.constant, NoNulls: true}
		} else if c.messageTime == "" {
			bounds[i].OnlyNulls = !stored.Has(path)
		}
	}
	return bounds
}

// storedAsFiltered returns whether a decoder would see in a field what the filter does.
func (o *openPartition) storedAsFiltered() func(fieldpath.Path) bool {
	have, filtered := fieldindex.New(fieldsOf(o.filtered.fields)), fieldindex.New(o.filtered.schema)
	return func(path fieldpath.Path) bool {
		stored, seen := have.Lookup(path), filtered.Lookup(path)
		return len(stored) == len(path) && arrow.TypeEqual(stored[len(path)-1].Type, seen[len(path)-1].Type)
	}
}
