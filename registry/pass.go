package registry

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/registry/internal/remote"
	"github.com/unspool/unspool/sdk"
)

// A pass collects reads of one file's topics, and makes them with one request.
type pass struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	awaited int
	// sinks does not change once no read is awaited.
	sinks []*topicSink

	// credit is the sum of the sinks' own.
	credit atomic.Int64
	// ended is closed when err is set.
	ended chan struct{}
	err   error
	// retryLock lets one topic at a time retry after the shared read fails, so that a crash
	// does not start a process for each.
	retryLock chan struct{}
}

func newPass(ctx context.Context, awaited int) *pass {
	p := &pass{awaited: awaited, ended: make(chan struct{}), retryLock: make(chan struct{}, 1)}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

// arrive counts an awaited read, and starts the pass with the last one. It reports
// whether the pass will write to s, which may be nil.
func (p *pass) arrive(s *topicSink) (joined bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if joined = s != nil && !slices.ContainsFunc(p.sinks, func(other *topicSink) bool { return other.req.Topic == s.req.Topic }); joined {
		s.pass, p.sinks = p, append(p.sinks, s)
		s.updateCredit()
	}
	if p.awaited--; p.awaited == 0 && len(p.sinks) > 0 {
		p.running.Go(p.run)
	}
	return joined
}

func (p *pass) run() {
	defer close(p.ended)
	reqs, outs := each.Map(p.sinks, func(s *topicSink) *sdk.Request { return s.req }), each.Map(p.sinks, func(s *topicSink) sdk.Sink { return s })
	p.err = guard.Call(func() error { return sdk.ReadTopics(p.ctx, p.sinks[0].file, reqs, outs) })
}

// close ends the pass, for which nobody is waiting any more.
func (p *pass) close() {
	p.cancel()
	p.running.Wait()
}

// A topicSink hands one topic's results from the pass to the goroutine that reads the
// topic. Once that has returned, it drops them.
type topicSink struct {
	pass *pass
	file sdk.File
	req  *sdk.Request
	out  *remote.Resumer

	events chan event
	left   chan struct{}
	// credit is what the sink has added to that of the pass.
	credit int64
}

// An event is a warning, or else a batch.
type event struct {
	batch   scan.Batch
	warning *fault.Error
}

func newTopicSink(file sdk.File, req *sdk.Request, out sdk.Sink) *topicSink {
	return &topicSink{file: file, req: req, out: remote.NewResumer(out), events: make(chan event), left: make(chan struct{})}
}

func (s *topicSink) Write(batch scan.Batch) error    { return s.send(event{batch: batch}) }
func (s *topicSink) Warn(warning *fault.Error) error { return s.send(event{warning: warning}) }
func (s *topicSink) Credit() int64                   { return s.pass.credit.Load() }

func (s *topicSink) send(e event) error {
	select {
	case s.events <- e:
	case <-s.left:
		e.batch.Release()
	}
	return context.Cause(s.pass.ctx)
}

func (s *topicSink) updateCredit() {
	credit := s.out.Credit()
	s.pass.credit.Add(credit - s.credit)
	s.credit = credit
}

// await passes on the topic's results, and returns its outcome.
func (s *topicSink) await(ctx context.Context) (err error) {
	defer close(s.left)
	for err == nil {
		select {
		case <-ctx.Done():
			return fault.From(context.Cause(ctx), fault.Canceled)
		case <-s.pass.ended:
			return s.finish(ctx)
		case e := <-s.events:
			if e.warning != nil {
				err = s.out.Warn(e.warning)
			} else {
				err = s.out.Write(e.batch)
			}
			s.updateCredit()
		}
	}
	return err
}

// finish retries the topic alone if the pass failed, since the cause may be in another topic.
func (s *topicSink) finish(ctx context.Context) error {
	if err := s.pass.err; err == nil || len(s.pass.sinks) == 1 || concernsFile(err) {
		return err
	}
	select {
	case <-ctx.Done():
		return fault.From(context.Cause(ctx), fault.Canceled)
	case s.pass.retryLock <- struct{}{}:
		defer func() { <-s.pass.retryLock }()
	}
	return s.file.Read(ctx, s.out.Resume(s.req), s.out)
}

// concernsFile reports whether every topic would meet a failure, read alone.
func concernsFile(err error) bool {
	return errors.Is(err, fault.Canceled) || errors.Is(err, fault.StorageError) || errors.Is(err, fault.SourceNotFound)
}
