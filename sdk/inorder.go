package sdk

import (
	"context"
	"iter"
	"runtime"
	"sync"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/guard"
)

// A Job decodes one part of a read, such as a few chunks or a row group.
type Job func(ctx context.Context, out Sink) error

// InOrder runs jobs on up to req.Workers goroutines, and passes on their batches,
// warnings and first error exactly as if they had run one after another.
//
// It decodes ahead only within out's credit, and shares nothing with other reads,
// so a stalled consumer holds up no other. The jobs are drawn on another
// goroutine, one ahead of those that run; a sequence that fails yields a job that
// returns the error. InOrder returns when all of its goroutines have ended.
func InOrder(ctx context.Context, req *Request, out Sink, jobs iter.Seq[Job]) error {
	return InOrderTopics(ctx, []*Request{req}, []Sink{out}, func(yield func(TopicsJob) bool) {
		for job := range jobs {
			if !yield(func(ctx context.Context, outs []Sink) error { return job(ctx, outs[0]) }) {
				return
			}
		}
	})
}

// A TopicsJob decodes one part of a [MultiReader]'s pass, with a sink for each topic.
type TopicsJob func(ctx context.Context, outs []Sink) error

// InOrderTopics is [InOrder] for a pass over several topics.
func InOrderTopics(ctx context.Context, reqs []*Request, outs []Sink, jobs iter.Seq[TopicsJob]) error {
	ctx, cancel := context.WithCancel(ctx)
	p := &pipeline{ctx: ctx, outs: outs, workers: reqs[0].Workers, credit: outs[0].Credit()}
	if p.workers <= 0 {
		p.workers = runtime.GOMAXPROCS(0)
	}
	p.changed.L = &p.mu
	context.AfterFunc(ctx, func() { p.update(func() {}) })
	defer p.discard()
	defer cancel()

	p.goroutines.Go(func() {
		err := guard.Call(func() error {
			for job := range jobs {
				if !p.start(job) {
					break
				}
			}
			return nil
		})
		if err != nil {
			p.start(func(context.Context, []Sink) error { return err })
		}
		p.update(func() { p.allStarted = true })
	})
	return p.drain()
}

type pipeline struct {
	ctx        context.Context
	outs       []Sink
	workers    int
	goroutines sync.WaitGroup

	mu         sync.Mutex
	changed    sync.Cond
	queues     []*jobQueue // started and not yet drained, oldest first
	running    int
	allStarted bool
	held       int64 // bytes in the queues and being written
	credit     int64
	// measured is set once a job has given a result or has ended. Each running job is taken to
	// hold as much as the largest result.
	measured bool
	largest  int64
}

// A jobQueue holds the results of one job until it is the oldest.
type jobQueue struct {
	*pipeline
	results []result
	done    bool
	err     error
}

type result struct {
	out     Sink
	batch   scan.Batch
	warning *fault.Error
	size    int64
}

func (p *pipeline) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// await waits, with mu held, until ready or until the read has ended.
func (p *pipeline) await(ready func() bool) error {
	for p.ctx.Err() == nil && !ready() {
		p.changed.Wait()
	}
	return context.Cause(p.ctx)
}

// hasCredit reports whether there is room for a result of each running job, and of one more.
func (p *pipeline) hasCredit() bool {
	return p.held < p.credit && p.held+int64(p.running+1)*p.largest <= p.credit
}

func (p *pipeline) start(job TopicsJob) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	hasRoom := func() bool {
		return len(p.queues) == 0 ||
			p.measured && p.running < p.workers && len(p.queues) < 2*p.workers && p.hasCredit()
	}
	if p.await(hasRoom) != nil {
		return false
	}
	q := &jobQueue{pipeline: p}
	p.queues = append(p.queues, q)
	p.running++
	p.goroutines.Go(func() {
		err := guard.Call(func() error { return job(p.ctx, q.sinks()) })
		p.update(func() { q.done, q.err, p.running, p.measured = true, err, p.running-1, true })
	})
	return true
}

// A jobSink is a job's sink for one topic.
type jobSink struct {
	*jobQueue
	out Sink
}

func (q *jobQueue) sinks() []Sink {
	return each.Map(q.outs, func(out Sink) Sink { return jobSink{q, out} })
}

func (s jobSink) Write(batch scan.Batch) error {
	return s.push(result{out: s.out, batch: batch, size: column.BatchSize(batch.Values) + 16*int64(batch.Len())})
}

func (s jobSink) Warn(warning *fault.Error) error {
	return s.push(result{out: s.out, warning: warning, size: int64(len(warning.Message)) + 256})
}

func (jobSink) Credit() int64 { return 0 }

func (q *jobQueue) push(r result) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.results = append(q.results, r)
	q.held += r.size
	q.measured, q.largest = true, max(q.largest, r.size)
	q.changed.Broadcast()
	// The oldest queue is always drained, so it never waits for a younger one.
	return q.await(func() bool { return q.held <= q.credit || len(q.results) == 0 })
}

func (p *pipeline) drain() error {
	for {
		r, ok, err := p.next()
		if !ok {
			return err
		}
		if r.warning != nil {
			err = r.out.Warn(r.warning)
		} else {
			err = r.out.Write(r.batch)
		}
		if err != nil {
			return err
		}
		credit := r.out.Credit()
		p.update(func() { p.held, p.credit = p.held-r.size, credit })
	}
}

// next waits for the result that is due. When there is none it returns the
// outcome of the read.
func (p *pipeline) next() (r result, ok bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.changed.Broadcast()
	for {
		if err := p.await(p.canDrain); err != nil || len(p.queues) == 0 {
			return result{}, false, err
		}
		oldest := p.queues[0]
		if len(oldest.results) > 0 {
			r, oldest.results = oldest.results[0], oldest.results[1:]
			return r, true, nil
		}
		if oldest.err != nil {
			return result{}, false, oldest.err
		}
		p.queues = p.queues[1:]
		p.changed.Broadcast()
	}
}

func (p *pipeline) canDrain() bool {
	if len(p.queues) == 0 {
		return p.allStarted
	}
	return p.queues[0].done || len(p.queues[0].results) > 0
}

func (p *pipeline) discard() {
	p.goroutines.Wait()
	for _, q := range p.queues {
		for _, r := range q.results {
			r.batch.Release()
		}
	}
}
