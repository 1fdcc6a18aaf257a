package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// Plan returns the read plan for a query, with a partition for each file, in the
// order in which their data begins. Files without the topic are left out, and so are
// those that are known to lie outside the window or in folders that Where rules out.
// Any of its partitions, executed without the others, gives the same schema.
func (c *Catalog) Plan(ctx context.Context, q Query) (*core.Plan, error) {
	if c.skipped.where != "" && c.skipped.where != q.Where {
		return nil, fault.New(fault.InvalidRequest, "the catalog has only the folders for the filter %q; open one for this query", c.skipped.where)
	}
	planned, err := c.planQuery(ctx, q)
	if err != nil {
		return nil, err
	} else if q.Tail == nil {
		return planned.Plan, nil
	}
	return c.tailOf(ctx, planned.Plan, planned.query)
}

// planQuery plans the main topic, without the tables that steps read, and then the steps.
func (c *Catalog) planQuery(ctx context.Context, q Query) (*topicPlan, error) {
	operators, err := q.operators()
	if err != nil {
		return nil, err
	}
	whole := c.withBeside()
	topics, err := whole.resolveTopics(needsOf(operators).Topics)
	if err != nil && len(c.files) > 0 {
		return nil, err
	}
	main := c.withoutInputs(q.Topic, topics)
	planned, err := main.planTopic(ctx, main.mainQuery(q, topics, whole.files), whole.binder(ctx, main, operators))
	if err != nil || len(planned.topicFiles) == 0 { // Then every file was skipped as damaged.
		return planned, err
	}
	inputs, err := whole.planInputs(ctx, main, planned, q)
	if err != nil {
		return nil, err
	}
	if err := setSteps(planned.Plan, planned.query, planned.scanned, inputs); err != nil {
		return nil, err
	}
	planned.Requires = planned.Requirements()
	return planned, nil
}

// A topicPlan is a plan, with what its steps are made from.
type topicPlan struct {
	*core.Plan
	query boundQuery
	// topicFiles has one for each partition, and scanned the columns that they give.
	topicFiles []*topicFile
	scanned    []arrow.Field
}

// planTopic plans the main topic without its steps. It binds them once it knows which files
// are read, since those decide the columns.
func (c *Catalog) planTopic(ctx context.Context, q Query, bind binder) (*topicPlan, error) {
	if err := q.checkUnit(); err != nil {
		return nil, err
	}
	all, err := c.topicFilesIn(q.SchemaMode, q.Topic)
	if err != nil {
		return nil, err
	}
	plan := &core.Plan{Version: core.PlanVersion, TopicID: q.Topic, Projection: core.Projection{All: true}, Partitions: []core.Partition{}}
	if len(all) == 0 {
		return &topicPlan{Plan: plan, query: boundQuery{Query: q}}, q.Validate()
	}
	c.warnOfTables(all, q.Topic)
	c.warnOfGuests(all, q.Topic)
	where := q.folderFilter()
	keys := c.keyFields(all, where)
	ruledOut := func(f *file) bool { return where != nil && keys != nil && !where.mayHold(f.keyValues(keys)) }
	topicFiles := slices.DeleteFunc(slices.Clone(all), func(p *topicFile) bool { return ruledOut(p.file) })
	if len(topicFiles) == 0 {
		topicFiles = append(topicFiles, all[0]) // It gives the read its schema.
	}
	if err := c.setClocks(ctx, topicFiles, q); err != nil {
		return nil, err
	}
	if plan.Window, err = c.window(ctx, topicFiles, slices.DeleteFunc(slices.Clone(c.files), ruledOut), q); err != nil {
		return nil, err
	}
	c.warnOfMiss(topicFiles, *plan.Window, q.TimeOffset)
	c.warnOfUnits(ctx, topicFiles, q)
	if topicFiles, err = c.arrangeFor(ctx, topicFiles, *plan.Window, q); err != nil {
		return nil, err
	}
	bound, scanned, err := columns{read: topicFiles, all: all, keys: keys}.choose(plan, q, bind)
	if err != nil {
		return nil, suggestTypes(err, all)
	}
	c.warnOfMixedUnits(topicFiles, plan, bound.needs().Fields)
	plan.TopicID, plan.Limit = cmp.Or(q.Topic, topicFiles[0].topic.Name), q.Limit
	plan.Window, plan.Rows = bound.pushed.narrow(*plan.Window), planRows(q.Rows.Intersect(bound.pushed.rows))
	byRecording := q.ownReach() != nil
	for _, p := range topicFiles {
		if p.assumed != nil {
			c.config.OnWarning(p.assumed.InFile(p.Name))
		}
		partition := p.partition(q.TimeOffset)
		if partition.Keys = p.planKeys(plan.Keys); byRecording {
			partition.Recording = p.Recording
		}
		plan.Partitions = append(plan.Partitions, partition)
	}
	return &topicPlan{plan, bound, topicFiles, scanned}, nil
}

