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
	// seats does not change once nobody is awaited.
	seats []*seat

	// credit is the sum of the seats' own.
	credit atomic.Int64
	// ended is closed when err is set.
	ended chan struct{}
	err   error
	// aftermath is held by a seat that reads on alone. One at a time, they cannot turn a
	// crash into a process for each topic.
	aftermath chan struct{}
}

func newPass(ctx context.Context, awaited int) *pass {
	p := &pass{awaited: awaited, ended: make(chan struct{}), aftermath: make(chan struct{}, 1)}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

// arrive counts one who was awaited, and starts the pass with the last. It reports
// whether s, which may be nil, is a part of it.
func (p *pass) arrive(s *seat) (seated bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if seated = s != nil && !slices.ContainsFunc(p.seats, func(other *seat) bool { return other.req.Topic == s.req.Topic }); seated {
		s.pass, p.seats = p, append(p.seats, s)
		s.updateCredit()
	}
	if p.awaited--; p.awaited == 0 && len(p.seats) > 0 {
		p.running.Go(p.run)
	}
	return seated
}

func (p *pass) run() {
	defer close(p.ended)
	reqs, outs := each.Map(p.seats, func(s *seat) *sdk.Request { return s.req }), each.Map(p.seats, func(s *seat) sdk.Sink { return s })
	p.err = guard.Call(func() error { return sdk.ReadTopics(p.ctx, p.seats[0].file, reqs, outs) })
}

// close ends the pass, for which nobody is waiting any more.
func (p *pass) close() {
	p.cancel()
	p.running.Wait()
}

// A seat is the sink of one topic of a pass. It hands the results to the goroutine
// that reads the topic, or drops them once that has left.
type seat struct {
	pass *pass
	file sdk.File
	req  *sdk.Request
	out  *remote.Resumer

	events chan event
	left   chan struct{}
	// credit is what the seat has added to that of the pass.
	credit int64
}

// An event is a warning, or else a batch.
type event struct {
	batch   scan.Batch
	warning *fault.Error
}

func newSeat(file sdk.File, req *sdk.Request, out sdk.Sink) *seat {
	return &seat{file: file, req: req, out: remote.NewResumer(out), events: make(chan event), left: make(chan struct{})}
}

func (s *seat) Write(batch scan.Batch) error    { return s.send(event{batch: batch}) }
func (s *seat) Warn(warning *fault.Error) error { return s.send(event{warning: warning}) }
func (s *seat) Credit() int64                   { return s.pass.credit.Load() }

func (s *seat) send(e event) error {
	select {
	case s.events <- e:
	case <-s.left:
		e.batch.Release()
	}
	return context.Cause(s.pass.ctx)
}

func (s *seat) updateCredit() {
	credit := s.out.Credit()
	s.pass.credit.Add(credit - s.credit)
	s.credit = credit
}

// await passes on the topic's results, and returns its outcome.
func (s *seat) await(ctx context.Context) (err error) {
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

// finish reads on alone after a failure that may be another topic's.
func (s *seat) finish(ctx context.Context) error {
	if err := s.pass.err; err == nil || len(s.pass.seats) == 1 || concernsFile(err) {
		return err
	}
	select {
	case <-ctx.Done():
		return fault.From(context.Cause(ctx), fault.Canceled)
	case s.pass.aftermath <- struct{}{}:
		defer func() { <-s.pass.aftermath }()
	}
	return s.file.Read(ctx, s.out.Resume(s.req), s.out)
}

// concernsFile reports whether every topic would meet a failure, read alone.
func concernsFile(err error) bool {
	return errors.Is(err, fault.Canceled) || errors.Is(err, fault.StorageError) || errors.Is(err, fault.SourceNotFound)
}
