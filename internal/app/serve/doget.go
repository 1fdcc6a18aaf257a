package serve

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

// DoGet streams the rows of a ticket. A plain request is a valid ticket too.
func (s *Server) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	return s.run(stream.Context(), "DoGet", ticket.GetTicket(), func(c *call, r *Request) error {
		plan, err := c.plan(r)
		if err != nil {
			return err
		}
		result, err := core.Execute(c.ctx, plan, c.registry, c.options(r))
		if err != nil {
			return err
		}
		defer result.Close()
		return (&rowStream{call: c, stream: stream, schema: result.Schema()}).sendAll(result)
	})
}

// A rowStream is the answer to one DoGet.
type rowStream struct {
	*call
	stream grpc.ServerStream
	schema *arrow.Schema
	// unwritten is closed once gRPC has written the last message, if that is large.
	unwritten <-chan struct{}
}

func (s *rowStream) sendAll(result *core.Result) error {
	schema := ipc.GetSchemaPayload(s.schema, memory.DefaultAllocator)
	defer schema.Release()
	if err := s.sendMessage(newMessage(&schema, nil), nil); err != nil {
		return err
	}
	for batch, err := range result.Batches() {
		if err != nil {
			_ = s.sendWarnings() // The failure is what counts.
			return err
		}
		if err = s.sendWarnings(); err == nil {
			err = s.sendBatch(batch, nil)
		}
		if batch.Release(); err != nil {
			return err
		}
		if err := s.awaitWritten(); err != nil {
			return err
		}
	}
	return s.sendWarnings()
}

// sendWarnings attaches the warnings to an empty batch, since not every client accepts a
// message that has only metadata.
func (s *rowStream) sendWarnings() error {
	metadata := s.warnings.takeMetadata()
	if metadata == nil {
		return nil
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, s.schema)
	defer builder.Release()
	empty := builder.NewRecordBatch()
	defer empty.Release()
	return s.sendBatch(empty, metadata)
}

// sendBatch borrows the batch, and cuts it until each part fits a client's limit or is one row.
func (s *rowStream) sendBatch(batch arrow.RecordBatch, metadata []byte) error {
	payload, err := ipc.GetRecordBatchPayload(batch)
	if err != nil {
		return err
	}
	defer payload.Release()
	m, rows := newMessage(&payload, metadata), batch.NumRows()
	if m.size() <= maxMessageBytes || rows <= 1 {
		if err := s.sendMessage(m, batch); err != nil {
			return err
		}
		s.rows += rows
		s.server.metrics.rows.Add(rows)
		return nil
	}
	parts := min(int64(m.size()/maxMessageBytes+1), rows)
	for i := range parts {
		part := batch.NewSlice(rows*i/parts, rows*(i+1)/parts)
		err := s.sendBatch(part, nil)
		if part.Release(); err != nil {
			return err
		}
	}
	return nil
}

func (s *rowStream) sendMessage(m message, batch arrow.RecordBatch) error {
	if err := s.awaitWritten(); err != nil {
		return err
	}
	var data encoded
	if batch != nil && m.size() > maxMessageBytes {
		data, s.unwritten = m.lend(batch)
	} else {
		data = m.encode()
	}
	if err := s.send(s.stream, data); err != nil {
		return err
	}
	s.bytes += int64(m.size())
	s.server.metrics.bytes.Add(int64(m.size()))
	return nil
}

// awaitWritten keeps a stalled client to one large row. gRPC takes a message of any size at
// once, and makes only the next one wait.
func (s *rowStream) awaitWritten() error {
	written := s.unwritten
	if written == nil {
		return nil
	}
	s.unwritten = nil
	return s.awaitClient(func() error {
		select {
		case <-written:
			return nil
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	})
}

// maxIdleSlot is how long a client may keep its read's slot idle.
const maxIdleSlot = 250 * time.Millisecond

func (c *call) send(stream grpc.ServerStream, message any) error {
	return c.awaitClient(func() error { return stream.SendMsg(message) })
}

// awaitClient waits for a client that is behind, without holding up any other. After an error
// the call must end, which is what ends a send that is still waiting.
func (c *call) awaitClient(send func() error) error {
	sent := make(chan error, 1)
	go func() { sent <- send() }()
	select {
	case err := <-sent:
		return err
	case <-time.After(maxIdleSlot):
	}
	if err := c.turn.stepAside(); err != nil {
		return err
	}
	select {
	case err := <-sent:
		if err != nil {
			return err
		}
		return c.turn.enter(c.ctx)
	case <-time.After(c.server.config.StallTimeout):
		return fault.New(fault.Canceled, "the client took nothing for %v (%w); the server's --stall-timeout allows longer", c.server.config.StallTimeout, context.DeadlineExceeded)
	}
}
