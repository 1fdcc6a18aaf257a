package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/annotation"
	"github.com/unspool/unspool/internal/fieldindex"
	"github.com/unspool/unspool/internal/filter"
	"github.com/unspool/unspool/internal/op/timeline"
	"github.com/unspool/unspool/internal/union"
	"github.com/unspool/unspool/internal/util/each"
)

// A SchemaMode says how files with different fields are read.
type SchemaMode string

const (
	// Strict refuses them as partition-schema-mismatch. It is the default.
	Strict SchemaMode = "strict"
	// Union reads every field of any of them. What a file lacks is null, and numbers widen
	// where nothing is lost.
	Union SchemaMode = "union"
)

func (m SchemaMode) fieldsOf(topicFiles []*topicFile) (fields []arrow.Field, conflicts []*fault.Error) {
	switch m {
	case "", Strict:
		return topicFiles[0].fields(), nil
	case Union:
		return union.Of(each.Map(topicFiles, func(p *topicFile) union.Member { return union.Member{File: p.Name, Fields: p.fields()} })...)
	}
	return nil, []*fault.Error{fault.New(fault.InvalidRequest, "the schema mode is %q; it must be %s or %s", m, Strict, Union)}
}

func (p *topicFile) fields() []arrow.Field { return core.ValueFields(p.topic.Schema.Fields()) }

// columns are the ones that a query can name.
type columns struct {
	// read are the files in the plan, and all are those with the topic.
	read, all          []*topicFile
	stored, keys, meta []arrow.Field
	// marked are the row numbers and times of a file that was written from a read.
	marked []arrow.Field
	// conflicts are the fields to which no one type suits all files.
	conflicts []*fault.Error
	// interpolated is set if a step takes values between the rows.
	interpolated bool
}

// choose binds the query, and sets the plan's schema, projection, filter and added columns. It
// also returns the columns that the scan gives.
func (c columns) choose(plan *core.Plan, q Query, bind binder) (boundQuery, []arrow.Field, error) {
	if err := c.addMeta(plan, &q); err != nil {
		return boundQuery{}, nil, err
	}
	// Files outside the window lend their fields, so that the schema is the same for any
	// window, unless they are in conflict.
	lenders := slices.Concat(c.read, c.all)
	bound, err := c.chooseAmong(lenders, plan, q, bind)
	if q.SchemaMode == Union && err != nil && c.conflicts != nil {
		bound, err = c.chooseAmong(c.read, plan, q, bind)
	}
	if errors.Is(err, fault.FieldNotInFile) && q.SchemaMode != Union {
		err = suggestUnion(fault.From(err, fault.FieldNotInFile), lenders)
	}
	if err != nil {
		return bound, nil, err
	}
	return bound, c.scanned(slices.Concat(projected(plan), bound.needs().Fields)), nil
}

// addMeta takes a metadata column that is hidden as the name of a field.
func (c *columns) addMeta(plan *core.Plan, q *Query) error {
	known := core.MetaFields()
	for _, name := range q.Meta {
		found := fieldpath.Lookup(known, fieldpath.Path{strings.TrimSpace(name)})
		if found == nil {
			return fault.New(fault.InvalidRequest, "there is no metadata column %q; there are %s", name,
				strings.Join(each.Map(known, func(f arrow.Field) string { return f.Name }), ", "))
		}
		switch name = found[0].Name; {
		case slices.Contains(plan.Meta, name):
		case stores(c.read, name) || q.SchemaMode == Union && stores(c.all, name) || hasField(c.keys, name):
			if q.Fields != nil {
				q.Fields = append(slices.Clip(q.Fields), name)
			}
		default:
			if need, isTime := metaNeeds[name]; isTime {
				if err := require(c.read, need, "leave "+name+" out of --meta"); err != nil {
					return err
				}
			}
			plan.Meta, c.meta = append(plan.Meta, name), append(c.meta, found[0])
		}
	}
	return nil
}

func hasField(fields []arrow.Field, name string) bool {
	return fieldpath.Lookup(fields, fieldpath.Path{name}) != nil
}

// borrow takes the stored fields from some files.
func (c *columns) borrow(lenders []*topicFile, mode SchemaMode) error {
	if c.stored, c.conflicts = mode.fieldsOf(lenders); c.stored == nil && c.conflicts != nil {
		return c.conflicts[0]
	}
	if mode != Union {
		c.marked = slices.DeleteFunc(c.read[0].topic.Schema.Fields(), func(f arrow.Field) bool {
			return !core.Marked(f, core.RowNumberMarker) && !core.Marked(f, core.TimestampMarker)
		})
	}
	return nil
}

func (c *columns) chooseAmong(lenders []*topicFile, plan *core.Plan, q Query, bind binder) (boundQuery, error) {
	if err := c.borrow(lenders, q.SchemaMode); err != nil {
		return boundQuery{}, err
	}
	bound, err := bind(*c, q)
	if err != nil {
		return bound, err
	}
	if c.interpolated || len(bound.operators) > 0 && bound.operators[0].Needs().Interpolates {
		bound.stored = c.withSiblings(bound)
	}
	return bound, c.project(plan, bound)
}

// withSiblings returns the paths that each step reads, with those added to the first step's that
// it needs to interpolate what is decoded.
func (c *columns) withSiblings(q boundQuery) [][]fieldpath.Path {
	s, _ := c.selection(q.Query) // project reports a fault.
	siblings := timeline.Siblings(c.stored, fieldpath.Select(append(s.paths(c.stored), q.needs().Fields...)...))
	return append([][]fieldpath.Path{slices.Concat(q.stored[0], siblings)}, q.stored[1:]...)
}

