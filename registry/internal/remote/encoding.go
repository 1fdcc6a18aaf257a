package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// ErrWantsSample is the answer of an encoding that takes its fields from payloads.
var ErrWantsSample = errors.New("the encoding wants a sample")

func channelMessage(c sdk.Channel) *wire.Channel { return wire.NewChannel(wire.ChannelValue(c)) }

func channelValue(m *wire.Channel) sdk.Channel { return sdk.Channel(m.Value()) }

// ParseSchema asks an encoding for the fields of a channel's payloads. The sample is nil
// unless it has answered [ErrWantsSample].
func (pl *Plugin) ParseSchema(ctx context.Context, channel sdk.Channel, limits scan.Limits, sample [][]byte) (schema *arrow.Schema, err error) {
	request := &wire.ParseSchemaRequest{Channel: channelMessage(channel), Limits: wire.NewLimits(limits), Sampled: sample != nil, Sample: sample}
	err = pl.call(ctx, subject{file: "schema of " + channel.Topic}, func(c *call) error {
		response, err := c.client.ParseSchema(c.ctx, request)
		switch {
		case err != nil:
			return err
		case response.Error != nil:
			return answered(response.Error)
		case response.WantsSample && sample == nil:
			return finalError{error: ErrWantsSample}
		}
		if schema, err = wire.UnmarshalSchema(response.Schema); err != nil {
			return wire.Malformed("the schema of " + channel.Topic + " is invalid: " + err.Error())
		}
		return nil
	})
	return schema, err
}

// A Decoding has an encoding decode batches of one topic's payloads. It is safe for concurrent use.
type Decoding struct {
	plugin  *Plugin
	subject subject
	message *wire.Decoding
}

// NewDecoding starts nothing yet. The id of the topic's file keeps a crash away from other files.
func (pl *Plugin) NewDecoding(fileID string, topic sdk.Topic, limits scan.Limits) (*Decoding, error) {
	schema, err := wire.MarshalSchema(topic.Schema)
	message := &wire.Decoding{Channels: each.Map(topic.Channels, channelMessage), Limits: wire.NewLimits(limits), Schema: schema}
	return &Decoding{pl, subject{file: fmt.Sprint(fileID, " ", topic.Name)}, message}, err
}

// Decode writes the rows of a batch of payloads, which it borrows, to out.
func (d *Decoding) Decode(ctx context.Context, req *sdk.Request, payloads scan.Batch, out sdk.Sink) error {
	r := &read{reqs: []*sdk.Request{req}, outs: []*Resumer{NewResumer(out)}, credit: out.Credit()}
	return d.plugin.call(ctx, d.subject, func(c *call) error {
		conn, err := dial(c)
		if err != nil {
			return err
		}
		defer conn.Close() //nolint:errcheck // Closing is what cancels the read.
		defer context.AfterFunc(c.ctx, func() { _ = conn.Close() })()
		socket := conn.(*net.UnixConn)
		_ = socket.SetWriteBuffer(4 << 20) // Fewer wake-ups, where the system allows it.
		request := r.resume(nil)
		request.Decoding = d.message
		if err := wire.WriteMessage(conn, request); err != nil {
			return err
		}
		if err := wire.WritePayloads(socket, payloads, slices.Contains(c.hello.Format.GetCapabilities(), wire.SharedPayloadsCapability)); err != nil {
			return err
		}
		return r.receive(c, conn, func() bool { return false })
	})
}
