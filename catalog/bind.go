package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/filter"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/util/each"
)

// A boundQuery is a query whose operators have settled their arguments against the sources. Its
// Where and Fields are what is left for the scan.
type boundQuery struct {
	Query
	operators []op.Operator
	// stored has, for each operator, the stored paths that it reads.
	stored [][]fieldpath.Path
}

func (b boundQuery) needs() op.Needs {
	return op.Needs{Fields: slices.Concat(b.stored...), Topics: needsOf(b.operators).Topics}
}

func isBinder(operator op.Operator) bool { _, ok := operator.(op.Binder); return ok }

// bind takes the operators in order, each with the columns that those before it give.
func (c *Catalog) bind(ctx context.Context, q Query) (boundQuery, error) {
	unbound, err := q.operators()
	b := boundQuery{Query: q, operators: unbound, stored: each.Map(unbound, func(o op.Operator) []fieldpath.Path { return o.Needs().Fields })}
	if err != nil || !slices.ContainsFunc(unbound, isBinder) {
		return b, err
	}
	s, err := c.newBinding(q, needsOf(unbound).Topics)
	if s == nil {
		return b, err
	}
	b.operators, b.stored = nil, nil
	for _, operator := range unbound {
		if binder, ok := operator.(op.Binder); ok {
			if operator, err = binder.Bind(ctx, s); err != nil {
				return b, s.fault(err)
			}
		}
		if operator == nil {
			continue
		}
		reads := slices.DeleteFunc(slices.Clone(operator.Needs().Fields), func(p fieldpath.Path) bool { return !s.decoded[p[0]] })
		b.operators, b.stored = append(b.operators, operator), append(b.stored, reads)
		if err := s.pass(operator); err != nil {
			return b, err
		}
	}
	b.Where = s.filter()
	if q.Fields == nil && slices.ContainsFunc(b.operators, func(o op.Operator) bool { return o.Traits().ReplacesColumns }) {
		if b.Fields = []string{}; !q.OmitKeys {
			b.Fields = append(b.Fields, each.Map(s.keys, func(f arrow.Field) string { return f.Name })...)
		}
	}
	return b, nil
}

// A binding is the [op.Sources] of one query, as it passes the steps.
type binding struct {
	columns
	// whole has every file, and main those that may have the main topic. They give no warnings.
	whole, main *Catalog
	query       Query
	conflicts   bool
	schema      *arrow.Schema
	// decoded has the stored columns and keys that are still there, and unchanged those, and the
	// metadata, that a filter would see as the scan gives them.
	decoded, unchanged map[string]bool
	// reshaped is set after a step whose rows depend on their neighbours.
	reshaped bool
	pushed   []string

	// resolve finds names in the schema resolving.
	resolve   func(string) (fieldpath.Path, error)
	resolving *arrow.Schema
}

// newBinding returns nil if no file has rows, or planning is going to fail.
func (c *Catalog) newBinding(q Query, topics []op.Topic) (*binding, error) {
	quiet := *c
	quiet.config.OnWarning = func(*fault.Error) {}
	topics, err := quiet.resolveTopics(topics)
	if err != nil && len(c.files) > 0 {
		return nil, err
	}
	s := &binding{whole: &quiet, main: quiet.withoutInputs(q.Topic, topics), decoded: map[string]bool{}, unchanged: map[string]bool{}}
	if s.all, err = s.main.topicFilesIn(q.SchemaMode, q.Topic); err != nil || len(s.all) == 0 {
		return nil, err
	}
	where, _ := filter.Parse(q.Where)
	stored, conflicts := q.SchemaMode.fieldsOf(s.all)
	if stored == nil && conflicts != nil {
		return nil, conflicts[0]
	}
	s.read, s.stored, s.conflicts, s.keys = s.all, stored, conflicts != nil, s.main.keyFields(s.all, where)
	s.query = s.main.mainQuery(q, topics, c.files)
	for _, f := range core.MetaFields() {
		if slices.ContainsFunc(q.Meta, func(name string) bool { return strings.TrimSpace(name) == f.Name }) && !hasField(s.stored, f.Name) && !hasField(s.keys, f.Name) {
			s.meta, s.unchanged[f.Name] = append(s.meta, f), true
		}
	}
	for _, f := range slices.Concat(s.stored, s.keys) {
		s.decoded[f.Name], s.unchanged[f.Name] = true, true
	}
	s.schema = schemaOf(slices.Concat(s.stored, s.keys, s.meta))
	return s, nil
}

