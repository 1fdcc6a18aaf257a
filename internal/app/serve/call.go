package serve

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
)

// A call is one request, from its arrival to its line in the log.
type call struct {
	server   *Server
	ctx      context.Context
	method   string
	began    time.Time
	turn     turn
	warnings warnings
	// registry is set while the call has its turn.
	registry *registry.Registry
	// These are for the log.
	topic       string
	rows, bytes int64
}

func (s *Server) newCall(ctx context.Context, method string) *call {
	return &call{server: s, ctx: ctx, method: method, began: time.Now(), turn: turn{gate: s.gate}, warnings: warnings{redactor: s.redactor}}
}

// run answers a Flight call, and returns a gRPC status.
func (s *Server) run(ctx context.Context, method string, request []byte, work func(*call, *Request) error) error {
	c := s.newCall(ctx, method)
	return c.finish(c.inTurn(func() error {
		request, err := unpackTicket(request)
		if err != nil {
			return err
		}
		r := c.newRequest()
		if err := r.parse(request, nil, r.valuesByKey()); err != nil {
			return err
		}
		return work(c, r)
	}))
}

// inTurn does the work once the call has its turn.
func (c *call) inTurn(work func() error) (err error) {
	defer func() {
		c.turn.leave()
		// A panic in one request must not end the others.
		if cause := recover(); cause != nil {
			c.server.config.Log.Error("panic", "method", c.method, "cause", cause, "stack", string(debug.Stack()))
			err = status.Error(codes.Internal, "the server has met a fault of its own, which its log shows")
		}
	}()
	if err := c.turn.enter(c.ctx); err != nil {
		return err
	}
	if c.registry, err = c.server.config.Registries.acquire(); err != nil {
		return err
	}
	defer c.server.config.Registries.release(c.registry)
	return work()
}

func (c *call) newRequest() *Request {
	o := c.server.config.Options
	return &Request{Catalog: catalog.Config{OnDamage: o.OnDamage, OnWarning: c.warnings.add, Parallel: o.Partitions}}
}

func (c *call) plan(r *Request) (plan *core.Plan, err error) {
	if plan = r.plan; plan == nil {
		c.topic = r.Query.Topic
		config := r.Catalog
		config.OnlyQueried = true
		files, err := catalog.OpenFor(c.ctx, c.registry, r.sources, config, r.Query)
		if err != nil {
			return nil, err
		}
		if plan, err = files.Plan(c.ctx, r.Query); err != nil {
			return nil, err
		}
	}
	c.topic = plan.TopicID
	return plan, nil
}

// options gives a read a quarter of the free memory. A read may always hold one batch, so
// batches get smaller when memory is short.
func (c *call) options(r *Request) core.Options {
	const minMemory, maxMemory = 1 << 20, 256 << 20
	o := c.server.config.Options
	o.Budget, o.OnDamage, o.OnWarning = c.server.budget, r.Catalog.OnDamage, c.warnings.add
	o.Memory = min(max((o.Memory-o.Budget.Used())/4, minMemory), maxMemory)
	return o
}

// finish reports the call, and turns its error into a gRPC status.
func (c *call) finish(err error) error {
	s, took := c.server, time.Since(c.began)
	attributes := []slog.Attr{slog.String("method", c.method)}
	if p, ok := peer.FromContext(c.ctx); ok {
		attributes = append(attributes, slog.String("peer", p.Addr.String()))
	}
	trailer, level := metadata.MD{}, slog.LevelInfo
	if kinds := c.warnings.kinds(); kinds != "" {
		trailer.Set(warningsTrailer, kinds)
		attributes = append(attributes, slog.String("warnings", kinds))
	}
	answer, isStatus := status.New(codes.OK, ""), false
	if own, ok := err.(interface{ GRPCStatus() *status.Status }); ok && c.ctx.Err() == nil {
		answer, isStatus = own.GRPCStatus(), true
	}
	if err != nil && !isStatus {
		failure := c.faultOf(err)
		attributes = append(attributes, slog.String("kind", string(failure.Kind)), slog.String("error", clip(failure.Error(), 16<<10)))
		var detail []byte
		answer, detail = newStatus(c.codeOf(failure), s.redactor.fault(failure))
		trailer.Set(errorTrailer, string(detail))
	}
	if code := answer.Code(); code == codes.Internal || code == codes.Unavailable {
		level = slog.LevelError
	}
	_ = grpc.SetTrailer(c.ctx, trailer) // It fails for a call that was refused on its headers, or came by HTTP.
	s.metrics.count(c.method, answer.Code(), took)
	s.config.Log.LogAttrs(c.ctx, level, "request", append(attributes, slog.String("code", answer.Code().String()),
		slog.String("topic", clip(c.topic, 256)), slog.Int64("rows", c.rows), slog.Int64("bytes", c.bytes), slog.Float64("seconds", took.Seconds()))...)
	return answer.Err()
}

func (c *call) faultOf(err error) *fault.Error {
	// Once the client has left, whatever failed did so because of that.
	if cause := c.ctx.Err(); cause != nil {
		err = cause
	}
	return fault.From(err, fault.OutputError)
}

func (c *call) codeOf(f *fault.Error) codes.Code {
	if deadline, ok := c.ctx.Deadline(); f.Kind == fault.Canceled && (errors.Is(f, context.DeadlineExceeded) || ok && time.Now().After(deadline)) {
		return codes.DeadlineExceeded
	}
	return codeOf(f.Kind)
}
