package unspool

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/lake"
)

// A Plan names the files that a query reads, and says how to read them. Its JSON is what
// `unspool exec` runs.
type Plan struct {
	*core.Plan
	logs     *Logs
	warnings *warningList
}

// Plan works out how to read a query, without starting the read.
func (l *Logs) Plan(ctx context.Context, query Query) (*Plan, error) {
	warnings := l.warnings.clone()
	plan, err := withCatalog(l, warnings, func() (*core.Plan, error) { return l.catalog.Plan(ctx, query) })
	if err != nil {
		return nil, err
	}
	return &Plan{Plan: plan, logs: l, warnings: warnings}, nil
}

// Warnings returns those of opening the logs and of planning, such as for a guessed clock.
func (p *Plan) Warnings() []*Error { return p.warnings.all() }

// Read starts to read the plan's rows, and may be called again. The context covers the
// whole read. The caller must iterate over the rows or close them.
func (p *Plan) Read(ctx context.Context) (*Rows, error) {
	l := p.logs
	if err := l.checkOpen(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(l.lifetime, cancel)
	rows := &Rows{warnings: p.warnings.clone(), release: func() { detach(); cancel() }}
	var err error
	rows.result, err = core.Execute(ctx, p.Plan, l.decoders, core.Options{
		OnDamage:  l.options.OnDamage,
		OnWarning: rows.warnings.add,
		Workers:   l.options.Workers,
		Memory:    l.options.Memory,
	})
	if err != nil {
		rows.release()
		return nil, err
	}
	rows.topic = lake.TopicOf(ctx, p.Plan, l.decoders)
	return rows, nil
}

// Rows is a read in progress.
type Rows struct {
	result   *core.Result
	topic    string
	warnings *warningList
	release  func() // frees the read's context
}

// Stats counts the work of a read so far.
type Stats = core.Stats

// Schema returns that of every batch: _row, the row's number in its file; _index, its
// time in nanoseconds; the selected fields, sorted by name; and any added columns.
func (r *Rows) Schema() *arrow.Schema { return r.result.Schema() }

// Batches yields the rows, and then at most one error. It can be used once, and closes
// the rows however the loop ends.
//
// The caller owns each batch. Releasing it lets its memory be reused, after which no
// value or string taken from it may be used.
func (r *Rows) Batches() iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		defer r.release()
		r.result.Batches()(yield)
	}
}

// Warnings returns those so far of opening the logs, of planning and of reading. Check
// them after the last batch: they say if rows are missing or a guess was made.
// Each is listed once, up to the first 1,000 of each kind.
func (r *Rows) Warnings() []*Error { return r.warnings.all() }

// Topic returns the name of the topic that is read. It is empty for a table that came
// from no log.
func (r *Rows) Topic() string { return r.topic }

// Stats may be called at any time, from any goroutine.
func (r *Rows) Stats() Stats { return r.result.Stats() }

// Close ends the read early. It may be called more than once.
func (r *Rows) Close() {
	r.result.Close()
	r.release()
}
