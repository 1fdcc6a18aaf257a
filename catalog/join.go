package catalog

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/filter"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/internal/util/each"
)

// A Join adds a struct column with another topic's latest row at or before each row; see
// docs/timeline.md.
type Join struct {
	// Name is the column's.
	Name string
	// Topic is a topic of the sources, or the file name of a table among them. If there is
	// none of that name and Fields is nil, it may be TOPIC:FIELD,FIELD.
	Topic string
	// Fields are dotted paths. Nil is every field.
	Fields []string
}

// ParseJoin reads NAME=TOPIC or NAME=TOPIC:FIELD,FIELD. The fields stay in Topic, since only the
// sources can tell whether a colon is part of its name.
func ParseJoin(text string) (Join, error) {
	name, topic, _ := strings.Cut(text, "=")
	j := Join{Name: strings.TrimSpace(name), Topic: strings.TrimSpace(topic)}
	if j.Name == "" || j.Topic == "" {
		return j, fault.New(fault.InvalidRequest, "%q is not NAME=TOPIC or NAME=TOPIC:FIELDS, as in fix=/gps:latitude,longitude", text)
	}
	return j, nil
}

// holds returns the file's name for a joined topic, if it has that.
func (f *file) holds(topic string) (name string, ok bool) {
	if f.Table && (f.Name == topic || strings.HasSuffix(slashed(f.Name), "/"+slashed(topic))) {
		return f.Topics[0].Name, true
	}
	return topic, f.has(topic)
}

