package stream

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// If types were guessed from fewer than enoughRows of a growing file, the stream waits up to
// maxTypeWait for more rows.
const (
	enoughRows  = 1000
	maxTypeWait = time.Second
)

// Plan returns what there is to read after an offset. It compares the offset's partitions
// with the files that are there, so each epoch has those that were added, and not those that
// were removed.
func (s *Stream) Plan(ctx context.Context, from Offset) (*Epoch, error) {
	if err := s.Check(from); err != nil {
		return nil, err
	}
	e, polled, err := s.survey(ctx, from)
	if err != nil || len(polled) == 0 {
		return e, err
	}
	view := s.registry.Through(each.Map(polled, func(c *candidate) *registry.Stretch { return c.stretch })...)
	known := slices.DeleteFunc(slices.Clone(polled), func(c *candidate) bool { return c.end.Partition == nil })
	fresh, err := s.planFresh(ctx, e, view, slices.DeleteFunc(slices.Clone(polled), func(c *candidate) bool { return c.end.Partition != nil }))
	if err != nil && slices.ContainsFunc(polled, func(c *candidate) bool { return !c.end.isAt(c.uri) }) {
		e.stale, s.sources.stale = true, true
	} else if err != nil {
		return nil, err
	}
	for _, c := range slices.Concat(known, fresh) {
		e.Partitions = append(e.Partitions, newPartition(e, view, c))
	}
	return e, nil
}

// planFresh gives partitions to files that have their first rows, and returns those in order.
func (s *Stream) planFresh(ctx context.Context, e *Epoch, view *registry.Registry, fresh []*candidate) (ordered []*candidate, _ error) {
	if len(fresh) == 0 {
		return nil, nil
	}
	files, err := s.openCatalog(ctx, view, fresh, func(warning *fault.Error) {
		if warning.Kind != fault.EmptyWindow { // Its rows may be yet to come.
			s.warn(warning)
		}
	})
	if err != nil {
		return nil, err
	}
	q := s.config.Query
	q.Topic = s.topic(e.from)
	if e.from.shape == nil {
		if e.from.shape, err = s.settle(ctx, files, view, fresh); e.from.shape == nil {
			return nil, err
		}
	}
	byURI := map[string]*candidate{}
	for _, c := range fresh {
		byURI[c.uri] = c
	}
	partitions, err := files.Continue(ctx, &e.from.shape.Plan, cmp.Or(e.from.shape.scanned, e.from.shape.schema), q)
	for _, p := range partitions {
		c := byURI[p.ScanTasks[0].Object.URI]
		// A file's name may change, and its address may hold a secret.
		p.ID, p.ScanTasks[0].Object = "", core.Object{}
		c.end.Partition, ordered = &p, append(ordered, c)
	}
	return ordered, explainMismatch(err)
}

func (s *Stream) openCatalog(ctx context.Context, view *registry.Registry, polled []*candidate, warn func(*fault.Error)) (*catalog.Catalog, error) {
	config := catalog.Config{
		Options: map[string]string{}, OnDamage: s.config.Options.OnDamage, Parallel: s.config.Options.Partitions, Growing: true, OnWarning: warn,
	}
	for _, c := range polled {
		maps.Copy(config.Options, s.optionsFor(c.decoder))
	}
	return catalog.OpenFiles(ctx, view, each.Map(polled, (*candidate).named), config)
}

// named returns the file as if a source had named it, so that the catalog does not skip it.
func (c *candidate) named() catalog.File {
	f := c.entry
	f.Name, f.URI, f.Listed = c.name, c.uri, false
	return f
}

// explainMismatch adds that a batch read's remedies need a new checkpoint.
func explainMismatch(err error) error {
	if !errors.Is(err, fault.PartitionSchemaMismatch) {
		return err
	}
	mismatch := fault.From(err, fault.PartitionSchemaMismatch)
	mismatch.Message += ". A follower keeps the columns that it began with; to change them, start a new checkpoint"
	return mismatch
}

// settle returns the shape that the first files with rows give the stream, or nil to wait.
func (s *Stream) settle(ctx context.Context, files *catalog.Catalog, view *registry.Registry, first []*candidate) (*shape, error) {
	doubts := guessedTypesWarning(first)
	if doubts != nil && !s.config.Once && slices.ContainsFunc(first, func(c *candidate) bool { return time.Since(c.fingerprint.Modified) < maxTypeWait }) {
		if s.typeWaitStart.IsZero() {
			s.typeWaitStart = time.Now()
		}
		if time.Since(s.typeWaitStart) < maxTypeWait {
			s.sources.again = true
			return nil, nil
		}
	}
	plan, err := files.Plan(ctx, s.config.Query)
	if err != nil {
		return nil, err
	}
	schema, err := schemaOf(ctx, plan, view)
	if err != nil {
		return nil, err
	}
	settled := &shape{Plan: *plan, schema: schema}
	settled.Plan.Partitions = nil
	if i := slices.IndexFunc(first, func(c *candidate) bool { return !c.decoder.Table }); i >= 0 {
		topic, _ := first[i].stretch.Description.Topic(s.config.Query.Topic) // It has rows.
		settled.Topic = topic.Name
	} else {
		settled.Origin = sharedOrigin(first)
	}
	if settled.Schema, err = wire.MarshalSchema(settled.schema); err != nil {
		return nil, fault.From(err, fault.UnsupportedEncoding)
	}
	if len(plan.AllSteps()) > 0 {
		plan.SetSteps(nil)
		if settled.scanned, err = schemaOf(ctx, plan, view); err != nil {
			return nil, err
		}
		settled.Scanned, _ = wire.MarshalSchema(settled.scanned) // Decoders have sent it in that form.
	}
	if doubts != nil {
		s.warn(doubts)
	}
	return settled, nil
}

// guessedTypesWarning returns a warning if the few rows so far may show the wrong types.
func guessedTypesWarning(first []*candidate) *fault.Error {
	var rows uint64
	for _, c := range first {
		if rows += c.end.Row; rows >= enoughRows || c.end.Finished || !c.decoder.Table {
			return nil
		}
	}
	var guesses []string
	for _, f := range first[0].stretch.Description.Topics[0].Schema.Fields() {
		if fits, _ := f.Metadata.GetValue(sdk.AlsoFitsKey); fits == sdk.FitsAny || fits != "" && f.Type.ID() == arrow.INT64 {
			guesses = append(guesses, f.Name+":"+f.Type.Name())
		}
	}
	if guesses == nil {
		return nil
	}
	return fault.New(fault.AssumedTypes, "from %d rows, these types are taken for good: %s. A later fraction among integers ends the stream, "+
		"and an empty column stays text; --option types=NAME:float64 sets another", rows, suggest.List(guesses, 8)).InFile(first[0].name)
}