func (c *columns) project(plan *core.Plan, q boundQuery) error {
	first, needs := c.read[0], q.needs()
	s, err := c.selection(q.Query)
	if err != nil {
		return explainPoints(explainAddedName(first.fault(err), needs.Topics), q.operators)
	}
	offered := slices.Concat(c.stored, c.keys)
	if q.OmitKeys && q.Fields == nil {
		offered = c.stored
	}
	projected := s.paths(offered)
	plan.Schema, plan.Projection = first.schemaRef(offered), core.Projection{All: true}
	if q.Fields != nil || len(s.excluded) > 0 {
		plan.Projection = core.Projection{Fields: append([]core.FieldRef{}, each.Map(projected, func(p fieldpath.Path) core.FieldRef { return core.FieldRef{Path: p} })...)}
	}
	filtered, err := c.setWhere(plan, q.pushed.filter)
	used := slices.Concat(projected, filtered, needs.Fields)
	// A conflict may be why the filter does not fit.
	if conflict := firstWithin(c.conflicts, used); conflict != nil {
		return conflict
	}
	if err != nil {
		return first.fault(err)
	}
	if keys := fieldpath.Select(used...).Apply(c.keys); keys != nil {
		plan.Keys = core.PlanFields(keys)
	}
	if q.SchemaMode == Union {
		plan.Union = core.PlanFields(fieldpath.Select(used...).Apply(c.stored))
		return nil
	}
	if shared := c.sharedAnnotations(fieldpath.Select(used...)); shared != nil {
		plan.Annotations, c.stored = core.PlanFields(shared), annotation.Fill(c.stored, shared)
	}
	return c.checkAlike(s, used, needs.Fields)
}

// firstWithin returns the first conflict whose field is in or above one of the paths, or nil.
func firstWithin(conflicts []*fault.Error, paths []fieldpath.Path) *fault.Error {
	if len(conflicts) == 0 || len(paths) == 0 {
		return nil
	}
	all := fieldpath.Select(paths...)
	for _, conflict := range conflicts {
		within, ok := all, true
		for i := 0; ok && i < len(conflict.FieldPath); i++ {
			within, ok = within.Child(conflict.FieldPath[i])
		}
		if ok {
			return conflict
		}
	}
	return nil
}

// sharedAnnotations returns nil if the files agree on them. Otherwise the plan must have
// them, so that all of its slices give one schema.
func (c columns) sharedAnnotations(used fieldpath.Selection) []arrow.Field {
	first := c.read[0].topic.Schema
	fields := used.Apply(c.read[0].fields())
	shared, differ := fields, false
	for _, p := range c.read[1:] {
		if p.topic.Schema == first {
			continue
		}
		if own := used.Apply(p.fields()); !annotation.Equal(fields, own) {
			shared, differ = annotation.Fill(shared, own), true
		}
	}
	if !differ || !annotation.Any(shared) {
		return nil
	}
	return shared
}

// setWhere returns the filter's paths, if it could be resolved.
func (c columns) setWhere(plan *core.Plan, where string) (_ []fieldpath.Path, err error) {
	if where == "" {
		return nil, nil
	}
	fields := slices.Concat(c.stored, c.marked, c.keys, c.meta)
	plan.Where, err = filter.Resolve(where, fieldindex.New(fields), resolver(fields))
	if resolved, _ := filter.Parse(plan.Where); resolved != nil {
		return resolved.Paths(), err
	}
	return nil, err
}

// checkAlike finds before any row what would differ between the partitions, since each
// may be executed apart. If no fields are named, none is dropped in silence.
func (c columns) checkAlike(s selection, used, needed []fieldpath.Path) error {
	decoded := func(fields []arrow.Field) []arrow.Field {
		return fieldpath.Select(append(s.paths(fields), needed...)...).Apply(fields)
	}
	first, want := c.read[0], decoded(c.stored)
	for _, p := range c.read[1:] {
		err := core.CompareFields(first.Name, want, p.Name, decoded(p.fields()))
		if missing := p.firstMissing(used, c.stored); missing != nil && (err == nil || !s.included.IsAll()) {
			return p.fault(fault.New(fault.FieldNotInFile, "there is no field %s", missing).AtField(missing))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// firstMissing returns a path among the fields, down to the first name that the file lacks.
func (p *topicFile) firstMissing(paths []fieldpath.Path, among []arrow.Field) fieldpath.Path {
	own, known := fieldindex.New(p.topic.Schema.Fields()), fieldindex.New(among)
	for _, path := range paths {
		if n := len(own.Lookup(path)); n < len(path) && known.Has(path[:1]) {
			return path[:n+1]
		}
	}
	return nil
}

// suggestUnion adds the remedy for a field that only some files have.
func suggestUnion(missing *fault.Error, topicFiles []*topicFile) error {
	for _, p := range topicFiles {
		if path := missing.FieldPath; len(path) > 0 && len(fieldpath.Lookup(p.fields(), path)) == len(path) {
			cause, spot, hasSpot := strings.Cut(missing.Message, "\n")
			if missing.Message = fmt.Sprintf("%s. %s has it, and --schema-mode union makes it null elsewhere", cause, p.Name); hasSpot {
				missing.Message += "\n" + spot
			}
			break
		}
	}
	return missing
}

func projected(plan *core.Plan) []fieldpath.Path {
	if plan.Projection.All {
		return plan.Schema.FieldPaths
	}
	return each.Map(plan.Projection.Fields, func(f core.FieldRef) fieldpath.Path { return f.Path })
}
