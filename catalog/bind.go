package catalog

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/util/each"
)

// A boundQuery is a query whose operators have settled their arguments against the sources. Its
// Fields are those that are left for the scan.
type boundQuery struct {
	Query
	operators []op.Operator
	// stored has, for each operator, the stored paths that it reads.
	stored [][]fieldpath.Path
	pushed pushdown
}

func (b boundQuery) needs() op.Needs {
	return op.Needs{Fields: slices.Concat(b.stored...), Topics: needsOf(b.operators).Topics}
}

// A binder gives a query its operators, once the columns of the scan are known.
type binder func(columns, Query) (boundQuery, error)

// rebind is the binder that keeps what b has settled.
func (b boundQuery) rebind(_ columns, q Query) (boundQuery, error) {
	b.Query = q
	return b, nil
}

func isBinder(operator op.Operator) bool { _, ok := operator.(op.Binder); return ok }

// binder returns that of some operators. main has the files that may hold the main topic.
func (c *Catalog) binder(ctx context.Context, main *Catalog, unbound []op.Operator) binder {
	if !slices.ContainsFunc(unbound, isBinder) {
		return boundQuery{operators: unbound, stored: each.Map(unbound, func(o op.Operator) []fieldpath.Path { return o.Needs().Fields })}.rebind
	}
	return func(scanned columns, q Query) (boundQuery, error) {
		s := &binding{
			columns: scanned, whole: c, main: main, query: q, decoded: map[string]bool{}, hidden: map[string]bool{},
			schema: op.SchemaOf(slices.Concat(scanned.stored, scanned.keys, scanned.meta)),
		}
		for _, f := range slices.Concat(s.stored, s.keys) {
			s.decoded[f.Name] = true
		}
		return s.bind(ctx, unbound)
	}
}

// A binding is the [op.Sources] of one query, as it passes the steps.
type binding struct {
	columns
	// whole has every file, and main those that may have the main topic.
	whole, main *Catalog
	query       Query
	schema      *arrow.Schema
	// decoded tells of each stored column and key whether it is still there. hidden has those that
	// are not selected, and whose name a step has taken.
	decoded, hidden map[string]bool
	// reshaped is set after a step whose rows depend on their neighbours.
	reshaped bool
	pushed   pushdown

	// resolve finds names in the schema resolving.
	resolve   func(string) (fieldpath.Path, error)
	resolving *arrow.Schema
}

// bind takes the operators in order, each with the columns that those before it give.
func (s *binding) bind(ctx context.Context, unbound []op.Operator) (b boundQuery, err error) {
	for _, operator := range unbound {
		if binder, ok := operator.(op.Binder); ok {
			if operator, err = binder.Bind(ctx, s); err != nil {
				return b, fault.From(err, fault.InvalidRequest).InFile(s.read[0].Name)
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
	b.Query, b.pushed = s.query, s.pushed
	if b.Fields == nil && slices.ContainsFunc(b.operators, func(o op.Operator) bool { return o.Traits().ReplacesColumns }) {
		if b.Fields = []string{}; !b.OmitKeys {
			b.Fields = append(b.Fields, each.Map(s.keys, func(f arrow.Field) string { return f.Name })...)
		}
	}
	return b, nil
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
			t.Interpolated = false // Later steps see only what is selected.
			fields, _, err = inputFields(t, all[:1], all, s.query.SchemaMode)
		}
		if err != nil {
			return faultOf(t, err)
		}
		inputs = append(inputs, op.SchemaOf(fields))
	}
	// A step may add a column under the name of one that is not selected.
	in := s.schema
	for _, t := range topics {
		if i := in.FieldIndices(t.Column); i != nil && s.decoded[t.Column] && !s.Selects(fieldpath.Path{t.Column}) {
			in = arrow.NewSchema(slices.Delete(in.Fields(), i[0], i[0]+1), nil)
			s.decoded[t.Column], s.hidden[t.Column] = false, true
		}
	}
	if s.schema, err = operator.Schema(in, inputs); err != nil {
		return fault.From(err, fault.InvalidRequest)
	}
	traits := operator.Traits()
	for _, f := range s.stored {
		s.decoded[f.Name] = s.decoded[f.Name] && !traits.ReplacesColumns
	}
	s.reshaped = s.reshaped || !traits.Stateless && !traits.Reorders
	return nil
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

func (s *binding) TopicNames() []string { return s.whole.TopicNames() }

func (s *binding) FirstRow(ctx context.Context, fields []fieldpath.Path, suits func(arrow.RecordBatch, int) bool) (arrow.RecordBatch, error) {
	q := Query{Topic: s.query.Topic, Time: s.query.Time, TimeUnit: s.query.TimeUnit, SchemaMode: s.query.SchemaMode, Fields: []string{}}
	quiet := *s.main
	quiet.config.OnWarning = func(*fault.Error) {} // The read itself gives them.
	planned, err := quiet.planTopic(ctx, q, boundQuery{stored: [][]fieldpath.Path{fields}}.rebind)
	if err != nil {
		return nil, err
	}
	for _, path := range fields {
		planned.Projection.Fields = append(planned.Projection.Fields, core.FieldRef{Path: path})
	}
	// The very first row nearly always suits, and a limit keeps the decoder from reading ahead.
	planned.Limit = new(uint64(1))
	if row, err := quiet.findRow(ctx, planned.Plan, suits); row != nil || err != nil {
		return row, err
	}
	planned.Limit = nil
	return quiet.findRow(ctx, planned.Plan, suits)
}

func (c *Catalog) findRow(ctx context.Context, plan *core.Plan, suits func(arrow.RecordBatch, int) bool) (arrow.RecordBatch, error) {
	result, err := core.Execute(ctx, plan, c.registry, core.Options{OnDamage: c.config.OnDamage, OnWarning: c.config.OnWarning, Workers: 1, Partitions: 1})
	if err != nil {
		return nil, err
	}
	for batch, err := range result.Batches() {
		if err != nil {
			return nil, err
		}
		for i := range batch.NumRows() {
			if suits(batch, int(i)) {
				defer batch.Release()
				return batch.NewSlice(i, i+1), nil
			}
		}
		batch.Release()
	}
	return nil, nil
}
