package sdk

import (
	"context"
	"fmt"
	"net"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
)

// A server answers the host's control calls for one decoder.
type server struct {
	wire.UnimplementedDecoderServer
	decoder Decoder
	data    net.Addr
	files   *fileCache
	onHello func()
}

func (s *server) Hello(context.Context, *wire.HelloRequest) (*wire.HelloResponse, error) {
	s.onHello()
	d := s.decoder.Descriptor()
	return &wire.HelloResponse{
		Data: &wire.Address{Network: s.data.Network(), Address: s.data.String()}, OpensBeneath: true,
		Format: &wire.FormatDescriptor{
			Name: d.Name, Version: d.Version, Summary: d.Summary, Extensions: d.Extensions, Table: d.Table, OptionalSlash: d.OptionalSlash,
			Magic:        each.Map(d.Magic, func(m string) []byte { return []byte(m) }),
			Options:      each.Map(d.Options, func(o Option) *wire.Option { return &wire.Option{Name: o.Name, Help: o.Help, Kind: string(o.Kind)} }),
			Capabilities: each.Map(announcedCapabilities(d), func(c Capability) string { return string(c) }),
			Layout: &wire.Layout{
				Sidecars: d.Layout.Sidecars, Scratch: d.Layout.Scratch,
				Manifest: d.Layout.Manifest, ManifestKeys: d.Layout.ManifestKeys, Numbered: d.Layout.Numbered, PieceName: d.Layout.PieceName,
			},
		},
	}, nil
}

func (s *server) ListTopics(ctx context.Context, req *wire.ListTopicsRequest) (*wire.ListTopicsResponse, error) {
	response := new(wire.ListTopicsResponse)
	response.BytesRead, response.Error = s.files.use(ctx, req.File, func(f *cachedFile) error {
		topics, err := f.Topics(ctx)
		if resumer, ok := f.File.(Resumer); ok && err == nil && f.request.Growing {
			response.Position, err = positionMessage(ctx, resumer)
		}
		if err == nil && req.WantsIndex {
			response.Index, err = indexToKeep(ctx, f.File)
		}
		response.Topics, response.Warnings = topicMessages(topics, req), f.warningMessages()
		response.Siblings = f.siblings.names()
		return err
	})
	return response, nil
}

// topicMessages leaves out the schemas that the host has, if it allows that.
func topicMessages(topics []Topic, req *wire.ListTopicsRequest) []*wire.Topic {
	known := make(map[string]bool, len(req.KnownSchemas))
	for _, digest := range req.KnownSchemas {
		known[string(digest)] = true
	}
	return each.Map(topics, func(t Topic) *wire.Topic {
		m, digest := topicMessage(t)
		switch {
		case !req.TakesSchemaDigests || m.Schema == nil:
		case known[string(digest[:])]:
			m.Schema, m.SchemaDigest = nil, digest[:]
		default:
			known[string(digest[:])] = true
		}
		return m
	})
}

func topicMessage(t Topic) (_ *wire.Topic, digest wire.SchemaDigest) {
	m := &wire.Topic{
		Name: wire.Text(t.Name), Type: wire.Text(t.Type), Encoding: wire.Text(t.Encoding), Rows: t.Rows, Volatile: t.Volatile,
		HasLogTime: t.HasLogTime, HasPublishTime: t.HasPublishTime, LogSpan: wire.NewWindow(t.LogSpan), Clock: wire.NewClock(t.Clock),
		ExactSpan: t.ExactSpan, RecordingStart: t.RecordingStart, Channels: each.Map(t.Channels, channelMessage),
	}
	if t.Err == nil && t.Schema != nil {
		encoded, err := wire.EncodeSchema(t.Schema)
		if m.Schema, digest = encoded.Message, encoded.Digest; err != nil {
			t.Err = fmt.Errorf("its schema cannot be sent: %w", err)
		}
	}
	if t.Err != nil {
		m.Error = wire.NewFault(fault.From(t.Err, fault.UnsupportedEncoding))
	}
	return m, digest
}

func (s *server) ListSplits(ctx context.Context, req *wire.ListSplitsRequest) (*wire.ListSplitsResponse, error) {
	response := new(wire.ListSplitsResponse)
	response.BytesRead, response.Error = s.files.use(ctx, req.File, func(f *cachedFile) error {
		splitter, ok := f.File.(Splitter)
		if !ok {
			return nil
		}
		splits, err := splitter.Splits(ctx, &SplitRequest{
			Topic: req.Topic, Fields: req.Fields.Value(), Columns: each.Map(req.Columns, (*wire.Path).Value),
		})
		response.Splits = each.Map(splits, wire.NewSplit)
		return err
	})
	return response, nil
}

func (s *server) GetProgress(_ context.Context, req *wire.GetProgressRequest) (*wire.GetProgressResponse, error) {
	return &wire.GetProgressResponse{Mark: s.files.progress(req.SourceId)}, nil
}
