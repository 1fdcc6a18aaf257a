package catalog

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/operators"
	"github.com/unspool/unspool/internal/suggest"
)

// holds returns the file's name for a step's topic, if it has that.
func (f *file) holds(topic string) (name string, ok bool) {
	if f.Table && (f.Name == topic || strings.HasSuffix(slashed(f.Name), "/"+slashed(topic))) {
		return f.Topics[0].Name, true
	}
	return topic, f.has(topic)
}

func (c *Catalog) holds(topic string) bool {
	return slices.ContainsFunc(c.files, func(f *file) bool { _, ok := f.holds(topic); return ok })
}

func slashed(name string) string { return strings.ReplaceAll(name, `\`, "/") }

// resolveTopics takes the fields out of each Name, of which the longest name that exists counts.
func (c *Catalog) resolveTopics(topics []op.Topic) ([]op.Topic, error) {
	topics = slices.DeleteFunc(slices.Clone(topics), func(t op.Topic) bool { return t.Optional && !c.holds(t.Name) })
	for i, t := range topics {
		topic := t.Name
		for !c.holds(topic) {
			colon := strings.LastIndexByte(topic, ':')
			if colon < 0 || t.Fields != nil {
				return nil, faultOf(t, suggest.NoTopic(topic, c.TopicNames()))
			}
			topic = topic[:colon]
		}
		list, hasList := strings.CutPrefix(t.Name[len(topic):], ":")
		if topics[i].Name = topic; !hasList {
			continue
		}
		names := csv.NewReader(strings.NewReader(list))
		names.TrimLeadingSpace = true
		fields, err := names.Read()
		if err != nil && list != "" {
			return nil, faultOf(t, fault.New(fault.InvalidRequest, "its fields are not a list such as a,b.c: %w", err))
		}
		topics[i].Fields = append([]string{}, fields...)
	}
	return topics, nil
}

func faultOf(t op.Topic, err error) error {
	f := fault.From(err, fault.InvalidRequest)
	f.Message = fmt.Sprintf("%s: %s", t.Label(), f.Message)
	return f
}

// WithInputs returns a catalog whose joins and poses may also read the files of another, which
// may be nil. Its main rows still come from its own files alone.
func (c *Catalog) WithInputs(other *Catalog) *Catalog {
	if other == nil {
		return c
	}
	own, with := map[string]bool{}, *c
	for _, f := range c.files {
		own[f.URI] = true
	}
	with.beside = slices.DeleteFunc(slices.Clone(other.files), func(f *file) bool { return own[f.URI] })
	return &with
}

// withBeside returns the catalog of all files that steps may read.
func (c *Catalog) withBeside() *Catalog {
	if len(c.beside) == 0 {
		return c
	}
	whole := *c
	whole.files, whole.beside = slices.Concat(c.files, c.beside), nil
	return &whole
}

// withoutInputs returns the catalog without the tables that steps read.
func (c *Catalog) withoutInputs(topic string, inputs []op.Topic) *Catalog {
	if len(inputs) == 0 {
		return c
	}
	main := *c
	main.files = slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool {
		isMain := f.Table && len(f.Topics) > 0 && f.Topics[0].Name == topic
		return f.Table && !isMain && slices.ContainsFunc(inputs, func(t op.Topic) bool { _, ok := f.holds(t.Name); return ok && t.Name != topic })
	})
	if len(main.files) == 0 {
		main.files = c.files // A table is its own input.
	}
	return &main
}

// planInputs plans the other topics that the steps read.
func (c *Catalog) planInputs(ctx context.Context, main *Catalog, planned *topicPlan, q Query) (inputs []input, _ error) {
	needed := planned.query.needs().Topics
	if len(needed) == 0 {
		return nil, nil
	}
	topics, err := c.resolveTopics(needed)
	if err != nil {
		return nil, err
	}
	for i, p := range planned.topicFiles {
		planned.Partitions[i].Recording = p.Recording
	}
	for _, t := range topics {
		in, err := main.planInput(ctx, t, c.files, planned.topicFiles, q)
		if err != nil {
			return nil, faultOf(t, err)
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

// explainAddedName gives the remedy if the field that was not found is a column that a step adds.
func explainAddedName(err error, topics []op.Topic) error {
	if !errors.Is(err, fault.FieldNotInFile) {
		return err
	}
	for _, t := range topics {
		isAdded := func(p fieldpath.Path) bool { return len(p) > 0 && strings.HasPrefix(p.String()+".", t.Column+".") }
		if !isAdded(fault.From(err, fault.FieldNotInFile).FieldPath) {
			continue
		}
		return fault.New(fault.InvalidRequest, "%s is added by %s; choose its fields with %s=TOPIC:FIELD,FIELD", t.Column, t.Flag, t.Label())
	}
	return err
}

// explainPoints gives the remedy if the field that was not found may be a column of --points.
func explainPoints(err error, all []op.Operator) error {
	i := slices.IndexFunc(all, func(o op.Operator) bool { return o.Traits().ReplacesColumns && o.Traits().RepeatsRows })
	if i < 0 || !errors.Is(err, fault.FieldNotInFile) {
		return err
	}
	missing := fault.From(err, fault.FieldNotInFile)
	missing.Message += fmt.Sprintf("; choose among the columns of %s with --select", operators.Flag(all[i]))
	return missing
}

// planInput looks for the topic among the files. The catalog is the main topic's.
func (c *Catalog) planInput(ctx context.Context, t op.Topic, files []*file, main []*topicFile, q Query) (input, error) {
	planned := input{Input: core.Input{TopicID: t.Name, Partitions: []core.Partition{}}}
	all, err := topicFilesOf(t.Name, files)
	if err != nil {
		return planned, err
	}
	served := c.recordingsServed(all, main)
	read := slices.DeleteFunc(slices.Clone(all), func(p *topicFile) bool { return served[p] == nil })
	if len(read) == 0 {
		c.config.OnWarning(fault.New(fault.SkippedFiles, "%s is null throughout: %s is only in other recordings, such as %s", t.Label(), t.Name, all[0].Name))
		read = all[:1] // It gives the column its type.
	}
	if planned.fields, planned.selected, err = inputFields(t, read, all, q.SchemaMode); err != nil {
		return planned, suggestTypes(err, all)
	}
	planned.Fields = core.PlanFields(planned.fields)
	forEach(c.config.parallel(), read, func(p *topicFile) { p.err = c.chooseInputClock(ctx, p, main[0], q, t.Clock) })
	if i := slices.IndexFunc(read, func(p *topicFile) bool { return p.err != nil }); i >= 0 {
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
			partition := p.partition(addClamped(q.TimeOffset, t.Offset))
			partition.Recording = recording
			planned.Partitions = append(planned.Partitions, partition)
		}
	}
	return planned, nil
}

func topicFilesOf(topic string, files []*file) (topicFiles []*topicFile, _ error) {
	for _, f := range files {
		if name, ok := f.holds(topic); ok {
			t, err := f.Topic(name)
			if err != nil {
				return nil, f.fault(err)
			}
			topicFiles = append(topicFiles, &topicFile{file: f, topic: t})
		}
	}
	return topicFiles, nil
}

// inputFields returns those that are read of a step's topic. If they are more than were selected,
// it also returns the paths that were.
func inputFields(t op.Topic, read, all []*topicFile, mode SchemaMode) (_ []arrow.Field, selected []fieldpath.Path, _ error) {
	plan := new(core.Plan)
	bound, fields, err := columns{read: read, all: all, interpolated: t.Interpolated}.choose(
		plan, Query{Fields: t.Fields, SchemaMode: mode}, boundQuery{stored: [][]fieldpath.Path{nil}}.rebind)
	if err == nil && len(bound.stored[0]) > 0 {
		selected = projected(plan)
	}
	return fields, selected, err
}