func (c *Catalog) setClocks(ctx context.Context, topicFiles []*topicFile, q Query) error {
	forEach(c.config.parallel(), topicFiles, func(p *topicFile) { p.err = c.chooseClock(ctx, p, q) })
	for _, p := range topicFiles {
		if p.err != nil {
			return p.fault(p.err)
		}
	}
	if q.TimeUnit != "" && !slices.ContainsFunc(topicFiles, func(p *topicFile) bool { return p.timestamp.Kind == scan.FieldTime }) {
		return fault.New(fault.InvalidRequest, "--time-unit is for a clock that is a field; name one with --time")
	}
	return nil
}

func (c *Catalog) window(ctx context.Context, topicFiles []*topicFile, files []*file, q Query) (*scan.Window, error) {
	start, end := *cmp.Or(q.Start, &Instant{Nanos: allTime.Start}), *cmp.Or(q.End, &Instant{Nanos: allTime.End})
	files = withoutGuests(files, topicFiles)
	first := sync.OnceValues(func() (int64, error) { return c.recordingStart(ctx, topicFiles, files) })
	last := sync.OnceValues(func() (int64, error) { return c.recordingEnd(ctx, topicFiles, files) })
	for _, instant := range []*Instant{&start, &end} {
		if !instant.isRelative() {
			continue
		}
		find := first
		if instant.FromEnd {
			find = last
		}
		origin, err := find()
		if err != nil {
			return nil, err
		}
		instant.Nanos = addClamped(addClamped(origin, q.TimeOffset), instant.Nanos)
	}
	if start.Nanos > end.Nanos {
		return nil, fault.New(fault.InvalidRequest, "the window starts at %d, after its end at %d", start.Nanos, end.Nanos)
	}
	return &scan.Window{Start: start.Nanos, End: end.Nanos}, nil
}

// arrange orders the files by when their data begins, and drops those outside the
// window. One always stays, to give the read its schema.
func (c *Catalog) arrange(ctx context.Context, topicFiles []*topicFile, window scan.Window, offset int64) ([]*topicFile, error) {
	if len(topicFiles) == 1 {
		return topicFiles, nil
	}
	// A file that cannot be measured goes last, where the read meets its fault.
	forEach(c.config.parallel(), topicFiles, func(p *topicFile) {
		p.begins = allTime.End
		p.span, p.err = c.indexedSpan(ctx, p)
		first := p.span
		if first == nil && !mayPass(p.err) {
			first, _, p.err = c.scanTimes(ctx, p, new(uint64(1)))
		}
		if first != nil {
			p.begins = first.Start
		}
	})
	for _, p := range topicFiles {
		if mayPass(p.err) {
			return nil, p.fault(p.err)
		}
	}
	slices.SortStableFunc(topicFiles, func(a, b *topicFile) int { return cmp.Compare(a.begins, b.begins) })
	orderPieces(topicFiles, func(p *topicFile) membership { return membership{p.Recording, p.piece} })
	inside := slices.DeleteFunc(slices.Clone(topicFiles), func(p *topicFile) bool {
		return p.span != nil && !window.Overlaps(shifted(*p.span, offset))
	})
	if len(inside) == 0 {
		return topicFiles[:1], nil
	}
	return inside, nil
}

// mayPass reports whether a fault could be gone by the time of the read, which would then give
// the rows in another order.
func mayPass(err error) bool {
	passing := []fault.Kind{fault.PluginCrashed, fault.PluginTimeout, fault.StorageError, fault.SourceNotFound, fault.SourceChanged, fault.OutsideRoot, fault.Canceled}
	return slices.ContainsFunc(passing, func(kind fault.Kind) bool { return errors.Is(err, kind) })
}

func (p *topicFile) partition(offset int64) core.Partition {
	return core.Partition{ID: p.Name, TimeOffset: offset, Timestamp: p.timestamp, ScanTasks: []core.ScanTask{{
		Object: core.Object{ID: p.Name, URI: p.URI, Size: p.knownSize()}, Format: p.format, TopicName: p.topic.Name, Options: p.options,
	}}}
}

func (p *topicFile) knownSize() *int64 {
	if p.Fingerprint.Size <= 0 {
		return nil
	}
	return new(p.Fingerprint.Size)
}

func (p *topicFile) schemaRef(fields []arrow.Field) *core.SchemaRef {
	ref, hash := &core.SchemaRef{ID: cmp.Or(p.topic.Type, p.topic.Name), FieldPaths: []fieldpath.Path{}}, sha256.New()
	for _, f := range fields {
		ref.FieldPaths = append(ref.FieldPaths, fieldpath.Path{f.Name})
		_, _ = fmt.Fprintf(hash, "%q %s\n", f.Name, f.Type)
	}
	ref.Checksum = fmt.Sprintf("%x", hash.Sum(nil)[:16])
	return ref
}