func slashed(name string) string { return strings.ReplaceAll(name, `\`, "/") }

// resolveJoins takes the fields out of each Topic, of which the longest name that exists counts.
func (c *Catalog) resolveJoins(joins []Join) ([]Join, error) {
	joins = slices.Clone(joins)
	for i, j := range joins {
		topic := j.Topic
		for !slices.ContainsFunc(c.files, func(f *file) bool { _, ok := f.holds(topic); return ok }) {
			colon := strings.LastIndexByte(topic, ':')
			if colon < 0 || j.Fields != nil {
				return nil, j.fault(suggest.NoTopic(topic, c.TopicNames()))
			}
			topic = topic[:colon]
		}
		list, hasList := strings.CutPrefix(j.Topic[len(topic):], ":")
		if joins[i].Topic = topic; !hasList {
			continue
		}
		names := csv.NewReader(strings.NewReader(list))
		names.TrimLeadingSpace = true
		fields, err := names.Read()
		if err != nil && list != "" {
			return nil, j.fault(fault.New(fault.InvalidRequest, "its fields are not a list such as a,b.c: %w", err))
		}
		joins[i].Fields = append([]string{}, fields...)
	}
	return joins, nil
}

func (j Join) fault(err error) error {
	f := fault.From(err, fault.InvalidRequest)
	f.Message = fmt.Sprintf("--with %s: %s", j.Name, f.Message)
	return f
}

func (q Query) checkTimeline() error {
	switch {
	case q.Order != "" && q.Order != core.StoredOrder && q.Order != core.TimeOrder:
		return fault.New(fault.InvalidRequest, "the order is %q; it must be %s or %s", q.Order, core.StoredOrder, core.TimeOrder)
	case q.Tolerance != nil && len(q.With) == 0:
		return fault.New(fault.InvalidRequest, "--tolerance is for a join; add --with NAME=TOPIC")
	case q.Tolerance != nil && *q.Tolerance < 0:
		return fault.New(fault.InvalidRequest, "the tolerance is negative; it is how much earlier the joined row may be")
	case slices.ContainsFunc(q.With, func(j Join) bool { return j.Name == "" || j.Topic == "" }):
		return fault.New(fault.InvalidRequest, "a join needs a name and a topic")
	}
	return nil
}

// planJoined plans the main topic without the tables that are joined to it, and then each join.
func (c *Catalog) planJoined(ctx context.Context, q Query) (*core.Plan, error) {
	joins, err := c.resolveJoins(q.With)
	if err != nil && len(c.files) > 0 {
		return nil, err
	}
	main := *c
	main.files = slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool {
		isMain := f.Table && len(f.Topics) > 0 && f.Topics[0].Name == q.Topic
		return f.Table && !isMain && slices.ContainsFunc(joins, func(j Join) bool { _, ok := f.holds(j.Topic); return ok && j.Topic != q.Topic })
	})
	if len(main.files) == 0 {
		main.files = c.files // A table is joined to itself.
	}
	plan, parts, err := main.planTopic(ctx, main.mainQuery(q, joins, c.files))
	if err != nil {
		return nil, explainJoinedName(err, q)
	}
	if len(parts) == 0 {
		return plan, nil // Every file was skipped as damaged.
	}
	for i, p := range parts {
		plan.Partitions[i].Recording = p.Recording
	}
	taken := columnNames(plan)
	for _, j := range joins {
		if slices.Contains(taken, j.Name) {
			return nil, j.fault(fault.New(fault.InvalidRequest, "the read already has a column of that name; choose another"))
		}
		planned, err := main.planJoin(ctx, j, c.files, parts, q)
		if err != nil {
			return nil, j.fault(err)
		}
		taken, plan.With = append(taken, j.Name), append(plan.With, planned)
	}
	plan.Requires = plan.Requirements()
	return plan, nil
}

func columnNames(plan *core.Plan) []string {
	names := append([]string{"_row", "_index"}, plan.Meta...)
	for _, path := range projected(plan) {
		names = append(names, path[0])
	}
	return names
}

func projected(plan *core.Plan) []fieldpath.Path {
	if plan.Projection.All {
		return plan.Schema.FieldPaths
	}
	return each.Map(plan.Projection.Fields, func(f core.FieldRef) fieldpath.Path { return f.Path })
}

// explainJoinedName gives the remedy if the field that was not found is a joined column.
func explainJoinedName(err error, q Query) error {
	path := fault.From(err, fault.InvalidRequest).FieldPath
	for _, j := range q.With {
		isJoined := func(p fieldpath.Path) bool { return len(p) > 0 && strings.HasPrefix(p.String()+".", j.Name+".") }
		if !errors.Is(err, fault.FieldNotInFile) || !isJoined(path) {
			continue
		}
		if where, _ := filter.Parse(q.Where); where != nil && slices.ContainsFunc(where.Paths(), isJoined) {
			return fault.New(fault.InvalidRequest,
				"--where applies before the join, so it cannot name %s; write the joined rows with -o joined.parquet, and filter those", j.Name)
		}
		return fault.New(fault.InvalidRequest, "%s is a joined column; choose its fields with --with %s=TOPIC:FIELD,FIELD", j.Name, j.Name)
	}
	return err
}

// planJoin looks for the topic among the files. The catalog is the main topic's.
func (c *Catalog) planJoin(ctx context.Context, j Join, files []*file, main []*part, q Query) (core.Join, error) {
	planned := core.Join{Name: j.Name, TopicID: j.Topic, Tolerance: q.Tolerance, Partitions: []core.Partition{}}
	all, err := j.partsAmong(files)
	if err != nil {
		return planned, err
	}
	served := c.recordingsServed(all, main)
	read := slices.DeleteFunc(slices.Clone(all), func(p *part) bool { return served[p] == nil })
	if len(read) == 0 {
		c.config.OnWarning(fault.New(fault.SkippedFiles, "--with %s is null throughout: %s is only in other recordings, such as %s", j.Name, j.Topic, all[0].Name))
		read = all[:1] // It gives the column its type.
	}
	if planned.Fields, err = joinedFields(j, read, all, q.SchemaMode); err != nil {
		return planned, suggestTypes(err, all)
	}
	forEach(c.config.parallel(), read, func(p *part) { p.err = c.chooseJoinedClock(ctx, p, main[0], q) })
	if i := slices.IndexFunc(read, func(p *part) bool { return p.err != nil }); i >= 0 {
		return planned, read[i].fault(read[i].err)
	}
	if read, err = c.arrange(ctx, read, allTime, 0); err != nil {
		return planned, err
	}
	for _, p := range read {
		if p.assumed != nil {
			c.config.OnWarning(p.assumed.InFile(p.Name))
		}
		for _, recording := range served[p] {
			partition := p.partition(q.TimeOffset)
			partition.Recording = recording
			planned.Partitions = append(planned.Partitions, partition)
		}
	}
	return planned, nil
}

func (j Join) partsAmong(files []*file) (parts []*part, _ error) {
	for _, f := range files {
		if name, ok := f.holds(j.Topic); ok {
			t, err := f.Topic(name)
			if err != nil {
				return nil, f.fault(err)
			}
			parts = append(parts, &part{file: f, topic: t})
		}
	}
	return parts, nil
}

func joinedFields(j Join, read, all []*part, mode SchemaMode) ([]core.Field, error) {
	var plan core.Plan
	if err := (columns{read: read, all: all}).choose(&plan, Query{Fields: j.Fields, SchemaMode: mode}); err != nil || plan.Union != nil {
		return plan.Union, err
	}
	return core.PlanFields(fieldpath.Select(projected(&plan)...).Apply(read[0].fields())), nil
}
