// Package chunked makes a decoder of a container format that keeps messages in
// chunks. It merges channels into topics, numbers their rows, skips the chunks that
// a request does not need, and decodes the others in parallel.
package chunked

import (
	"context"
	"io"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/rosdefs"
)

// A Format is what sets one container format apart.
type Format struct {
	// Descriptor lacks the options raw and encoding and the capabilities, which New adds.
	Descriptor     sdk.Descriptor
	HasPublishTime bool
	// MayScan is set if a file can lack its index, so that the host is to keep one.
	MayScan   bool
	NewReader func(container.File) container.Reader
	// Parse returns the type of a channel's messages. Unless it calls sample, its
	// result is reused for every equal schema.
	Parse func(schema container.Schema, limits scan.Limits, sample Sample) (codec.Type, error)
}

// New returns the decoder of a format.
func New(format Format) sdk.Decoder {
	format.Descriptor.Capabilities = append([]sdk.Capability{sdk.CanSplit, sdk.CanMeasureTraffic, sdk.CanMixPayloads}, format.Descriptor.Capabilities...)
	if _, ok := format.NewReader(container.File{}).(sdk.ExtrasLister); ok {
		format.Descriptor.Capabilities = append(format.Descriptor.Capabilities, sdk.CanListExtras)
	}
	if _, ok := format.NewReader(container.File{}).(container.Resumer); ok {
		format.Descriptor.Capabilities = append(format.Descriptor.Capabilities, sdk.CanResume)
	}
	if _, ok := format.NewReader(container.File{}).(container.MessageIndexer); ok {
		format.Descriptor.Capabilities = append(format.Descriptor.Capabilities, sdk.CanFindSpans)
	}
	if format.MayScan {
		format.Descriptor.Capabilities = append(format.Descriptor.Capabilities, sdk.CanKeepIndex)
	}
	format.Descriptor.Options = append([]sdk.Option{
		{Name: "raw", Kind: sdk.SettingOption, Help: "true gives each message undecoded, in one binary column named data"},
	}, format.Descriptor.Options...)
	format.Descriptor.Options = append(format.Descriptor.Options, sdk.EncodingOption())
	return &decoder{format: format}
}

type decoder struct {
	format Format
	types  typeCache
}

func (d *decoder) Descriptor() sdk.Descriptor { return d.format.Descriptor }

func (d *decoder) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	raw, err := config.Options.Bool("raw", false)
	if err != nil {
		return nil, err
	}
	if src.Size() == 0 && !config.Growing {
		return nil, fault.New(fault.CorruptFile, "the file is empty")
	}
	f := &file{decoder: d, raw: raw, spanReads: config.SpanReads}
	f.allChannels, f.stored = config.AllChannels, sync.OnceValue(f.channelsByID)
	if f.infer, err = config.Options.Bool(InferOption().Name, false); err != nil {
		return nil, err
	}
	if f.sampleSize, err = parseSampleSize(config.Options); err != nil {
		return nil, err
	}
	f.bytes = container.File{Source: src, Size: src.Size(), Limits: config.Limits.OrDefault(), Options: config.Options}
	verify, err := config.Options.Bool(VerifyOption().Name, true)
	if err != nil {
		return nil, err
	}
	f.bytes.Unverified = !verify
	finder, err := rosdefs.NewFinder(config.Options[rosdefs.Option], config.Limits)
	if err != nil {
		return nil, err
	}
	f.definitions = finder.WithLog(f.storedDefinitions)
	f.reader = d.format.NewReader(f.bytes)
	if config.Growing {
		f.index, err = f.resume(ctx, config.From)
	} else if f.index = f.bytes.UnmarshalIndex(d.format.Descriptor.Name, config.Index); f.index == nil {
		f.index, err = f.reader.Index(ctx)
	}
	if err != nil {
		return nil, fault.From(err, fault.CorruptFile)
	}
	for _, warning := range f.index.Warnings {
		config.Warn(warning)
	}
	return f, nil
}

type file struct {
	*decoder
	raw    bool
	bytes  container.File
	reader container.Reader
	index  *container.Index
	state  *state // nil unless the file is growing
	// spanReads is as in [sdk.Config].
	spanReads int

	allChannels bool
	// stored has the index's channels by id, before any option changes them.
	stored func() map[uint32]*container.Channel

	infer       bool
	sampleSize  sampleSize
	definitions *rosdefs.Finder

	mu     sync.Mutex
	topics []*topic // nil until they are first needed
}

func (f *file) Close() error {
	if closer, ok := f.reader.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (f *file) Topics(ctx context.Context) ([]sdk.Topic, error) {
	topics, err := f.allTopics(ctx)
	described := make([]sdk.Topic, len(topics))
	for i, t := range topics {
		described[i] = t.Topic
		described[i].Channels = f.storedChannels(t)
	}
	return described, err
}

// Index implements [sdk.Indexer].
func (f *file) Index(context.Context) ([]byte, error) {
	return f.bytes.MarshalIndex(f.format.Descriptor.Name, f.index)
}

func (f *file) allTopics(ctx context.Context) (_ []*topic, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.topics == nil {
		f.topics, err = f.findTopics(ctx)
	}
	return f.topics, err
}

// readable returns the topic of that name, or the reason why it cannot be read. Its payloads always can.
func (f *file) readable(ctx context.Context, name string, payloads bool) (*topic, error) {
	topics, err := f.allTopics(ctx)
	if err != nil {
		return nil, err
	}
	for _, t := range topics {
		if t.Name == name && payloads {
			return t, nil
		} else if t.Name == name {
			return t, t.Err
		}
	}
	if payloads && name == sdk.MixedTopic {
		return mixed(topics), nil
	}
	return nil, fault.New(fault.TopicNotInFile, "there is no topic %s", name)
}

func (f *file) Splits(ctx context.Context, req *sdk.SplitRequest) ([]scan.Split, error) {
	t, err := f.readable(ctx, req.Topic, true)
	if err != nil {
		return nil, err
	}
	var splits []scan.Split
	for p := range topicChunks(f.index.Chunks, t.channels) {
		if p.rows.Len() > 0 {
			splits = append(splits, scan.Split{Rows: p.rows, Bytes: p.Bytes(), LogTime: copySpan(p.LogSpan)})
		}
	}
	return splits, nil
}

func copySpan(span *scan.Window) *scan.Window {
	if span == nil {
		return nil
	}
	return new(*span)
}
