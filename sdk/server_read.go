package sdk

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
)

func (s *server) acceptReads(listener net.Listener) {
	const maxIdle = 32
	crew := each.NewCrew(maxIdle)
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			crew.Go(func() { s.serveRead(conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			// Probably out of file descriptors; a finished read frees some.
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// serveRead answers one data connection. The host cancels by closing it.
func (s *server) serveRead(conn net.Conn) {
	defer conn.Close() //nolint:errcheck // The End frame has told the outcome.
	var req wire.ReadRequest
	if wire.ReadMessage(conn, &req) != nil {
		return
	}
	if unix, ok := conn.(*net.UnixConn); ok {
		_ = unix.SetWriteBuffer(4 << 20) // Fewer wake-ups, where the system allows it.
	}
	if encoding, ok := s.decoder.(*encodingServer); ok && req.Decoding != nil {
		encoding.serveDecoding(conn.(*net.UnixConn), &req)
		return
	}
	out := &stream{conn: conn}
	ctx, lender := out.listen(req.Credit)
	defer lender.Close()

	end := new(wire.End)
	end.BytesRead, end.Error = s.files.use(ctx, req.File, func(f *cachedFile) error {
		out.unreported = &f.source.unreported
		reqs, sinks := make([]*Request, len(req.Topics)), make([]Sink, len(req.Topics))
		for i, topic := range req.Topics {
			reqs[i], sinks[i] = newRequest(&req, topic), &topicSink{stream: out, topic: uint32(i), batches: lender.NewBatchWriter(conn, i)}
		}
		err := ReadTopics(ctx, f.File, reqs, sinks)
		end.Siblings = f.siblings.names()
		// A decoder that swallows the sink's error must not look successful.
		return cmp.Or(out.err, err)
	})
	end.Rows = out.rows
	_ = wire.WriteMessage(conn, &wire.Frame{Content: &wire.Frame_End{End: end}}) // It fails only if the host has left.
}

func newRequest(req *wire.ReadRequest, topic *wire.TopicRead) *Request {
	return &Request{
		Topic: topic.Topic, Fields: topic.Fields.Value(), Rows: topic.Rows.Value(), Filter: topic.Filter, Payloads: topic.Payloads,
		Clock: topic.Clock.Value(), Window: topic.Window.Value(), LogTime: topic.LogTime, PublishTime: topic.PublishTime,
		BatchBytes: int(req.BatchBytes), Workers: int(req.Workers),
	}
}

// A stream is what the topics of one data connection share.
type stream struct {
	conn   net.Conn
	credit atomic.Int64
	rows   uint64
	err    error
	// unreported counts the bytes of the file that no response has reported yet.
	unreported *atomic.Int64
}

// listen takes the host's credits from here on. The context ends with the connection.
func (s *stream) listen(first *wire.Credit) (context.Context, *wire.Lender) {
	ctx, cancel := context.WithCancel(context.Background())
	lender := wire.NewLender(ctx.Done())
	s.credit.Store(first.GetBytes())
	go func() {
		defer cancel()
		for credit := new(wire.Credit); wire.ReadMessage(s.conn, credit) == nil; {
			s.credit.Store(credit.Bytes)
			lender.Heard()
		}
	}()
	return ctx, lender
}

type topicSink struct {
	*stream
	topic   uint32
	batches *wire.BatchWriter
}

func (s *topicSink) Credit() int64 { return s.credit.Load() }

func (s *topicSink) Write(batch scan.Batch) error {
	if s.err == nil {
		s.err = wire.Complete(&batch)
	}
	if s.err == nil && batch.Len() > 0 {
		if err := s.batches.Write(batch, s.unreported.Swap(0)); err != nil {
			s.err = fault.From(err, fault.PluginProtocol)
		}
		s.rows += uint64(batch.Len())
	}
	batch.Release()
	return s.err
}

func (s *topicSink) Warn(warning *fault.Error) error {
	if s.err == nil {
		s.err = wire.WriteMessage(s.conn, &wire.Frame{Topic: s.topic, Content: &wire.Frame_Warning{Warning: wire.NewFault(warning)}})
	}
	return s.err
}
