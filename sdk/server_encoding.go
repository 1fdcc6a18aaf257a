package sdk

import (
	"cmp"
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/proto"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk/codec"
)

func (s *server) ParseSchema(ctx context.Context, req *wire.ParseSchemaRequest) (*wire.ParseSchemaResponse, error) {
	e, ok := s.decoder.(*encodingServer)
	if !ok {
		return s.UnimplementedDecoderServer.ParseSchema(ctx, req)
	}
	response := new(wire.ParseSchemaResponse)
	err := guard.Call(func() error {
		t, err := e.parse(req.Channel, req.Limits)
		if err == nil {
			response.Schema, err = wire.MarshalSchema(t.Schema())
		}
		return err
	})
	if err != nil {
		response.Error = wire.NewFault(fault.From(err, fault.UnsupportedEncoding))
	}
	return response, nil
}

// A typeCache spares each batch the parsing of its schema. It starts afresh when it is full.
type typeCache struct {
	mu    sync.Mutex
	types map[string]codec.Type
	bytes int
}

func (e *encodingServer) parse(m *wire.Channel, limits *wire.Limits) (codec.Type, error) {
	const maxTypes, maxBytes = 1024, 64 << 20
	channel := Channel(m.Value())
	channel.ID = 0
	key, err := proto.MarshalOptions{Deterministic: true}.Marshal(&wire.ParseSchemaRequest{Channel: channelMessage(channel), Limits: limits})
	if err != nil {
		return nil, err
	}
	c := &e.types
	c.mu.Lock()
	t := c.types[string(key)]
	c.mu.Unlock()
	if t != nil {
		return t, nil
	}
	if t, err = e.Parse(channel, limits.Value()); err != nil {
		return nil, fault.From(err, fault.UnsupportedEncoding)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += len(key); c.types == nil || len(c.types) == maxTypes || c.bytes > maxBytes {
		c.types, c.bytes = map[string]codec.Type{}, len(key)
	}
	c.types[string(key)] = t
	return t, nil
}

// serveDecoding answers a data connection that brings a batch of payloads.
func (e *encodingServer) serveDecoding(conn net.Conn, req *wire.ReadRequest) {
	out := &topicSink{stream: &stream{conn: conn, unreported: new(atomic.Int64)}, batches: wire.NewBatchWriter(conn, 0)}
	err := guard.Call(func() error {
		var batches wire.BatchReader
		defer batches.Release()
		batch, err := receiveBatch(conn, &batches)
		if err != nil {
			return fault.From(err, fault.PluginProtocol)
		}
		defer batch.Release()
		return e.decode(req.Decoding, newRequest(req, req.Topics[0]), batch, out)
	})
	end := &wire.End{Error: wire.NewFault(cmp.Or(out.err, err)), Rows: out.rows}
	_ = wire.WriteMessage(conn, &wire.Frame{Content: &wire.Frame_End{End: end}}) // It fails only if the host has left.
}

func receiveBatch(conn io.Reader, batches *wire.BatchReader) (batch scan.Batch, err error) {
	for err == nil && batch.Values == nil {
		var frame wire.Frame
		if err = wire.ReadMessage(conn, &frame); err == nil {
			batch, err = batches.Read(conn, frame.GetArrowBytes())
		}
	}
	return batch, err
}

// A channelProgram decodes one channel's payloads.
type channelProgram struct {
	codec.Program
	sieve *Sieve
}

// compile returns programs, by channel, that all fill the same columns.
func (e *encodingServer) compile(m *wire.Decoding, req *Request, fields fieldpath.Selection) (map[uint32]channelProgram, error) {
	programs := make(map[uint32]channelProgram, len(m.Channels))
	for _, c := range m.Channels {
		t, err := e.parse(c, m.Limits)
		if err != nil {
			return nil, err
		}
		programs[c.Id] = channelProgram{t.Compile(fields), NewSieve(req, t)}
		// A codec may give more than is selected.
		if !fields.IsAll() && !programs[c.Id].Schema().Equal(programs[m.Channels[0].Id].Schema()) {
			return e.compile(m, req, fieldpath.Selection{})
		}
	}
	return programs, nil
}

func (e *encodingServer) decode(m *wire.Decoding, req *Request, batch scan.Batch, out Sink) error {
	programs, err := e.compile(m, req, req.Fields)
	if err != nil {
		return err
	}
	current := programs[m.Channels[0].Id]
	// With this margin, a batch of payloads mostly gives one batch of rows.
	req.BatchBytes = req.BatchSize() + req.BatchSize()/2
	writer, payloads := NewMessageWriter(req, &current), newPayloadColumns(batch, m.Channels[0].Id)
	step := make([]Message, 0, 4*messagesPerStep)
	for next := 0; next < batch.Len(); next += len(step) {
		step = payloads.run(step, next)
		var known bool
		if current, known = programs[step[0].Channel]; !known {
			return fault.New(fault.CorruptFile, "row %d of %s is of channel %d, which its decoder does not list", step[0].Row, req.Topic, step[0].Channel)
		}
		if err := writer.Write(out, current.sieve.Keep(step)); err != nil {
			return err
		}
	}
	return writer.Flush(out)
}

// payloadColumns are those of a batch of payloads. All but data and rows may be missing.
type payloadColumns struct {
	data                   *array.Binary
	rows                   []uint64
	logTimes, publishTimes []int64
	channels               []uint32
	onlyChannel            uint32
}

func newPayloadColumns(batch scan.Batch, onlyChannel uint32) payloadColumns {
	schema := batch.Values.Schema()
	p := payloadColumns{rows: batch.RowNumbers.Uint64Values(), onlyChannel: onlyChannel}
	p.data = batch.Values.Column(schema.FieldIndices(wire.DataColumn)[0]).(*array.Binary)
	for _, i := range schema.FieldIndices(wire.ChannelColumn) {
		p.channels = batch.Values.Column(i).(*array.Uint32).Uint32Values()
	}
	if batch.LogTime != nil {
		p.logTimes = batch.LogTime.Int64Values()
	}
	if batch.PublishTime != nil {
		p.publishTimes = batch.PublishTime.Int64Values()
	}
	return p
}

// run fills step with the messages from start on that are of one channel.
func (p *payloadColumns) run(step []Message, start int) []Message {
	end, channel := min(start+cap(step), len(p.rows)), p.onlyChannel
	if p.channels != nil {
		channel = p.channels[start]
		if other := slices.IndexFunc(p.channels[start:end], func(c uint32) bool { return c != channel }); other >= 0 {
			end = start + other
		}
	}
	step = step[:end-start]
	for i := range step {
		m := &step[i]
		m.Row, m.Offset, m.Channel, m.Data = p.rows[start+i], -1, channel, slices.Clip(p.data.Value(start+i))
		if p.logTimes != nil {
			m.LogTime = p.logTimes[start+i]
		}
		if p.publishTimes != nil {
			m.PublishTime = p.publishTimes[start+i]
		}
	}
	return step
}