// pass moves on to the operator's output.
func (s *binding) pass(operator op.Operator) error {
	topics, err := s.whole.resolveTopics(operator.Needs().Topics)
	if err != nil {
		return err
	}
	var inputs []*arrow.Schema
	for _, t := range topics {
		var fields []arrow.Field
		all, err := topicFilesOf(t.Name, s.whole.files)
		if err == nil {
			fields, err = inputFields(t, all[:1], all, s.query.SchemaMode)
		}
		if err != nil {
			return faultOf(t, err)
		}
		inputs = append(inputs, schemaOf(fields))
	}
	// A step may add a column under the name of one that is not selected.
	in := s.schema
	for _, t := range topics {
		if i := in.FieldIndices(t.Column); i != nil && s.decoded[t.Column] && !s.Selects(fieldpath.Path{t.Column}) {
			in = arrow.NewSchema(slices.Delete(in.Fields(), i[0], i[0]+1), nil)
			s.decoded[t.Column], s.unchanged[t.Column] = false, false
		}
	}
	if s.schema, err = operator.Schema(in, inputs); err != nil {
		return fault.From(err, fault.InvalidRequest)
	}
	traits := operator.Traits()
	for _, f := range in.Fields()[2:] {
		if traits.ReplacesColumns && s.IsStored(f.Name) {
			s.decoded[f.Name], s.unchanged[f.Name] = false, false
		}
		after, _ := s.schema.FieldsByName(f.Name)
		if after == nil || !arrow.TypeEqual(after[0].Type, f.Type) {
			s.unchanged[f.Name] = false
		}
	}
	s.reshaped = s.reshaped || !traits.Stateless && !traits.Reorders
	return nil
}

func (s *binding) fault(err error) error {
	if errors.Is(err, fault.FieldNotInFile) && s.query.SchemaMode != Union {
		err = suggestUnion(fault.From(err, fault.FieldNotInFile), s.all)
	}
	return fault.From(err, fault.InvalidRequest).InFile(s.all[0].Name)
}

func (s *binding) Schema() *arrow.Schema { return s.schema }

func (s *binding) Resolve(dotted string) (fieldpath.Path, error) {
	if s.resolving != s.schema {
		s.resolving, s.resolve = s.schema, resolver(s.schema.Fields())
	}
	return s.resolve(dotted)
}

func (s *binding) IsStored(column string) bool { return s.decoded[column] && !hasField(s.keys, column) }

func (s *binding) Selects(path fieldpath.Path) bool {
	chosen, err := s.selection(s.query)
	return err != nil || slices.ContainsFunc(chosen.paths(slices.Concat(s.stored, s.keys)), func(p fieldpath.Path) bool { return p.Contains(path) || path.Contains(p) })
}

func (s *binding) HasTopic(name string) bool { return s.whole.holds(name) }

func (s *binding) FirstRow(ctx context.Context, fields []fieldpath.Path) (arrow.RecordBatch, error) {
	q := Query{Topic: s.query.Topic, Time: s.query.Time, TimeUnit: s.query.TimeUnit, SchemaMode: s.query.SchemaMode, Fields: []string{}, Limit: new(uint64(1))}
	planned, err := s.main.planTopic(ctx, q, fields)
	if err != nil {
		return nil, err
	}
	for _, path := range fields {
		planned.Projection.Fields = append(planned.Projection.Fields, core.FieldRef{Path: path})
	}
	options := core.Options{OnDamage: s.main.config.OnDamage, OnWarning: s.main.config.OnWarning, Workers: 1, Partitions: 1}
	result, err := core.Execute(ctx, planned.Plan, s.main.registry, options)
	if err != nil {
		return nil, err
	}
	for batch, err := range result.Batches() {
		return batch, err
	}
	return nil, nil
}

// PushFilter leaves it to planning which of several schemas counts, and to explain a conflict.
func (s *binding) PushFilter(condition string) bool {
	if _, err := filter.Parse(condition); err != nil || s.reshaped {
		return false
	}
	candidates := [][]arrow.Field{s.stored}
	for i, p := range s.all {
		if s.query.SchemaMode != Union && (i == 0 || p.topic.Schema != s.all[i-1].topic.Schema) {
			candidates = append(candidates, p.topic.Schema.Fields())
		}
	}
	for _, stored := range candidates {
		fields := slices.DeleteFunc(slices.Concat(stored, s.keys, s.meta), func(f arrow.Field) bool {
			unchanged, known := s.unchanged[f.Name]
			return known && !unchanged
		})
		if _, err := filter.Resolve(condition, fields, resolver(fields)); err == nil || s.conflicts && !errors.Is(err, fault.FieldNotInFile) {
			s.pushed = append(s.pushed, condition)
			return true
		}
	}
	return false
}

// filter returns the conditions that were pushed, as one.
func (s *binding) filter() string {
	if len(s.pushed) < 2 {
		return strings.Join(s.pushed, "")
	}
	return "(" + strings.Join(s.pushed, ") and (") + ")"
}
