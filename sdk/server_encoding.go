package sdk

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/proto"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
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
func (e *encodingServer) serveDecoding(conn *net.UnixConn, req *wire.ReadRequest) {
	payloads, err := wire.ReadPayloads(conn)
	defer payloads.Release()
	out := &stream{conn: conn, unreported: new(atomic.Int64)}
	_, lender := out.listen(req.Credit)
	defer lender.Close()
	if err != nil {
		err = fault.From(err, fault.PluginProtocol)
	} else {
		err = guard.Call(func() error {
			return e.decode(req, payloads, &topicSink{stream: out, batches: lender.NewBatchWriter(conn, 0)})
		})
	}
	end := &wire.End{Error: wire.NewFault(cmp.Or(out.err, err)), Rows: out.rows}
	_ = wire.WriteMessage(conn, &wire.Frame{Content: &wire.Frame_End{End: end}}) // It fails only if the host has left.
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

// A batchDecoder serves one batch of a read after another, so that its programs are compiled
// and its columns sized only once.
type batchDecoder struct {
	read     *wire.ReadRequest
	programs map[uint32]channelProgram
	// current is the program through which writer decodes.
	current channelProgram
	writer  *MessageWriter
	// step has the messages that are being decoded, and room their bytes.
	step []Message
	room []byte
}

func (e *encodingServer) decoderFor(read *wire.ReadRequest) (*batchDecoder, error) {
	read = &wire.ReadRequest{Topics: read.Topics, BatchBytes: read.BatchBytes, Decoding: read.Decoding}
	if d, ok := e.idle.Get().(*batchDecoder); ok && proto.Equal(d.read, read) {
		return d, nil
	}
	req := newRequest(read, read.Topics[0])
	programs, err := e.compile(read.Decoding, req, req.Fields)
	if err != nil {
		return nil, err
	}
	// With this margin, a batch of payloads mostly gives one batch of rows.
	req.BatchBytes = req.BatchSize() + req.BatchSize()/2
	d := &batchDecoder{read: read, programs: programs, current: programs[read.Decoding.Channels[0].Id], step: make([]Message, 0, 4*messagesPerStep)}
	d.writer = NewMessageWriter(req, &d.current)
	return d, nil
}

func (e *encodingServer) decode(read *wire.ReadRequest, batch *wire.Payloads, out Sink) error {
	d, err := e.decoderFor(read)
	if err != nil {
		return err
	}
	payloads := newPayloadColumns(batch, read.Decoding.Channels[0].Id)
	for next := 0; next < batch.Len(); next += len(d.step) {
		if d.step, err = payloads.run(d.step, next, &d.room); err != nil {
			return fault.From(err, fault.PluginProtocol)
		}
		first := d.step[0]
		var known bool
		if d.current, known = d.programs[first.Channel]; !known {
			return fault.New(fault.CorruptFile, "row %d of %s is of channel %d, which its decoder does not list", first.Row, read.Topics[0].Topic, first.Channel)
		}
		if err := d.writer.Write(out, d.current.sieve.Keep(d.step)); err != nil {
			return err
		}
	}
	if err := d.writer.Flush(out); err != nil {
		return err
	}
	e.idle.Put(d)
	return nil
}

// payloadColumns are those of a batch of payloads. All but data and rows may be missing.
type payloadColumns struct {
	data                   *wire.Payloads
	rows                   []uint64
	logTimes, publishTimes []int64
	channels               []uint32
	onlyChannel            uint32
}

func newPayloadColumns(batch *wire.Payloads, onlyChannel uint32) payloadColumns {
	schema := batch.Values.Schema()
	p := payloadColumns{data: batch, rows: batch.RowNumbers.Uint64Values(), onlyChannel: onlyChannel}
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
func (p *payloadColumns) run(step []Message, start int, room *[]byte) ([]Message, error) {
	end, channel := min(start+cap(step), len(p.rows)), p.onlyChannel
	if p.channels != nil {
		channel = p.channels[start]
		if other := slices.IndexFunc(p.channels[start:end], func(c uint32) bool { return c != channel }); other >= 0 {
			end = start + other
		}
	}
	starts, ends := p.data.Starts[start:end], p.data.Ends[start:end]
	bytes, err := p.data.Bytes(starts[0], ends[len(ends)-1], room)
	if err != nil {
		return nil, err
	}
	step = step[:end-start]
	for i := range step {
		m := &step[i]
		m.Row, m.Offset, m.Channel, m.Data = p.rows[start+i], -1, channel, slices.Clip(bytes[starts[i]-starts[0]:ends[i]-starts[0]])
		if p.logTimes != nil {
			m.LogTime = p.logTimes[start+i]
		}
		if p.publishTimes != nil {
			m.PublishTime = p.publishTimes[start+i]
		}
	}
	return step, nil
}
