package unspool

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/interleave"
	"github.com/unspool/unspool/internal/util/each"
)

// A TopicsQuery selects several topics. The zero value is all of every topic.
type TopicsQuery struct {
	// Topics are names, or globs in which * stands for any text and ? for one character.
	Topics []string
	// Start and End are both included, and may be nil.
	Start, End *Instant
	// Time is every topic's clock, as in a [Query].
	Time       string
	SchemaMode SchemaMode
}

// A Run is rows of one topic that follow one another in time, with no other topic's between them.
type Run struct {
	Topic string
	// Batch has the columns of [Rows.Schema]. It is valid until the next run, unless it is
	// retained. A topic's runs go through each of its batches in order, from Start 0.
	Batch arrow.RecordBatch
	// Start is the run's first row in the batch, and End the one past its last.
	Start, End int
}

// TopicRows is a planned read of several topics. It holds nothing open outside a loop over its runs.
type TopicRows struct {
	runs     iter.Seq2[Run, error]
	topics   []string
	warnings *warningList
}

// ReadTopics reads several topics in time order, with one pass over each file. The context covers
// the whole read. Rows that must wait beyond [Options.Memory] go to temporary files.
func (l *Logs) ReadTopics(ctx context.Context, query TopicsQuery) (*TopicRows, error) {
	rows := &TopicRows{warnings: l.warnings.clone()}
	plans, err := withCatalog(l, rows.warnings, func() ([]*core.Plan, error) {
		return l.catalog.PlanTopics(ctx, query.Topics, catalog.Query{Start: query.Start, End: query.End, Time: query.Time, SchemaMode: query.SchemaMode})
	})
	if err != nil {
		return nil, err
	}
	rows.topics = each.Map(plans, func(p *core.Plan) string { return p.TopicID })
	options := core.Options{OnDamage: l.options.OnDamage, OnWarning: rows.warnings.add, Workers: l.options.Workers, Memory: l.options.Memory}
	rows.runs = func(yield func(Run, error) bool) {
		if err := l.checkOpen(); err != nil {
			yield(Run{}, err)
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(l.lifetime, cancel)()
		for run, err := range interleave.Read(ctx, l.decoders, plans, interleave.Options{Options: options}) {
			if err != nil {
				yield(Run{}, err)
				return
			}
			if !yield(Run{Topic: plans[run.Plan].TopicID, Batch: run.Batch, Start: run.Start, End: run.End}, nil) {
				return
			}
		}
	}
	return rows, nil
}

// Topics returns the names of the topics that are read, sorted.
func (r *TopicRows) Topics() []string { return r.topics }

// Runs yields the rows in time order, and then at most one error. Rows of equal time come in
// the order of [TopicRows.Topics]. Each loop reads from the start.
func (r *TopicRows) Runs() iter.Seq2[Run, error] { return r.runs }

// Warnings is as [Rows.Warnings].
func (r *TopicRows) Warnings() []*Error { return r.warnings.all() }
