package remote

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

func (f *file) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	return f.ReadTopics(ctx, []*sdk.Request{req}, []sdk.Sink{out})
}

func (f *file) ReadTopics(ctx context.Context, reqs []*sdk.Request, outs []sdk.Sink) error {
	r := &read{file: f, reqs: reqs, outs: each.Map(outs, NewResumer)}
	return f.call(ctx, r.run)
}

// A read can be run again in a new process, and then goes on after its last rows.
type read struct {
	// file is nil in a [Decoding].
	file   *file
	reqs   []*sdk.Request
	outs   []*Resumer
	credit int64
}

func (r *read) run(c *call, request *wire.File) error {
	conn, err := dial(c)
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // Closing is what cancels the read.
	defer context.AfterFunc(c.ctx, func() { _ = conn.Close() })()

	r.credit = r.outs[0].Credit()
	if err := wire.WriteMessage(conn, r.resume(request)); err != nil {
		return err
	}
	return r.receive(c, conn, sync.OnceValue(func() bool { return r.file.checkPath(request) != nil }))
}

// receive asks whether the file has moved only once the plugin is sure to have opened it.
func (r *read) receive(c *call, conn io.ReadWriter, moved func() bool) error {
	batches := make([]wire.BatchReader, len(r.reqs))
	defer func() {
		for i := range batches {
			batches[i].Release()
		}
	}()
	// The buffer holds the frames of a small file. Larger reads go straight to their destination.
	in := bufio.NewReader(listening{conn, c})
	for rows := uint64(0); ; {
		var frame wire.Frame
		if err := wire.ReadMessage(in, &frame); err != nil {
			return err
		}
		if uint64(frame.Topic) >= uint64(len(r.reqs)) {
			return wire.Malformed(fmt.Sprintf("a frame is for topic %d of a read of %d", frame.Topic, len(r.reqs)))
		}
		if frame.Content != nil && moved() {
			return finalError{error: errMoved}
		}
		c.config.BytesRead.Add(frame.BytesRead)
		out := r.outs[frame.Topic]
		switch content := frame.Content.(type) {
		case *wire.Frame_ArrowBytes:
			batch, err := r.readBatch(c, in, conn, &batches[frame.Topic], &frame)
			if err != nil {
				return err
			}
			if batch.Values != nil {
				rows += uint64(batch.Len())
				if err := r.deliver(c, conn, out, batch); err != nil {
					return err
				}
			}
		case *wire.Frame_Warning:
			if err := consume(c, func() error { return out.Warn(content.Warning.Value()) }); err != nil {
				return err
			}
		case *wire.Frame_End:
			c.config.BytesRead.Add(content.End.BytesRead)
			r.noteSiblings(content.End.Siblings)
			if content.End.Error == nil && content.End.Rows != rows {
				return wire.Malformed(fmt.Sprintf("it reports %d rows, and sent %d", content.End.Rows, rows))
			}
			return answered(content.End.Error)
		}
	}
}

func (r *read) readBatch(c *call, in io.Reader, conn io.Writer, batches *wire.BatchReader, frame *wire.Frame) (scan.Batch, error) {
	if frame.Ticket == 0 {
		return batches.Read(in, frame.GetArrowBytes())
	}
	batch, err := batches.ReadLent(in, frame.GetArrowBytes(), c.arena, frame.Ticket, r.reqs[frame.Topic].Clock)
	if err == nil {
		// This wakes a plugin that waits for its batches to be taken.
		_ = wire.WriteMessage(conn, &wire.Credit{Bytes: r.credit})
	} else if c.arena != nil && cmp.Or(c.process.ctx.Err(), c.ctx.Err()) != nil {
		// Offers lapse with the process or the connection, which breaks no rule.
		err = io.ErrUnexpectedEOF
	}
	return batch, err
}

func (r *read) noteSiblings(names [][]byte) {
	if r.file != nil {
		r.file.noteSiblings(names)
	}
}

func dial(c *call) (net.Conn, error) {
	for attempt := 0; ; attempt++ {
		conn, err := new(net.Dialer).DialContext(c.ctx, c.hello.Data.Network, c.hello.Data.Address)
		// A Unix socket with a full backlog refuses, where TCP would wait.
		if temporary, ok := err.(interface{ Temporary() bool }); !ok || !temporary.Temporary() || c.ctx.Err() != nil {
			return conn, err
		}
		time.Sleep(time.Millisecond << min(attempt, 6))
	}
}

// resume begins a run, and returns its request.
func (r *read) resume(request *wire.File) *wire.ReadRequest {
	m := &wire.ReadRequest{
		File: request, BatchBytes: int64(r.reqs[0].BatchBytes), Workers: int64(r.reqs[0].Workers), Credit: &wire.Credit{Bytes: r.credit},
	}
	for i, whole := range r.reqs {
		req := r.outs[i].Resume(whole)
		m.Topics = append(m.Topics, &wire.TopicRead{
			Topic: req.Topic, Fields: wire.NewSelection(req.Fields), Rows: wire.NewMask(req.Rows),
			Clock: wire.NewClock(req.Clock), Window: wire.NewWindow(req.Window), Filter: req.Filter,
			LogTime: req.LogTime, PublishTime: req.PublishTime, Payloads: req.Payloads,
		})
	}
	return m
}

func (r *read) deliver(c *call, conn io.Writer, out sdk.Sink, batch scan.Batch) error {
	if batch.RowNumbers == nil || batch.RowNumbers.Len() != batch.Len() {
		batch.Release()
		return wire.Malformed("a batch lacks row numbers")
	}
	if err := consume(c, func() error { return out.Write(batch) }); err != nil {
		return err
	}
	if credit := out.Credit(); credit != r.credit {
		r.credit = credit
		// The plugin may have finished and closed; its last frames are still to be read.
		_ = wire.WriteMessage(conn, &wire.Credit{Bytes: credit})
	}
	return nil
}

// consume hands something to the consumer, whose time is not the plugin's.
func consume(c *call, hand func() error) error {
	c.away.Store(true)
	defer c.away.Store(false)
	if err := hand(); err != nil {
		return finalError{error: err}
	}
	return nil
}

// listening notes each arrival as a sign of life.
type listening struct {
	io.Reader
	call *call
}

func (l listening) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	l.call.heard.Add(int64(n))
	return n, err
}
